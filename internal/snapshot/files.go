package snapshot

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// The modes of a store's folders and files, before the umask. On a volume, the steps of several
// users share a store through their group. On a laptop, the folder above it is private.
const (
	DirMode  = 0o770
	FileMode = 0o660
)

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// contains reports whether a clean path is dir, or below it.
func contains(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// replaceFile gives a file of the store new contents, all or nothing.
func replaceFile(path string, parts ...string) error {
	return replaceWith(path, func(file *os.File) error {
		w := bufio.NewWriterSize(file, 32<<10)
		for _, part := range parts {
			_, _ = w.WriteString(part) // Flush reports the error.
		}
		return w.Flush()
	})
}

func replaceWith(path string, write func(*os.File) error) error {
	temporary := path + ".new"
	_ = unix.Unlink(temporary) // A crash may have left one.
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, FileMode)
	if err != nil {
		return err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		os.Remove(temporary)
	}
	return err
}
