package foreign

import (
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/source"
)

// FindFile is the first regular file at a relative path in one of dirs, or "". A name from a
// workflow cannot lead out of them.
func FindFile(dirs []string, relative string) string {
	if !filepath.IsLocal(relative) {
		return ""
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, relative)
		if IsFile(path) {
			return path
		}
	}
	return ""
}

// FilesIn lists the regular files of a directory that have one of the extensions, by name.
func FilesIn(dir string, extensions ...string) (paths []string) {
	entries, _ := source.ReadDir(dir) // Most of the places that are searched do not exist.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) && IsFile(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsFile is true of a regular file, and of a link to one.
func IsFile(path string) bool {
	info, err := source.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
