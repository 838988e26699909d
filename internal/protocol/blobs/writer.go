package blobs

import (
	"bytes"
	"compress/flate"
)

// Writer makes a Blob of what is written to it. After an error, it stores nothing more.
type Writer struct {
	put      func(stored []byte) error
	blob     Blob
	offset   int64
	err      error
	deflater *flate.Writer
	// part is the compressed form of the pending bytes.
	part    bytes.Buffer
	pending int
}

// NewWriter returns a Writer that gives each part to put, which may keep it only until it returns.
func NewWriter(put func(stored []byte) error) *Writer { return &Writer{put: put} }

func (w *Writer) Write(p []byte) (written int, _ error) {
	for written < len(p) && w.err == nil {
		if w.deflater == nil {
			w.deflater, _ = flate.NewWriter(&w.part, flate.BestSpeed) // The level is valid.
		}
		n, _ := w.deflater.Write(p[written:min(len(p), written+w.Room())]) // A buffer takes everything.
		written, w.pending, w.offset = written+n, w.pending+n, w.offset+int64(n)
		if w.Room() == 0 {
			w.err = w.Flush()
		}
	}
	return written, w.err
}

// Flush stores what has been written, and so ends the present part.
func (w *Writer) Flush() error {
	if w.pending == 0 || w.err != nil {
		return w.err
	}
	_ = w.deflater.Close() // A buffer takes everything.
	if w.err = w.put(w.part.Bytes()); w.err != nil {
		return w.err
	}
	w.blob = append(w.blob, Part{Ref: RefOf(w.part.Bytes()), Size: int64(w.pending)})
	w.pending = 0
	w.part.Reset()
	w.deflater.Reset(&w.part)
	return nil
}

// Room is how much more the present part takes.
func (w *Writer) Room() int { return PartSize - w.pending }

// Offset is that of the next byte.
func (w *Writer) Offset() int64 { return w.offset }

// Blob has the parts that have been stored.
func (w *Writer) Blob() Blob { return w.blob }
