package octomind

import (
	"path"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
)

// toolsByName maps octomind's capabilities, and the tools of its file server, to Baton's tools.
func toolsByName() map[string][]v1.Tool {
	reading := []v1.Tool{v1.ToolRead, v1.ToolGrep, v1.ToolGlob}
	writing := []v1.Tool{v1.ToolWrite, v1.ToolEdit}
	return map[string][]v1.Tool{
		"core":                  nil, // planning aids, which a model does without
		"filesystem":            slices.Concat(reading, writing, []v1.Tool{v1.ToolBash}),
		"filesystem-read":       reading,
		"filesystem-write":      writing,
		"shell":                 {v1.ToolBash},
		"codesearch":            reading,
		"codesearch-semantic":   reading,
		"codesearch-structural": reading,
		"codesearch-graph":      reading,
		"view":                  reading,
		"text_editor":           writing,
		"batch_edit":            writing,
	}
}

// serverTools turns the MCP servers of a role into names for toolsByName. Patterns such as
// filesystem:view, where there are any, limit what the file server offers.
func serverTools(servers, allowed []string) (names []string) {
	for _, server := range servers {
		if !slices.Contains([]string{"filesystem", "octofs", "developer"}, server) {
			names = append(names, server)
			continue
		}
		for _, tool := range []string{"view", "text_editor", "batch_edit", "shell"} {
			allows := func(pattern string) bool {
				matched, _ := path.Match(strings.TrimPrefix(pattern, server+":"), tool)
				return matched
			}
			if len(allowed) == 0 || slices.ContainsFunc(allowed, allows) {
				names = append(names, tool)
			}
		}
	}
	return names
}
