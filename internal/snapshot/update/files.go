package update

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"baton.dev/baton/internal/snapshot/object"
)

// files looks at the files below a folder, and follows no link.
type files struct {
	root   *os.Root
	format object.Format
}

// nearestFolder is the deepest of a path's parents that is a folder, and is reached through no link.
func (f files) nearestFolder(name string) (string, error) {
	folder := "."
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		info, err := f.lstatInFolder(path.Join(folder, part))
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !info.IsDir():
			return folder, nil
		case err != nil:
			return "", err
		}
		folder = path.Join(folder, part)
	}
	return folder, nil
}

// lstatInFolder is for a name whose parents are known to be folders. A Root would open each of them again.
func (f files) lstatInFolder(name string) (fs.FileInfo, error) {
	if filepath.IsLocal(name) && name != "." {
		if info, err := os.Lstat(filepath.Join(f.root.Name(), name)); !errors.Is(err, syscall.ENAMETOOLONG) {
			return info, err
		}
	}
	return f.root.Lstat(name)
}

// lstat returns nil if there is nothing at the path.
func (f files) lstat(name string) (fs.FileInfo, error) {
	if folder, err := f.nearestFolder(name); err != nil || folder != path.Dir(name) {
		return nil, err
	}
	info, err := f.lstatInFolder(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

type hashFunc func(kind object.Type, size int64, contents io.ReaderAt) (object.ID, error)

// entry is the zero Entry for all but files and links.
func (f files) entry(name string, info fs.FileInfo, hash hashFunc) (entry object.Entry, err error) {
	switch {
	case info == nil:
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := f.root.Readlink(name)
		if err != nil {
			return entry, err
		}
		id, err := hash(object.TypeBlob, int64(len(target)), strings.NewReader(target))
		return object.Entry{Mode: object.ModeSymlink, ID: id}, err
	case info.Mode().IsRegular():
		file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return entry, err
		}
		defer file.Close()
		id, err := hash(object.TypeBlob, info.Size(), file)
		return object.Entry{Mode: object.ModeOf(syscall.S_IFREG | uint32(info.Mode().Perm())), ID: id}, err
	}
	return entry, nil
}

// holds reports whether a file has the contents of an entry. The executable bit does not count,
// since some file systems have none.
func (f files) holds(name string, info fs.FileInfo, want object.Entry) (bool, error) {
	entry, err := f.entry(name, info, func(kind object.Type, size int64, contents io.ReaderAt) (object.ID, error) {
		return f.format.HashFrom(kind, size, io.NewSectionReader(contents, 0, size))
	})
	return entry.Exists() && entry.ID == want.ID && entry.Mode.IsRegular() == want.Mode.IsRegular(), err
}

// readDir takes any name, which package fs does not.
func (f files) readDir(name string) ([]fs.DirEntry, error) {
	folder, err := f.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.ReadDir(0)
}
