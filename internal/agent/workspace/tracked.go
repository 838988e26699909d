package workspace

import (
	"slices"
	"strings"

	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/object"
)

// Git's index knows a file by its inode, so neither git nor a snapshot would trust it for any file of
// a copy, and each would read them all. Instead, the tracked files are hashed once, as they are copied.

// hashTracked returns the function that gives a file of the workspace its Sum.
func (c *Copy) hashTracked(gitDir string, format object.Format) func(path string, data []byte) string {
	tracked, _ := index.Read(gitDir, format) // A damaged one tracks nothing.
	top := strings.TrimSuffix(c.sourceTop, "/") + "/"
	return func(path string, data []byte) string {
		byPath := func(e index.Entry, path string) int { return strings.Compare(e.Path, path) }
		if _, found := slices.BinarySearchFunc(tracked.Entries, strings.TrimPrefix(path, top), byPath); !found {
			return ""
		}
		return string(format.Hash(object.TypeBlob, data))
	}
}

// refreshIndex tells the copy's index of the files that have exactly the bytes of its objects.
func (c *Copy) refreshIndex(gitDir string, format object.Format) error {
	prefix := c.prefix()
	return index.Refresh(gitDir, format, func(e *index.Entry) index.Stat {
		if name, inside := strings.CutPrefix(e.Path, prefix); inside {
			if file := c.files.Find(name); file.Sum == string(object.IDOf([]byte(e.Sum()))) {
				return file.Copy
			}
		}
		return index.Stat{}
	})
}
