package records

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// minShared is the least text that is worth the read of a further record.
	minShared = 8 << 10
	// A record takes text from another only if that is at least one part in maxReadFactor of what the
	// other holds, so that a small record never needs a large read.
	maxReadFactor = 8
	// maxChunks bounds a Writer's memory. After some 40 MiB of new text, it forgets what is not in use.
	maxChunks = 14_000
)

// Writer stores the records of one run, and stores only once the long text that several of them have.
// A later record names the ranges of an earlier one, which takes no further write. Load puts it together.
// A Writer is safe for concurrent use.
type Writer struct {
	store Store

	mu     sync.Mutex
	places map[digest]place
}

// place is where a chunk is among the own bytes of a record.
type place struct {
	in    *holder
	start int
}

// holder is a record that has been stored, or is being stored.
type holder struct {
	ref  v1.Ref
	size int
	// done is closed when its write has ended, and Writer.mu guards how.
	done           chan struct{}
	stored, failed bool
}

// NewWriter makes a Writer, which knows of no record that the store has already.
func NewWriter(store Store) *Writer { return &Writer{store: store, places: map[digest]place{}} }

// Put stores a record. Its errors are *Error, and wrap ErrExists if the name is taken.
func (w *Writer) Put(ctx context.Context, record Encoded) error {
	if len(record.plain) < minShared {
		return Put(ctx, w.store, record.Ref, record.Data)
	}
	chunks := chunksOf(record.plain)
	lenders, err := w.lockLenders(ctx, chunks)
	if err != nil {
		return &Error{Op: "storing", Ref: record.Ref, Err: err}
	}
	self := &holder{ref: record.Ref, done: make(chan struct{})}
	l, own := w.lay(self, chunks, lenders)
	w.mu.Unlock()

	data := record.Data
	if self.size < len(record.plain) {
		l.Checksum = crc32.ChecksumIEEE(record.plain)
		data = l.pack(gather(record.plain, own))
	}
	err = Put(ctx, w.store, record.Ref, data)

	w.mu.Lock()
	defer w.mu.Unlock()
	// A record that had the name before may hold other bytes.
	self.stored, self.failed = err == nil, err != nil
	close(self.done)
	return err
}

// PutOnce is Put for a record that may have been stored before.
func (w *Writer) PutOnce(ctx context.Context, record Encoded) error {
	if err := w.Put(ctx, record); !errors.Is(err, ErrExists) {
		return err
	}
	return nil
}

// lockLenders finds the records to take text from, and waits for those that are still being stored,
// since the copies of a fan-out end together. It returns with mu held, unless it fails.
func (w *Writer) lockLenders(ctx context.Context, chunks []chunk) (map[*holder]bool, error) {
	for {
		w.mu.Lock()
		lenders, pending := w.lenders(chunks)
		if pending == nil {
			return lenders, nil
		}
		w.mu.Unlock()
		select {
		case <-pending.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (w *Writer) lenders(chunks []chunk) (stored map[*holder]bool, pending *holder) {
	shared := map[*holder]int{}
	for _, c := range chunks {
		if at, known := w.places[c.sum]; known && !at.in.failed {
			shared[at.in] += c.length
		}
	}
	stored = map[*holder]bool{}
	for other, size := range shared {
		switch {
		case size < max(minShared, other.size/maxReadFactor):
		case other.stored:
			stored[other] = true
		default:
			return nil, other
		}
	}
	return stored, nil
}

// lay gives a record's layout and the chunks that it has to hold itself, and notes where those will be.
func (w *Writer) lay(self *holder, chunks []chunk, lenders map[*holder]bool) (l layout, own []chunk) {
	if len(w.places) > maxChunks {
		defer w.forgetAllBut(self, lenders)
	}
	for _, c := range chunks {
		at := w.places[c.sum]
		if at.in != self && !lenders[at.in] {
			at = place{self, self.size}
			w.places[c.sum], own = at, append(own, c)
			self.size += c.length
		}
		next := piece{Start: at.start, Length: c.length}
		if at.in != self {
			next.From = at.in.ref
		}
		l.add(next)
	}
	return l, own
}

func (w *Writer) forgetAllBut(self *holder, lenders map[*holder]bool) {
	maps.DeleteFunc(w.places, func(_ digest, at place) bool { return at.in != self && !lenders[at.in] })
}

func gather(data []byte, chunks []chunk) []byte {
	parts := make([][]byte, len(chunks))
	for i, c := range chunks {
		parts[i] = data[c.start : c.start+c.length]
	}
	return bytes.Join(parts, nil)
}
