package blobs

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
)

// ErrDamaged is wrapped by the error for a part that is not what its Blob says.
var ErrDamaged = errors.New("is damaged")

// Reader reads a Blob, and checks the hash of each part before it gives out any of it. It keeps
// only the latest part, so reads should go forwards. It is not safe for concurrent use.
type Reader struct {
	blob Blob
	get  func(v1.Ref) ([]byte, error)
	// ends has the offset behind each part.
	ends   []int64
	loaded v1.Ref
	data   bytes.Buffer
}

// NewReader returns a Reader that fetches parts with get, when they are needed.
func NewReader(blob Blob, get func(v1.Ref) ([]byte, error)) *Reader {
	r, end := &Reader{blob: blob, get: get}, int64(0)
	for _, part := range blob {
		end += part.Size
		r.ends = append(r.ends, end)
	}
	return r
}

// All reads the whole Blob.
func (r *Reader) All() io.Reader { return r.Section(0, r.blob.Size()) }

// Section reads a range. One that reaches beyond the Blob ends in an error.
func (r *Reader) Section(offset, size int64) io.Reader { return &section{r, offset, size} }

type section struct {
	*Reader
	offset, left int64
}

func (s *section) Read(p []byte) (int, error) {
	if s.left <= 0 {
		return 0, io.EOF
	}
	rest, err := s.from(s.offset)
	n := copy(p, rest[:min(int64(len(rest)), s.left)])
	s.offset, s.left = s.offset+int64(n), s.left-int64(n)
	return n, err
}

// from returns the rest of the part that holds an offset.
func (r *Reader) from(offset int64) ([]byte, error) {
	i, _ := slices.BinarySearch(r.ends, offset+1)
	if offset < 0 || i == len(r.blob) {
		return nil, fmt.Errorf("the list of parts %w", ErrDamaged)
	}
	part := r.blob[i]
	if err := r.load(part.Ref); err != nil {
		return nil, err
	}
	start := offset - (r.ends[i] - part.Size)
	if int64(r.data.Len()) != part.Size || start < 0 || start >= part.Size {
		return nil, fmt.Errorf("part %.13s %w: it has another size", part.Ref, ErrDamaged)
	}
	return r.data.Bytes()[start:], nil
}

func (r *Reader) load(ref v1.Ref) error {
	if !IsPart(ref) {
		return fmt.Errorf("the list of parts %w", ErrDamaged)
	}
	if r.loaded == ref {
		return nil
	}
	stored, err := r.get(ref)
	if err != nil {
		return fmt.Errorf("reading part %.13s: %w", ref, err)
	}
	if RefOf(stored) != ref {
		return fmt.Errorf("part %.13s %w: it has another hash", ref, ErrDamaged)
	}
	r.loaded = ""
	r.data.Reset()
	if _, err := r.data.ReadFrom(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), PartSize+1)); err != nil {
		return fmt.Errorf("part %.13s %w: %w", ref, ErrDamaged, err)
	}
	r.loaded = ref
	return nil
}
