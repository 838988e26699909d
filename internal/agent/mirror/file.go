package mirror

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/regular"
)

// Files are reached by plain descriptors and their open folders. Package os would make twice as
// many system calls, and look up the whole path for each.

// smallFile is the size up to which a file is copied through memory.
const smallFile = 1 << 20

var buffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// location is a name in an open folder, and its whole path.
type location struct {
	dir        int
	name, path string
}

func (l location) failed(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: l.path, Err: err}
}

func (l location) open(flags int, mode uint32) (int, error) {
	fd, err := regular.Retry(func() (int, error) {
		return unix.Openat(l.dir, l.name, flags|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, mode)
	})
	return fd, l.failed("open", err)
}

// statAt is unknown for a file that cannot be reached.
func statAt(dir int, name string) index.Stat {
	var stat unix.Stat_t
	if unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return unknown
	}
	return index.StatOf(&stat)
}

// copyFile copies a file or a link, in the place of the one that e records.
func (c *copier) copyFile(from, to location, e *Entry) (err error) {
	if e.Copy != unknown {
		if err := unix.Unlinkat(to.dir, to.name, 0); err != nil {
			return to.failed("remove", err)
		}
	}
	e.Original, e.Copy, e.Sum = unknown, unknown, ""
	switch e.Type {
	case 0:
		err = c.copyRegular(from, to, e)
	case fs.ModeSymlink:
		err = copyLink(from, to, e)
	}
	if e.Original != unknown {
		e.Copy = statAt(to.dir, to.name)
	}
	if e.Original.Racy(c.began) {
		e.Original = unknown
	}
	return err
}

func copyLink(from, to location, e *Entry) error {
	stat := statAt(from.dir, from.name)
	link, err := os.Readlink(from.path)
	if err != nil {
		return ignoreUnreadable(err)
	}
	e.Original = stat
	return to.failed("link", unix.Symlinkat(link, to.dir, to.name))
}

func (c *copier) copyRegular(from, to location, e *Entry) error {
	source, err := from.open(unix.O_RDONLY, 0)
	if err != nil {
		return ignoreUnreadable(err)
	}
	var stat unix.Stat_t
	if err := unix.Fstat(source, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		unix.Close(source)
		return from.failed("stat", err)
	}
	e.Original = index.StatOf(&stat)
	mode := uint32(stat.Mode) & 0o777 //nolint:unconvert // It has 16 bits on macOS.
	if stat.Size > smallFile {
		file := os.NewFile(uintptr(source), from.path)
		err = errors.Join(copyLarge(file, to, mode), file.Close())
	} else {
		buffer := buffers.Get().(*[smallFile]byte)
		defer buffers.Put(buffer)
		n, errRead := transfer(unix.Read, source, buffer[:stat.Size])
		err = errors.Join(from.failed("read", errRead), unix.Close(source), write(to, buffer[:n], mode))
		if c.Sum != nil {
			e.Sum = c.Sum(from.path, buffer[:n])
		}
	}
	if err != nil {
		return err
	}
	return to.failed("touch", unix.UtimesNanoAt(to.dir, to.name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW))
}

// transfer reads or writes until the data or the file is at its end.
func transfer(call func(int, []byte) (int, error), fd int, data []byte) (done int, err error) {
	for done < len(data) {
		n, err := regular.Retry(func() (int, error) { return call(fd, data[done:]) })
		if err != nil || n == 0 {
			return done, err
		}
		done += n
	}
	return done, nil
}

func create(to location, mode uint32) (int, error) {
	return to.open(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
}

func write(to location, data []byte, mode uint32) error {
	target, err := create(to, mode)
	if err != nil {
		return err
	}
	n, err := transfer(unix.Write, target, data)
	if err == nil && n < len(data) {
		err = io.ErrShortWrite
	}
	return to.failed("write", errors.Join(err, unix.Close(target)))
}

func copyLarge(source *os.File, to location, mode uint32) error {
	if clone(source, to) {
		return nil
	}
	fd, err := create(to, mode)
	if err != nil {
		return err
	}
	target := os.NewFile(uintptr(fd), to.path)
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
