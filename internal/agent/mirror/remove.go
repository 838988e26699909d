package mirror

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Remove removes a tree, even one with read-only directories such as Go's module cache.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // A directory. What stays in the way is reported below.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
