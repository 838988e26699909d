package octomind

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

const dataDir = ".local/share/octomind"

// WorkflowDirs lists where octomind finds workflows by name.
func WorkflowDirs(opts foreign.Options) []string { return inTaps(opts, "workflows") }

// inTaps lists a folder of each tap. The user's own taps come before the default one.
func inTaps(opts foreign.Options, folder string) (dirs []string) {
	var last []string
	for _, root := range foreign.Under(opts.Home, dataDir+"/taps") {
		users, _ := source.ReadDir(root)
		for _, user := range users {
			taps, _ := source.ReadDir(filepath.Join(root, user.Name()))
			for _, tap := range taps {
				dir := filepath.Join(root, user.Name(), tap.Name(), folder)
				if strings.EqualFold(user.Name(), "muvon") && tap.Name() == "octomind-tap" {
					last = append(last, dir)
				} else {
					dirs = append(dirs, dir)
				}
			}
		}
	}
	return append(dirs, last...)
}

// userConfig is what a workflow takes from the user's octomind configuration.
type userConfig struct {
	dirs         []string
	defaultModel string
	tapModels    map[string]string
	roles        map[string]*source.Node
	// servers are the [[mcp.servers]] tables, the one that counts first.
	servers []*source.Node
}

// readUserConfig merges config.toml and then the other files of its directory, in that order.
func readUserConfig(opts foreign.Options, report *foreign.Report) userConfig {
	config := userConfig{
		dirs:      foreign.Under(opts.Home, dataDir+"/config"),
		tapModels: map[string]string{}, roles: map[string]*source.Node{},
	}
	for _, dir := range config.dirs {
		paths := foreign.FilesIn(dir, ".toml")
		if main := filepath.Join(dir, "config.toml"); slices.Contains(paths, main) {
			paths = foreign.Distinct([]string{main}, paths)
		}
		for _, path := range paths {
			root := readTOML(path, report)
			config.defaultModel = cmp.Or(modelName(root.Get("model")), config.defaultModel)
			for _, tap := range root.Get("taps").Members() {
				config.tapModels[tap.Key] = cmp.Or(modelName(tap), modelName(tap.Get("model")))
			}
			for _, role := range root.Get("roles").Members() {
				config.roles[role.Get("name").Value()] = role
			}
			config.servers = slices.Concat(serversOf(root), config.servers)
		}
	}
	return config
}

// modelName reads a model that is written as a name, or as a table with one.
func modelName(n *source.Node) string { return cmp.Or(n.Value(), n.Get("name").Value()) }

func readTOML(path string, report *foreign.Report) *source.Node {
	f := report.Read(path)
	if f == nil {
		return nil
	}
	root, problems := source.ParseTOML(f)
	report.Add(problems...)
	return root
}
