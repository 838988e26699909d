package mirror

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/index"
)

// unknown is the Stat of a file that counts as changed.
var unknown index.Stat

// Entry is the record of a copied file, link or folder. A Stat has the time of the last change to
// the inode, which no program can set, and which also follows modes, attributes and hard links.
type Entry struct {
	Name string
	Type fs.FileMode
	// Original and Copy are how the two were when the copy was made. A folder has only the latter.
	Original, Copy index.Stat
	Sum            string
	// Entries are those of a folder, by name.
	Entries []Entry

	intact bool
}

func compareName(e Entry, name string) int { return strings.Compare(e.Name, name) }

// Find returns the entry at a path below a folder, or an empty one.
func (e *Entry) Find(path string) *Entry {
	for name := range strings.SplitSeq(path, "/") {
		i, found := slices.BinarySearchFunc(e.Entries, name, compareName)
		if !found {
			return &Entry{}
		}
		e = &e.Entries[i]
	}
	return e
}

// maxTick is how long awaitTick waits. The clock of a local disk ticks at least every 10 ms.
const maxTick = 20 * time.Millisecond

// awaitTick lets the file system's clock move on from the last file of a copy, since a change in the
// same tick would not show. Where that takes too long, the copies of that tick count as changed.
func (e *Entry) awaitTick(dir string) error {
	var first int64
	for deadline := time.Now().Add(maxTick); ; time.Sleep(time.Millisecond) {
		late := time.Now().After(deadline)
		now, err := index.Touch(dir)
		if first = cmp.Or(first, now); err != nil || now > first {
			return err
		}
		if late {
			e.forgetSince(now)
			return nil
		}
	}
}

func (e *Entry) forgetSince(now int64) {
	if e.Copy.Changed >= now {
		e.Copy = unknown
	}
	for i := range e.Entries {
		e.Entries[i].forgetSince(now)
	}
}

// Salvage moves all of a copied directory that is still as it was copied to a new place, and makes e
// the record of that. What has been added or changed stays behind, and so do the folders around it.
func (e *Entry) Salvage(from, to string) error {
	if !e.check(unix.AT_FDCWD, from) {
		return &fs.PathError{Op: "salvage", Path: from, Err: fs.ErrNotExist}
	}
	return e.move(from, to)
}

// check marks what is intact, and drops the entries of which nothing can be used. It reports whether
// e is left. It follows no link that has taken a folder's place.
func (e *Entry) check(dir int, name string) bool {
	e.intact = e.Copy != unknown && e.Copy == statAt(dir, name)
	if !e.Type.IsDir() {
		return e.intact
	}
	fd, err := location{dir, name, name}.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	left := e.Entries[:0]
	for _, entry := range e.Entries {
		usable := entry.check(fd, entry.Name)
		if e.intact = e.intact && usable && entry.intact; usable {
			left = append(left, entry)
		}
	}
	e.Entries = left
	return true
}

func (e *Entry) move(from, to string) error {
	defer func() { e.Copy = statAt(unix.AT_FDCWD, to) }()
	if e.intact {
		return os.Rename(from, to)
	}
	if err := os.Mkdir(to, dirMode); err != nil {
		return err
	}
	for i := range e.Entries {
		entry := &e.Entries[i]
		if err := entry.move(from+"/"+entry.Name, to+"/"+entry.Name); err != nil {
			return err
		}
	}
	return nil
}
