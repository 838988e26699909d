package snapshot

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"baton.dev/baton/internal/snapshot/index"
	"baton.dev/baton/internal/snapshot/object"
	"baton.dev/baton/internal/snapshot/regular"
)

// smallFile is the size up to which a file is read into memory, and always stored as it is.
const smallFile = 1 << 20

// seed takes a file's hash from the index, if the file is as git saw it and the blob has its bytes.
func (s *scan) seed(f *folder, e *entry) bool {
	if f.head == nil || e.tracked == nil {
		return false
	}
	known := &e.tracked[0]
	// Git marks an entry that it doubts with the size zero.
	if known.Stat() != e.stat || known.Mode() != e.mode || e.stat.Size == 0 || max(e.stat.Changed, e.stat.Modified) >= f.repo.indexWritten {
		return false
	}
	if e.mode.IsRegular() && !s.blobRepresents(f, e, known.Sum()) {
		return false
	}
	e.sum, e.seeded = known.Sum(), true
	return true
}

// blobRepresents reports whether a clean file's blob has its bytes, or is the pointer to a large file.
func (s *scan) blobRepresents(f *folder, e *entry, sum string) bool {
	if f.conversions.filters.Empty() && f.conversions.lineEnds.Empty() {
		return true
	}
	path := f.prefix + e.name
	filtered := f.conversions.filters.Match(path, false)
	switch {
	case !filtered && !f.conversions.lineEnds.Match(path, false):
		return true
	case filtered:
		return e.size > smallFile && readPointer(s.db, idOf(sum)).size == e.size
	}
	size, err := s.db.Size(idOf(sum))
	return err == nil && size == e.size
}

// takeSkipped gives an entry what the index has for it.
func (s *scan) takeSkipped(f *folder, e, old *entry) error {
	known := &e.tracked[0]
	*e = entry{name: e.name, mode: known.Mode(), sum: known.Sum()}
	switch {
	case !e.mode.IsRegular() && e.mode != object.ModeSymlink:
		e.mode, e.sum = object.ModeFile, ""
	case e.sum != old.sum && f.head.find(e.name).ID != idOf(e.sum):
		return s.copyObject(idOf(e.sum))
	}
	return nil
}

// copyObject copies a blob of the repository's, unless it cannot be had, as in a partial clone.
func (s *scan) copyObject(id object.ID) error {
	if s.db.Owns(id) {
		return nil
	}
	data, err := s.db.ReadBlob(id)
	if err == nil {
		_, err = s.db.Write(object.TypeBlob, data)
	}
	if errors.Is(err, object.ErrNotFound) || errors.Is(err, object.ErrCorrupt) || errors.Is(err, object.ErrTooLarge) {
		return nil
	}
	return err
}

// storeFile reads a file or a link, and stores it. Its last snapshot had the hash previous, if any.
func (s *scan) storeFile(ctx context.Context, f *folder, e *entry, previous string) error {
	read := s.storeRegular
	if e.mode == object.ModeSymlink {
		read = s.storeLink
	}
	id, err := read(ctx, f, e, idOf(previous))
	e.sum = sumOf(id)
	if e.stat.Racy(s.began) {
		e.stat = index.Stat{}
	}
	return err
}

func (s *scan) storeLink(_ context.Context, f *folder, e *entry, previous object.ID) (object.ID, error) {
	target := make([]byte, maxPath+1)
	n, err := regular.Retry(func() (int, error) { return unix.Readlinkat(f.fd, e.name, target) })
	if err != nil {
		return "", readError(err)
	}
	return s.storeBytes(f, e, previous, target[:n])
}

func (s *scan) storeRegular(ctx context.Context, f *folder, e *entry, previous object.ID) (object.ID, error) {
	file, size, err := openFile(f.fd, e.name)
	if err != nil {
		return "", readError(err)
	}
	defer file.Close()
	if size > smallFile {
		return s.storeLarge(largeFile{ctx, file, size}, f, e, previous)
	}
	data := make([]byte, size)
	n, err := file.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", readError(err)
	}
	return s.storeBytes(f, e, previous, data[:n])
}

func (s *scan) storeBytes(f *folder, e *entry, previous object.ID, data []byte) (object.ID, error) {
	if id := s.db.Format().Hash(object.TypeBlob, data); id == previous || id == f.head.find(e.name).ID {
		return id, nil
	}
	return s.db.Write(object.TypeBlob, data)
}

// largeFile reads an open file until its context ends.
type largeFile struct {
	ctx  context.Context
	file *os.File
	size int64
}

func (l largeFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := l.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := l.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // The file has shrunk.
	}
	return n, readError(err)
}

func (l largeFile) reader() io.Reader { return io.NewSectionReader(l, 0, l.size) }

func (s *scan) storeLarge(file largeFile, f *folder, e *entry, previous object.ID) (object.ID, error) {
	head := f.head.find(e.name).ID
	var staged object.ID
	if e.tracked != nil && f.repo.readable {
		staged = idOf(e.tracked[0].Sum())
	}
	// A file that is as it was at the start must get the same blob, or it would count as changed.
	original := f.first.find(e.name).ID
	if s.start.tree == "" {
		original = staged
	}
	if same, err := readPointer(s.db, original).names(file.reader(), file.size); same || err != nil {
		return original, errors.Join(err, s.copyObject(original))
	}
	var id object.ID
	if s.anyHasSize(file.size, previous, head, original, staged) {
		var err error
		if id, err = s.db.Format().HashFrom(object.TypeBlob, file.size, file.reader()); err != nil {
			return "", err
		}
	}
	switch {
	case id != "" && (id == previous || id == head || s.start.tree != "" && id == original && s.db.Has(id)):
		return id, nil
	case file.size > MaxFileSize && (id == "" || id != staged):
		return s.db.Write(object.TypeBlob, placeholder(file.size, e.stat.Modified))
	}
	return s.db.WriteFrom(object.TypeBlob, file.size, file.reader())
}

func (s *scan) anyHasSize(size int64, blobs ...object.ID) bool {
	for _, id := range blobs {
		if has, err := s.db.Size(id); err == nil && has == size {
			return true
		}
	}
	return false
}
