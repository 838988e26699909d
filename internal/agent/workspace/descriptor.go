package workspace

import (
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/regular"
)

// descriptor is a file that is open for reading. An os.File takes more system calls to set up than a
// small file takes to read.
type descriptor int

// openIn opens an entry of a folder. It follows no link, so it cannot leave the workspace.
func openIn(folder *os.File, base string, flags int) (descriptor, error) {
	opened, err := regular.Retry(func() (int, error) {
		return unix.Openat(int(folder.Fd()), base, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	})
	return descriptor(opened), err
}

// folderIn is openIn for a folder.
func folderIn(parent *os.File, base string) (*os.File, error) {
	name := filepath.Join(parent.Name(), base)
	opened, err := openIn(parent, base, unix.O_DIRECTORY)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(opened), name), nil
}

func (d descriptor) Read(p []byte) (int, error) {
	length, err := regular.Retry(func() (int, error) { return unix.Read(int(d), p) })
	if err == nil && length == 0 && len(p) > 0 {
		err = io.EOF
	}
	return max(length, 0), err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }
