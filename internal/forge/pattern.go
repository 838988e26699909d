package forge

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	repositoryPath    = regexp.MustCompile(`^[\w.-]+(/[\w.-]+)+$`)
	repositoryPattern = regexp.MustCompile(`^(\*\*|[\w.*-]+(/[\w.*-]+)+)$`)
)

// IsRepository reports whether text is a path such as acme/app, which an address can have as it is.
func IsRepository(text string) bool {
	// GitLab puts "-" between a project's path and its pages.
	return repositoryPath.MatchString(text) && !slices.ContainsFunc(strings.Split(text, "/"), func(part string) bool {
		return part == "." || part == ".." || part == "-" || strings.HasSuffix(strings.ToLower(part), ".git")
	})
}

// IsPattern reports whether text is a pattern for Match.
func IsPattern(text string) bool {
	return repositoryPattern.MatchString(text) && (text == "**" || !strings.Contains(strings.TrimSuffix(text, "/**"), "**"))
}

// Match reports whether a repository fits a pattern, in any case. "*" stands for any text within one
// part of the path, and a last part of "**" for one part or more.
func Match(pattern, repository string) bool {
	if !IsPattern(pattern) || !IsRepository(repository) {
		return false
	}
	parts, depth := strings.Split(repository, "/"), strings.Count(pattern, "/")+1
	if strings.HasSuffix(pattern, "**") {
		parts = parts[:min(depth, len(parts))]
	}
	matched, err := path.Match(strings.ToLower(pattern), strings.ToLower(strings.Join(parts, "/")))
	return matched && err == nil
}
