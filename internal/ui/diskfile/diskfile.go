// Package diskfile reads and saves the one file that `baton ui FILE` has opened.
package diskfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"baton.dev/baton/internal/source"
)

// File is safe for concurrent use.
type File struct {
	path string

	mu sync.Mutex
	// target is where the path led, and mode what was there, when the file was last seen.
	target string
	mode   fs.FileMode
}

// Content is what a file holds at one time.
type Content struct {
	Data []byte `json:"data"`
	// Version changes with the data. It is empty if the file is gone.
	Version string `json:"version"`
}

// ErrChanged means that the file is not at the version that the caller has seen.
var ErrChanged = errors.New("the file has changed on disk")

var errTooLarge = errors.New("the file is larger than the limit of 1 MiB")

// Open checks that a file can be read.
func Open(path string) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: absolute}
	_, err = f.read()
	return f, err
}

// Path is absolute, and may be a symbolic link.
func (f *File) Path() string { return f.path }

// Read gives what the file holds now.
func (f *File) Read() (Content, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current()
}

// Save replaces the given version of the file, and returns the new version. The text is on the disk
// before the file is touched.
func (f *File) Save(data []byte, over string) (string, error) {
	if len(data) > source.MaxSize {
		return "", errTooLarge
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.checkReplaceable(over); err != nil {
		return "", err
	}
	temp, err := os.CreateTemp(filepath.Dir(f.target), ".baton-*")
	if err != nil {
		return "", err
	}
	if err = errors.Join(temp.Chmod(f.mode), fill(temp, data)); err == nil {
		err = f.checkReplaceable(over) // A sync can take long enough for another editor to save.
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return "", err
	}
	return versionOf(data), replace(f.target, temp.Name(), data)
}

// replace gives the target the data of a copy. A rename does that whole or not at all, but would part
// the file from its other names and from its owner, so such a file is written in place.
func replace(target, copied string, data []byte) error {
	was, next := statOf(target), statOf(copied)
	if was == nil || next == nil || was.Nlink == 1 && was.Uid == next.Uid && was.Gid == next.Gid {
		defer os.Remove(copied)
		return os.Rename(copied, target)
	}
	file, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		_ = os.Remove(copied)
		return err
	}
	if err := fill(file, data); err != nil {
		return fmt.Errorf("the file may be partly written, and %s has the whole text: %w", copied, err)
	}
	return os.Remove(copied)
}

// statOf is nil for a file that is gone.
func statOf(path string) *syscall.Stat_t {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info.Sys().(*syscall.Stat_t)
}

// fill makes data the content of a file, and closes it.
func fill(file *os.File, data []byte) error {
	_, err := file.Write(data)
	if err == nil {
		err = errors.Join(file.Truncate(int64(len(data))), file.Sync())
	}
	return errors.Join(err, file.Close())
}

func (f *File) checkReplaceable(version string) error {
	switch content, err := f.current(); {
	case err != nil:
		return err
	case content.Version != version:
		return ErrChanged
	case f.mode&0o222 == 0: // A rename would not mind.
		return fmt.Errorf("%s is read-only", f.path)
	}
	return nil
}

func (f *File) current() (Content, error) {
	content, err := f.read()
	if errors.Is(err, fs.ErrNotExist) {
		return Content{}, nil
	}
	return content, err
}

func (f *File) read() (Content, error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return Content{}, err
	}
	if !info.Mode().IsRegular() {
		return Content{}, fmt.Errorf("%s is not a regular file", f.path)
	}
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil {
		return Content{}, err
	}
	file, err := os.Open(target)
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, source.MaxSize+1))
	if len(data) > source.MaxSize {
		return Content{}, fmt.Errorf("%s: %w", f.path, errTooLarge)
	}
	f.target, f.mode = target, info.Mode().Perm()
	return Content{Data: data, Version: versionOf(data)}, err
}

func versionOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
