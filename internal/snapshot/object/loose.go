package object

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"baton.dev/baton/internal/snapshot/regular"
)

func loosePath(dir string, id ID) string { return dir + "/" + string(id[:2]) + "/" + string(id[2:]) }

// hasLoose does not count an empty file, which a power cut can leave.
func hasLoose(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func openLoose(path string) (*Reader, error) {
	file, _, err := regular.Open(path)
	if err != nil {
		return nil, err
	}
	r, err := readLooseHeader(file)
	if err != nil {
		file.Close()
		return nil, corrupt("%s: %w", path, err)
	}
	r.file = file
	return r, nil
}

func readLooseHeader(file io.Reader) (*Reader, error) {
	inflated, err := newInflater(file)
	if err != nil {
		return nil, err
	}
	source := bufio.NewReaderSize(inflated, 32)
	line, err := source.ReadSlice(0)
	if err != nil {
		return nil, errors.New("it has no header")
	}
	kind, digits, _ := strings.Cut(string(line[:len(line)-1]), " ")
	size, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || !slices.Contains([]Type{TypeBlob, TypeTree, TypeCommit, TypeTag}, Type(kind)) {
		return nil, fmt.Errorf("it has the header %q", line)
	}
	return &Reader{Type: Type(kind), Size: int64(size), source: source, inflater: inflated}, nil
}

// Write stores an object in the database's own folder. It does so even if another folder has it,
// where it may be forged, or unreachable and about to be pruned.
func (db *Database) Write(kind Type, data []byte) (ID, error) {
	id := db.format.Hash(kind, data)
	if db.Owns(id) {
		return id, nil
	}
	return db.WriteFrom(kind, int64(len(data)), bytes.NewReader(data))
}

// Owns reports whether the database's own folder has an object.
func (db *Database) Owns(id ID) bool { return db.format.Valid(id) && hasLoose(loosePath(db.dir, id)) }

// WriteFrom stores the next size bytes of r. If r has fewer, the cause is io.ErrUnexpectedEOF.
func (db *Database) WriteFrom(kind Type, size int64, r io.Reader) (ID, error) {
	var file *os.File
	err := inFolder(db.dir, func() (err error) {
		file, err = os.CreateTemp(db.dir, "tmp_obj_")
		return err
	})
	if err != nil {
		return "", fmt.Errorf("store a %s: %w", kind, err)
	}
	h := db.format.start(kind, size)
	err = errors.Join(deflate(file, kind, size, io.TeeReader(r, h)), file.Chmod(0o444), file.Close())
	id := IDOf(h.Sum(nil))
	if err == nil {
		path := loosePath(db.dir, id)
		err = inFolder(filepath.Dir(path), func() error { return os.Rename(file.Name(), path) })
	}
	if err != nil {
		os.Remove(file.Name())
		return "", fmt.Errorf("store a %s: %w", kind, err)
	}
	db.sizes.put(id, size)
	db.flushLater(id)
	return id, nil
}

// Keep is WriteFrom for contents that the database's own folder probably has. It only reads that object, if it is whole.
func (db *Database) Keep(kind Type, size int64, r io.ReaderAt) (ID, error) {
	id, err := db.format.HashFrom(kind, size, io.NewSectionReader(r, 0, size))
	if err != nil || !db.Owns(id) || !db.isWhole(id) {
		return db.WriteFrom(kind, size, io.NewSectionReader(r, 0, size))
	}
	db.flushLater(id)
	return id, nil
}

func (db *Database) isWhole(id ID) bool {
	r, err := db.Open(id)
	if err != nil {
		return false
	}
	defer r.Close()
	_, err = io.Copy(io.Discard, r)
	return err == nil
}

func (db *Database) flushLater(id ID) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.written = append(db.written, id)
}

// Flush makes the objects that this database has written or kept outlast a power cut.
func (db *Database) Flush() error {
	const waiters = 32 // A file system answers many at once with one commit of its journal.
	db.mu.Lock()
	written := db.written
	db.written = nil
	db.mu.Unlock()
	paths := map[string]bool{}
	for _, id := range written {
		path := loosePath(db.dir, id)
		paths[path], paths[filepath.Dir(path)], paths[db.dir] = true, true, true
	}
	var group errgroup.Group
	group.SetLimit(waiters)
	for path := range paths {
		group.Go(func() error { return regular.FlushPath(path) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("store objects: %w", err)
	}
	return nil
}

// inFolder calls create, and again if it first had to make the folder.
func inFolder(dir string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil { //nolint:gosec // As in git, the umask and the folders above decide.
		return err
	}
	return create()
}

// HashFrom returns the ID that WriteFrom would.
func (f Format) HashFrom(kind Type, size int64, r io.Reader) (ID, error) {
	h := f.start(kind, size)
	if err := copyExactly(h, r, size); err != nil {
		return "", err
	}
	return IDOf(h.Sum(nil)), nil
}
