package mask

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// replacer writes a stream with masks in place of spans.
type replacer struct {
	// masking says that the last thing written was a mask.
	masking bool
	// mask is that of the latest run of spans, which has ended at end.
	mask string
	end  int64
}

// replace writes the piece of the stream that starts at offset. The spans may reach beyond it.
func (r *replacer) replace(out *bytes.Buffer, data []byte, offset int64, spans []span) {
	done := int64(0)
	for _, s := range spans {
		start, end := max(s.start-offset, 0), min(s.end-offset, int64(len(data)))
		if start >= end {
			continue
		}
		out.Write(data[done:start])
		if r.mask == "" || offset+start != r.end {
			r.mask, r.masking = s.mask, false
		}
		for _, b := range data[start:end] {
			if b == '\n' || b == '\r' {
				out.WriteByte(b)
				r.masking = false
			} else if !r.masking {
				out.WriteString(r.mask)
				r.masking = true
			}
		}
		done, r.end = end, offset+end
	}
	out.Write(data[done:])
}

// Writer masks a stream, however that is split into writes. It holds back what may be the start of a
// secret, so it must be flushed at the end.
type Writer struct {
	masker *Masker
	out    io.Writer

	scanner  scanner
	replacer replacer
	// held has been scanned, and not written.
	held   []byte
	masked bytes.Buffer
	// live is set by LiveWriter.
	live bool
}

// Writer returns a Writer that writes to out.
func (m *Masker) Writer(out io.Writer) *Writer { return &Writer{masker: m, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	current := w.masker.current()
	if current == nil {
		return w.out.Write(p)
	}
	w.take(current, p)
	return len(p), w.release(w.settled())
}

// take scans more of the stream, and holds it.
func (w *Writer) take(current *matcher, p []byte) {
	if s := &w.scanner; s.matcher != current && len(s.tails) == 0 {
		start := s.offset - int64(len(w.held))
		*s = scanner{matcher: current, offset: start, end: start}
		s.scan(w.held)
	}
	w.scanner.scan(p)
	w.held = append(w.held, p...)
}

// Flush writes what has been held back.
func (w *Writer) Flush() error { return w.release(w.scanner.offset) }

func (w *Writer) release(until int64) error {
	s := &w.scanner
	start := s.offset - int64(len(w.held))
	if until <= start {
		return nil
	}
	w.masked.Reset()
	w.replacer.replace(&w.masked, w.held[:until-start], start, s.spans)
	w.held = slices.Delete(w.held, 0, int(until-start))
	s.spans = slices.DeleteFunc(s.spans, func(s span) bool { return s.end <= until })
	_, err := w.out.Write(w.masked.Bytes())
	return err
}

// Reader masks what is read from in.
func (m *Masker) Reader(in io.Reader) io.Reader {
	if m.IsEmpty() {
		return in
	}
	r := &reader{in: in}
	r.writer = m.Writer(&r.masked)
	return r
}

type reader struct {
	in     io.Reader
	writer *Writer
	masked bytes.Buffer
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(p) > 0 && r.masked.Len() == 0 {
		if r.err != nil {
			return 0, r.err
		}
		var n int
		n, r.err = r.in.Read(p)
		_, _ = r.writer.Write(p[:n]) // A buffer takes everything.
		if errors.Is(r.err, io.EOF) {
			_ = r.writer.Flush()
		}
	}
	return r.masked.Read(p)
}
