package object

import (
	"bytes"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"baton.dev/baton/internal/snapshot/regular"
)

// maxAlternateDepth is how far git follows alternates of alternates.
const maxAlternateDepth = 5

// Database writes loose objects into one folder, and reads from that and from others. It is safe
// for concurrent use.
type Database struct {
	format Format
	dir    string
	sizes  sizeCache

	mu    sync.Mutex
	dirs  []string // Where objects are read, dir first.
	packs []*pack
	// written has the objects that Flush is yet to see to.
	written []ID
}

// NewDatabase returns a database that writes to the objects folder dir. It also reads from the
// folders others, and from the alternates of all.
func NewDatabase(format Format, dir string, others ...string) *Database {
	db := &Database{format: format, dir: filepath.Clean(dir)}
	db.AddSource(dir)
	for _, other := range others {
		db.AddSource(other)
	}
	return db
}

// AddSource makes the database read from another objects folder and its alternates.
func (db *Database) AddSource(dir string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.addSource(filepath.Clean(dir), 0)
}

func (db *Database) addSource(dir string, depth int) {
	const maxSources, maxList = 4096, 1 << 20
	if depth > maxAlternateDepth || len(db.dirs) >= maxSources || slices.Contains(db.dirs, dir) {
		return
	}
	db.dirs = append(db.dirs, dir)
	list, _, _ := regular.Read(filepath.Join(dir, "info", "alternates"), maxList) // Most have none.
	for line := range strings.SplitSeq(string(list), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if unquoted, err := strconv.Unquote(line); err == nil && line[0] == '"' {
			line = unquoted
		}
		if !filepath.IsAbs(line) {
			line = filepath.Join(dir, line)
		}
		db.addSource(filepath.Clean(line), depth+1)
	}
}

// Sources returns the objects folders that are read beside the database's own.
func (db *Database) Sources() []string {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.Clone(db.dirs[1:])
}

// Close closes the packs that reads have opened. A later read opens them again.
func (db *Database) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, p := range db.packs {
		p.close()
	}
	db.packs = nil
}

// Format returns the hash function.
func (db *Database) Format() Format { return db.format }

// EmptyTree returns the ID of the tree without entries, which every database can read.
func (db *Database) EmptyTree() ID { return db.format.Hash(TypeTree, nil) }

// Reader streams an object. Its contents, Type and Size are proven only once Read has returned
// io.EOF: for a wrong hash it returns ErrCorrupt instead.
type Reader struct {
	Type Type
	Size int64

	id       ID
	source   io.Reader
	inflater *inflater // Nil for a delta.
	file     io.Closer // Nil for a packed object.
	hash     hash.Hash
	read     int64
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.read == r.Size {
		if IDOf(r.hash.Sum(nil)) != r.id {
			return 0, errorAt(r.id, corrupt("its contents have another hash"))
		}
		return 0, io.EOF
	}
	n, err := r.source.Read(p[:min(int64(len(p)), r.Size-r.read)])
	r.hash.Write(p[:n])
	r.read += int64(n)
	switch {
	case err == nil || r.read == r.Size:
		return n, nil
	case errors.Is(err, io.EOF):
		err = io.ErrUnexpectedEOF
	}
	return n, errorAt(r.id, corrupt("%w", err))
}

// Close releases the reader.
func (r *Reader) Close() error {
	if r.inflater != nil {
		r.inflater.release()
	}
	r.inflater, r.source = nil, strings.NewReader("")
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// Open streams an object of any size.
func (db *Database) Open(id ID) (*Reader, error) {
	r, err := db.open(id)
	if err != nil {
		return nil, errorAt(id, err)
	}
	r.id, r.hash = id, db.format.start(r.Type, r.Size)
	return r, nil
}

func (db *Database) open(id ID) (*Reader, error) {
	at, err := db.find(id)
	switch {
	case errors.Is(err, ErrNotFound) && id == db.EmptyTree():
		return &Reader{Type: TypeTree}, nil
	case err != nil:
		return nil, err
	case at.pack != nil:
		return at.pack.open(at.offset)
	}
	return openLoose(at.path)
}

// Read returns an object of at most MaxSize bytes.
func (db *Database) Read(id ID) (Type, []byte, error) {
	r, err := db.Open(id)
	if err != nil {
		return "", nil, err
	}
	defer r.Close()
	if r.Size > MaxSize {
		return "", nil, errorAt(id, fmt.Errorf("%w: %d bytes", ErrTooLarge, r.Size))
	}
	data, err := readAll(r, r.Size)
	if err != nil {
		return "", nil, err
	}
	return r.Type, data, nil
}

// readAll reads r to its end. The size is only what a header says, so it allocates little ahead.
func readAll(r io.Reader, size int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, 4<<20)+bytes.MinRead))
	_, err := buffer.ReadFrom(r)
	return buffer.Bytes(), err
}

// ReadBlob returns a file's contents, or a link's target.
func (db *Database) ReadBlob(id ID) ([]byte, error) { return db.readAs(id, TypeBlob) }

func (db *Database) readAs(id ID, want Type) ([]byte, error) {
	kind, data, err := db.Read(id)
	if err == nil && kind != want {
		return nil, errorAt(id, corrupt("it is a %s, not a %s", kind, want))
	}
	return data, err
}

// Has reports whether any folder has something under this ID. Only a read proves it.
func (db *Database) Has(id ID) bool {
	_, err := db.find(id)
	return err == nil || id == db.EmptyTree()
}

// location is a loose object's path, or a place in a pack.
type location struct {
	path   string
	pack   *pack
	offset int64
}

func (db *Database) find(id ID) (location, error) {
	if !db.format.Valid(id) {
		return location{}, fmt.Errorf("%w: that is no %s hash", ErrNotFound, db.format)
	}
	db.mu.Lock()
	dirs, packs := db.dirs, db.packs
	db.mu.Unlock()
	if path := loosePath(db.dir, id); hasLoose(path) {
		return location{path: path}, nil
	}
	if at, ok := findPacked(packs, id); ok {
		return at, nil
	}
	for _, dir := range dirs[1:] {
		if path := loosePath(dir, id); hasLoose(path) {
			return location{path: path}, nil
		}
	}
	// Git may have packed the object a moment ago.
	if at, ok := findPacked(db.openPacks(), id); ok {
		return at, nil
	}
	return location{}, ErrNotFound
}

// openPacks adds the packs that are not open yet, and returns all.
func (db *Database) openPacks() []*pack {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, dir := range db.dirs {
		entries, _ := os.ReadDir(filepath.Join(dir, "pack")) // A folder need not have packs.
		for _, entry := range entries {
			name, ok := strings.CutSuffix(filepath.Join(dir, "pack", entry.Name()), ".idx")
			if !ok || slices.ContainsFunc(db.packs, func(p *pack) bool { return p.name == name }) {
				continue
			}
			// Like git, do without a pack that is damaged or half written.
			if p, err := openPack(name, db.format); err == nil {
				db.packs = append(db.packs, p)
			}
		}
	}
	return db.packs
}
