package compile

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"baton.dev/baton/internal/source/diag"
)

// checkPatterns checks a list of patterns of the workspace's files.
func checkPatterns(in diag.Site, field string, patterns []string) {
	includes := false
	for i, written := range patterns {
		at := in.Element(field, i)
		pattern, excludes := strings.CutPrefix(written, "!")
		includes = includes || !excludes
		switch {
		case !required(at, pattern):
		case path.IsAbs(pattern) || strings.HasPrefix(pattern, "~/") || slices.Contains(strings.Split(pattern, "/"), ".."):
			at.Errorf("is %q, and must be a relative path without \"..\"", diag.Brief(written)).Hint("have the step copy the files into its working directory")
		case strings.Contains(pattern, "{{"):
			at.Errorf("is %q, but a pattern is not a template", diag.Brief(written)).Hint("write * for the part that varies")
		case !doublestar.ValidatePattern(pattern):
			at.Errorf("is %q, which is not a valid pattern", diag.Brief(written)).Hint(`close each [ and {, or put \ before it`)
		}
	}
	if len(patterns) > 0 && !includes {
		in.In(field).Errorf("only leaves files out").Hint("add a pattern that does not start with !")
	}
}
