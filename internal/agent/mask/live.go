package mask

import (
	"bytes"
	"io"
)

// maxShownStart is how many bytes at the end of a line a live writer lets through, although a secret
// that is broken across lines could start with them. Many ordinary lines end so, and few with more.
const maxShownStart = 2

// LiveWriter is Writer for a stream that someone is watching. It does not keep the end of a line
// waiting for the next line, if that end is a whole secret or hardly the start of one.
func (m *Masker) LiveWriter(out io.Writer) *Writer { return &Writer{masker: m, out: out, live: true} }

// settled is the offset up to which the stream can be written.
func (w *Writer) settled() int64 {
	s := &w.scanner
	settled := s.settled()
	if !w.live || settled == s.offset {
		return settled
	}
	start := s.offset - int64(len(w.held))
	if s.end >= start && !bytes.ContainsAny(w.held[s.end-start:], "\r\n") {
		return settled
	}
	last := len(s.spans) - 1
	masked := last >= 0 && s.spans[last].start <= settled && s.spans[last].end == s.end
	if masked || s.states[s.state].depth <= maxShownStart {
		return s.offset
	}
	return settled
}
