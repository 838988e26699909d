// Package index reads git's index, versions 2 to 4, as gitformat-index(5) describes it.
package index

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

const (
	maxSize  = 1 << 30 // Of the file, and of all paths together.
	statSize = 40

	flagExtended     = 0x4000
	flagsStage       = 0x3000
	flagSkipWorktree = 0x4000 << 16
	flagIntentToAdd  = 0x2000 << 16
)

var errDamaged = errors.New("it is damaged")

// Entry is a path in the index. In a sparse index it may be a whole folder, with a final slash.
type Entry struct {
	Path  string
	fixed string // The stat data and the hash, as in the file.
	flags uint32
	// offset is where the entry begins in its file.
	offset uint32
}

// Mode returns the entry's mode, or zero if it has no valid one.
func (e *Entry) Mode() object.Mode { return object.ModeOf(number(e.fixed[24:])) }

// Sum returns the bytes of the object's hash.
func (e *Entry) Sum() string { return e.fixed[statSize:] }

// SkipWorktree reports whether git does not look at the file.
func (e *Entry) SkipWorktree() bool { return e.flags&flagSkipWorktree != 0 }

// Stat returns how the file was when it had the entry's object. It is zero for a conflict, and
// for a file that is only about to be added.
func (e *Entry) Stat() Stat {
	if e.flags&(flagsStage|flagIntentToAdd) != 0 {
		return Stat{}
	}
	timeAt := func(i int) int64 { return Time(int64(number(e.fixed[i:])), int64(number(e.fixed[i+4:]))) }
	return Stat{Changed: timeAt(0), Modified: timeAt(8), Inode: number(e.fixed[20:]), Size: number(e.fixed[36:])}
}

// Skipped returns an entry for an object that is not in the working tree.
func Skipped(path string, mode object.Mode, sum []byte) Entry {
	fixed := make([]byte, statSize, statSize+len(sum))
	binary.BigEndian.PutUint32(fixed[24:], uint32(mode))
	return Entry{Path: path, fixed: string(append(fixed, sum...)), flags: flagSkipWorktree}
}

func number(data string) uint32 { return binary.BigEndian.Uint32([]byte(data[:4])) }

// Index is the entries, sorted by path, and when they were written.
type Index struct {
	Entries []Entry
	Written time.Time
	// Sparse says that some entries may be folders.
	Sparse bool

	link string // The extension of a split index.
}

// Read returns the index in a git folder, which is empty if there is none. Like git, it does
// not verify the checksum.
func Read(gitDir string, format object.Format) (Index, error) {
	index, err := readFile(filepath.Join(gitDir, "index"), format)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Index{}, nil
	case err == nil && index.link != "":
		err = index.addShared(gitDir, format)
	}
	if err == nil && !slices.IsSortedFunc(index.Entries, comparePaths) {
		err = errDamaged
	}
	if err != nil {
		return Index{}, fmt.Errorf("read the index in %s: %w", gitDir, err)
	}
	return index, nil
}

func comparePaths(a, b Entry) int { return strings.Compare(a.Path, b.Path) }

func readFile(path string, format object.Format) (Index, error) {
	data, info, err := regular.ReadString(path, maxSize)
	if err != nil {
		return Index{}, err
	}
	index, err := parse(data, format.Size())
	index.Written = info.ModTime()
	return index, err
}

func parse(data string, hashSize int) (Index, error) {
	if len(data) < 12+hashSize || data[:4] != "DIRC" {
		return Index{}, errDamaged
	}
	p := parser{version: number(data[4:]), fixedSize: statSize + hashSize, rest: data[12 : len(data)-hashSize]}
	count := int(number(data[8:]))
	switch {
	case p.version < 2 || p.version > 4:
		return Index{}, fmt.Errorf("its version %d is not known", p.version)
	case count > len(p.rest)/p.fixedSize:
		return Index{}, errDamaged
	}
	index := Index{Entries: make([]Entry, count)}
	for i := range index.Entries {
		index.Entries[i].offset = uint32(len(data) - hashSize - len(p.rest))
		if !p.next(&index.Entries[i]) {
			return Index{}, errDamaged
		}
	}
	err := index.readExtensions(p.rest)
	return index, err
}

func (x *Index) readExtensions(data string) error {
	for data != "" {
		if len(data) < 8 || int(number(data[4:])) > len(data)-8 {
			return errDamaged
		}
		name, end := data[:4], 8+int(number(data[4:]))
		switch {
		case name == "link":
			x.link = data[8:end]
		case name == "sdir":
			x.Sparse = true
		case name[0] < 'A' || name[0] > 'Z':
			return fmt.Errorf("it needs the extension %q", name)
		}
		data = data[end:]
	}
	return nil
}

type parser struct {
	version   uint32
	fixedSize int
	rest      string
	previous  string // The last path.
	pathBytes int
}

func (p *parser) next(entry *Entry) bool {
	data, start := p.rest, p.fixedSize+2
	if len(data) < start+2 {
		return false
	}
	entry.fixed, entry.flags = data[:p.fixedSize], number(data[p.fixedSize:])>>16
	if entry.flags&flagExtended != 0 {
		entry.flags |= number(data[p.fixedSize:]) << 16
		start += 2
	}
	shared := ""
	if p.version == 4 {
		dropped, width := object.Varint([]byte(data[start:min(start+8, len(data))]))
		if width == 0 || dropped > int64(len(p.previous)) {
			return false
		}
		shared, start = p.previous[:len(p.previous)-int(dropped)], start+width
	}
	length := strings.IndexByte(data[start:], 0)
	end := start + length + 1
	if p.version < 4 {
		end = (end + 7) &^ 7
	}
	p.pathBytes += len(shared) + length
	if length < 0 || end > len(data) || p.pathBytes > maxSize {
		return false
	}
	entry.Path = shared + data[start:start+length]
	p.previous, p.rest = entry.Path, data[end:]
	return true
}
