package ui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
)

// longestLine is where a stream's line is searched although it has not ended, which bounds the memory.
const longestLine = 64 << 10

// search passes on the lines of a transcript that have a text, in any case and whatever their colours.
// The call or the result of a tool whose name has the text is passed on whole.
type search struct {
	sought string
	view   *transcriptView
	// partial has the last line of each stream, which its next entry may go on with.
	partial map[protocol.EntryType]client.TranscriptEntry
}

func newSearch(sought string, view *transcriptView) *search {
	return &search{sought: strings.ToLower(sought), view: view, partial: map[protocol.EntryType]client.TranscriptEntry{}}
}

func (s *search) matches(text string) bool { return strings.Contains(strings.ToLower(text), s.sought) }

func (s *search) add(entry client.TranscriptEntry) error {
	if entry.Type == client.EntryStart || entry.Type == client.EntryEnd {
		return nil
	}
	text := entry.Contents()
	if isStream(entry.Type) {
		text = s.partial[entry.Type].Contents() + text
		end := strings.LastIndexByte(text, '\n') + 1
		if len(text)-end > longestLine {
			end = len(text)
		}
		s.partial[entry.Type], text = withText(entry, text[end:]), text[:end]
	}
	return s.filter(entry, text)
}

// finish searches the lines that never ended.
func (s *search) finish() error {
	for _, stream := range []protocol.EntryType{protocol.EntryStdout, protocol.EntryStderr} {
		if err := s.filter(s.partial[stream], s.partial[stream].Contents()); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) filter(entry client.TranscriptEntry, text string) error {
	if s.matches(entry.Tool) {
		s.view.Matches++
		return s.view.add(entry)
	}
	if text = strings.ToValidUTF8(text, "\ufffd"); !strings.ContainsRune(text, ansi.ESC) && !s.matches(text) {
		return nil
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if line = ansi.Strip(line); s.matches(line) {
			s.view.Matches++
			kept.WriteString(line)
		}
	}
	if kept.Len() == 0 {
		return nil
	}
	return s.view.add(withText(entry, kept.String()))
}

func withText(entry client.TranscriptEntry, text string) client.TranscriptEntry {
	entry.Entry = entry.With(text)
	return entry
}
