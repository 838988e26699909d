// Package checkpoint keeps an attempt's progress in a file, so that the next attempt can go on from it.
//
// Other steps may be able to write where the file is. So each entry is encrypted and authenticated
// with a key that no step is given, and bound to the entry before it. Others can delete the file or
// cut it short, but cannot read it, add to it or change it.
package checkpoint

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/regular"
)

// An entry is stored as its length, and then its sealed bytes, which end with their tag. Zeros may follow the last.
const (
	lengthSize = 4
	tagSize    = 16
	maxEntry   = 256 << 20
)

// errDamaged is returned for a file that does not end with an intact entry.
var errDamaged = errors.New("the checkpoint is cut off or has been changed")

// Name is that of the file for a key. It gives nothing of the key away.
func Name(key string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte("name "+key))) }

// Exists reports whether a folder has a file for the key.
func Exists(dir, key string) bool {
	_, err := os.Lstat(filepath.Join(dir, Name(key)))
	return err == nil
}

// File is a list of entries that is written by appending. It is created when it is first written.
type File struct {
	path string
	seal cipher.AEAD
	// tag is that of the last entry.
	tag []byte
	// file is nil until there is one, and unwritten has the entries that it lacks.
	file      *os.File
	unwritten []byte
	// latest is file, for the Flusher.
	latest atomic.Pointer[os.File]
	// size is that of the entries in the file. Zeros follow up to padded, and are added padding at a time.
	size, padded, padding int64
	// compacted is the size of the file after Compact last rewrote it.
	compacted int64
}

// New returns the file for a key in a folder, without looking at either.
func New(dir, key string) *File {
	secret := sha256.Sum256([]byte("seal " + key))
	block, _ := aes.NewCipher(secret[:])           // The size is right.
	seal, _ := cipher.NewGCMWithRandomNonce(block) // The cipher is AES.
	return &File{path: filepath.Join(dir, Name(key)), seal: seal}
}

// takeOver passes each intact entry to a function, and replaces the file with a copy of those. An
// earlier attempt that still runs is thus left with a file that nobody reads. After errDamaged, and if
// the file does not exist, it can be added to as usual.
func (f *File) takeOver(each func(entry []byte) error) error {
	earlier, info, err := regular.Open(f.path)
	if err != nil {
		return err
	}
	defer earlier.Close()
	intact, err := f.readAll(earlier, info.Size(), each)
	if err != nil {
		return err
	}
	if err := f.replace(io.NewSectionReader(earlier, 0, intact)); err != nil {
		return err
	}
	if !isPadding(io.NewSectionReader(earlier, intact, info.Size()-intact)) {
		return errDamaged
	}
	return nil
}

// isPadding is false of a length that was cut off, which begins with zeros too.
func isPadding(rest *io.SectionReader) bool {
	data, err := io.ReadAll(io.LimitReader(rest, flushedPadding+1))
	return err == nil && (len(data) == 0 || len(data) >= lengthSize && len(data) <= flushedPadding) && len(bytes.TrimLeft(data, "\x00")) == 0
}

// readAll passes each intact entry to a function, and returns their stored size.
func (f *File) readAll(file io.ReaderAt, total int64, each func(entry []byte) error) (intact int64, err error) {
	f.tag = nil
	for reader := bufio.NewReader(io.NewSectionReader(file, 0, total)); err == nil; {
		entry, size := f.read(reader, total-intact)
		if size == 0 {
			break
		}
		intact, err = intact+size, each(entry)
	}
	return intact, err
}

// read returns the next entry and its stored size, which is zero if it is not intact.
func (f *File) read(reader io.Reader, left int64) (entry []byte, size int64) {
	var length uint32
	if binary.Read(reader, binary.BigEndian, &length) != nil || int64(length) > min(left, maxEntry) {
		return nil, 0
	}
	sealed := make([]byte, length)
	if _, err := io.ReadFull(reader, sealed); err != nil {
		return nil, 0
	}
	entry, err := f.seal.Open(nil, nil, sealed, f.tag)
	if err != nil {
		return nil, 0
	}
	f.tag = slices.Clone(sealed[length-tagSize:])
	return entry, lengthSize + int64(length)
}

func (f *File) add(entry []byte) error {
	length := len(entry) + f.seal.Overhead()
	if length > maxEntry {
		return fmt.Errorf("an entry is larger than %d MiB", maxEntry>>20)
	}
	f.unwritten = f.seal.Seal(binary.BigEndian.AppendUint32(f.unwritten, uint32(length)), nil, entry, f.tag) //nolint:gosec // It is at most maxEntry.
	f.tag = slices.Clone(f.unwritten[len(f.unwritten)-tagSize:])
	return nil
}

// Write appends the entries that were added. A file that a step has deleted, as git clean may, is made again.
func (f *File) Write() error {
	if f.file == nil {
		if err := f.replace(io.MultiReader()); err != nil {
			return err
		}
	} else if _, err := os.Lstat(f.path); errors.Is(err, fs.ErrNotExist) {
		if err := f.replace(io.NewSectionReader(f.file, 0, f.size)); err != nil {
			return err
		}
	}
	n, err := f.file.WriteAt(f.unwritten, f.size)
	f.size, f.unwritten = f.size+int64(n), f.unwritten[:0]
	if err == nil && f.padding > 0 && f.size+lengthSize > f.padded {
		_, _ = f.file.WriteAt(make([]byte, f.padding), f.size) // A full disk may still have room for the next entry.
		f.padded = f.size + f.padding
	}
	return err
}

// replace puts a new file at the path, whatever was there.
func (f *File) replace(contents io.Reader) error {
	dir := filepath.Dir(f.path)
	if err := makeIgnoredDir(dir); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, filepath.Base(f.path)+".")
	if err != nil {
		return err
	}
	size, err := io.Copy(file, contents)
	if err == nil && size > 0 {
		err = regular.Flush(file)
	}
	if err == nil {
		err = os.Rename(file.Name(), f.path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	f.latest.Store(file)
	f.Close()
	f.file, f.size, f.padded = file, size, size
	return nil
}

// makeIgnoredDir makes a folder that stays out of commits and snapshots, should it be in a workspace.
func makeIgnoredDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, snapshot.DirMode); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), snapshot.FileMode)
}

// Remove deletes the file, and lets a new one be begun.
func (f *File) Remove() {
	f.Close()
	f.tag, f.unwritten = nil, nil
	_ = os.Remove(f.path) // Mostly there is none, and one that stays goes with the run.
}

// Close leaves the file where it is.
func (f *File) Close() {
	if f.file != nil {
		_ = f.file.Close() // Each write has been checked.
		f.file = nil
	}
}
