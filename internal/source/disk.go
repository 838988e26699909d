package source

import (
	"io/fs"
	"os"
	"sync/atomic"
)

var diskHidden atomic.Bool

// HideDisk makes Read, Stat and ReadDir find nothing, for the rest of the process. A server that
// checks other people's text calls it, so that no path in that text reaches the server's own files.
func HideDisk() { diskHidden.Store(true) }

// Stat is os.Stat, unless the disk is hidden.
func Stat(path string) (fs.FileInfo, error) { return onDisk(os.Stat, path) }

// ReadDir is os.ReadDir, unless the disk is hidden.
func ReadDir(path string) ([]fs.DirEntry, error) { return onDisk(os.ReadDir, path) }

func onDisk[T any](access func(string) (T, error), path string) (none T, err error) {
	if diskHidden.Load() {
		return none, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return access(path)
}
