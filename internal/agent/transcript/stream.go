package transcript

import (
	"slices"
	"unicode/utf8"

	"baton.dev/baton/internal/protocol"
)

// Stream records one of a command's streams, byte for byte. What is written to it must have been masked.
type Stream struct {
	recorder *Recorder
	kind     protocol.EntryType
	offset   int
	// held is the start of a character, which would make two entries of good text into bytes.
	held []byte
}

// Stream returns a writer that must be flushed at the end.
func (r *Recorder) Stream(kind protocol.EntryType) *Stream { return &Stream{recorder: r, kind: kind} }

func (s *Stream) Write(p []byte) (int, error) {
	data := slices.Concat(s.held, p)
	whole := WholeCharacters(data)
	s.held = slices.Clone(data[whole:])
	s.add(data[:whole])
	return len(p), nil
}

// Flush records what has been held back.
func (s *Stream) Flush() {
	s.add(s.held)
	s.held = nil
}

func (s *Stream) add(data []byte) {
	if s.recorder == nil || len(data) == 0 {
		return
	}
	next := item{Entry: protocol.Entry{Type: s.kind}, data: data}
	if s.kind == protocol.EntryStdout {
		next.mayQuote = protocol.Quote{Of: protocol.QuotedOutput, Start: s.offset}
	}
	s.offset += len(data)
	s.recorder.add(next)
}

// WholeCharacters is the length of some bytes, without a character that has only begun at their end.
func WholeCharacters(data []byte) int {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return len(data)
}
