package snapshot

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// The walk names each file by its open folder. That is faster than by its path, and follows no
// link that takes a folder's place meanwhile.

// absent is the descriptor of a folder that only the index has.
const absent = -1

// entry is a name in a folder.
type entry struct {
	name string
	mode object.Mode // Zero for what cannot be read, or is no file, link or folder.
	stat index.Stat  // Zero if the file has to be read again next time.
	sum  string      // The bytes of the hash. It is empty for what is not in the tree.
	// ignored says that the entry was left out, and is not in the first snapshot.
	ignored bool

	// The rest is not cached.
	size    int64
	tracked []index.Entry
	missing bool // Only the index has it.
	seeded  bool // The sum is the index's, so the object may be neither stored nor in HEAD.
}

func compareEntries(a, b *entry) int { return object.CompareNames(a.name, a.mode, b.name, b.mode) }

func sortEntries(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int { return compareEntries(&a, &b) })
}

func openAt(dir int, name string, flags int) (int, error) {
	return regular.Retry(func() (int, error) {
		return unix.Openat(dir, name, flags|unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	})
}

func openFile(dir int, name string) (*os.File, int64, error) {
	fd, err := openAt(dir, name, 0)
	if err != nil {
		return nil, 0, err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		unix.Close(fd)
		return nil, 0, regular.ErrNotRegular
	}
	return os.NewFile(uintptr(fd), name), stat.Size, nil
}

func readNames(dir int, names []string, buffer []byte) ([]string, error) {
	for {
		n, err := regular.Retry(func() (int, error) { return unix.ReadDirent(dir, buffer) })
		if err != nil || n == 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// fileID tells a file from all others.
type fileID struct{ device, inode uint64 }

func fileIDOf(stat *unix.Stat_t) fileID { return fileID{uint64(stat.Dev), stat.Ino} } //nolint:unconvert // It is signed on macOS.

// list appends the entries for the names that a tree may have, except the store's folder.
func list(entries []entry, dir int, names []string, store fileID) []entry {
	var stat unix.Stat_t
	for _, name := range names {
		if !object.ValidName(name) {
			continue
		}
		_, err := regular.Retry(func() (struct{}, error) { return struct{}{}, unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
		mode := object.ModeOf(uint32(stat.Mode)) //nolint:unconvert // It has 16 bits on macOS.
		switch {
		case err != nil && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			entries = append(entries, entry{name: name})
		case mode != object.ModeTree:
			entries = append(entries, entry{name: name, mode: mode, stat: index.StatOf(&stat), size: stat.Size})
		case fileIDOf(&stat) != store:
			entries = append(entries, entry{name: name, mode: mode})
		}
	}
	return entries
}

// unreadableError is a failure to read one file or folder, which does not fail a snapshot.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

// readError wraps an error of the workspace, unless the cause is this process's own.
func readError(err error) error {
	if err == nil || errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOMEM) {
		return err
	}
	return unreadableError{err}
}
