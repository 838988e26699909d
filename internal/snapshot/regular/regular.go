// Package regular reads files that somebody else controls, and that may be pipes, devices or huge.
package regular

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"unsafe"
)

// ErrNotRegular is the cause of an error for anything but a regular file.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a regular file for reading. It does not wait for a pipe's writer.
func Open(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// Read returns the contents of a regular file of at most limit bytes.
func Read(path string, limit int64) ([]byte, fs.FileInfo, error) {
	file, info, err := Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, nil, fmt.Errorf("%s has more than %d bytes", path, limit)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data, info, nil
}

// ReadString is Read for a caller that keeps parts of the contents. It saves a copy.
func ReadString(path string, limit int64) (string, fs.FileInfo, error) {
	data, info, err := Read(path, limit)
	return unsafe.String(unsafe.SliceData(data), len(data)), info, err //nolint:gosec // Nothing else has the bytes.
}

// Flush sends a file to its disk, and makes a network file system say now that it is full. File.Sync
// would take far longer on macOS.
func Flush(file *os.File) error {
	if err := syscall.Fsync(int(file.Fd())); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// FlushPath is Flush for a file or a folder that is not open.
func FlushPath(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	return errors.Join(Flush(file), file.Close())
}

// Retry repeats a system call that a signal interrupted, as it can on a network file system.
func Retry[T any](call func() (T, error)) (T, error) {
	for {
		if result, err := call(); !errors.Is(err, syscall.EINTR) {
			return result, err
		}
	}
}
