package display

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
)

// Transcript prints entries for a person. Their contents are indented, so they cannot pass for a heading.
type Transcript struct {
	out     term.Output
	to      *bufio.Writer
	started time.Time
	// stream is the one whose heading was printed last, and midLine says that its last line has no end yet.
	stream  protocol.EntryType
	midLine bool
}

// NewTranscript returns one that must be flushed at the end.
func NewTranscript(out term.Output) *Transcript {
	return &Transcript{out: out, to: bufio.NewWriter(out)}
}

// Add prints an entry.
func (t *Transcript) Add(entry client.TranscriptEntry) error {
	if entry.Type != t.stream {
		t.endLine()
		t.heading(entry)
	}
	t.stream = ""
	switch entry.Type {
	case protocol.EntryStdout, protocol.EntryStderr:
		t.stream = entry.Type
		t.contents(entry.Contents())
	case protocol.EntryCall:
		t.contents(arguments(entry.Contents()))
	default:
		t.contents(entry.Contents())
	}
	_, err := t.to.Write(nil) // It keeps the first error.
	return err
}

// Flush prints what is left.
func (t *Transcript) Flush() error {
	t.endLine()
	return t.to.Flush()
}

func (t *Transcript) heading(entry client.TranscriptEntry) {
	style, title, facts := term.Bold, string(entry.Type), []string{entry.Model}
	switch entry.Type {
	case client.EntryStart:
		if !t.started.IsZero() {
			t.print("\n")
		}
		t.started, title = entry.At, "╭ "+string(entry.Path)
		facts = append(facts, fmt.Sprint("attempt ", entry.Attempt), entry.At.Format(time.RFC3339))
	case client.EntryEnd:
		if title, facts = "╰ "+string(entry.Path)+" "+string(entry.Phase), nil; string(entry.Reason) != string(entry.Phase) {
			facts = []string{string(entry.Reason)}
		}
	case protocol.EntryCall:
		style, title, facts = term.Cyan, "▸ "+entry.Tool, []string{entry.Call}
	case protocol.EntryResult:
		style, title, facts = term.Green, "✓ "+entry.Tool, []string{entry.Call}
		if entry.Failed {
			title = "✗ " + entry.Tool + " failed"
		}
	case protocol.EntryCut:
		if style = term.Yellow; entry.Omitted > 0 {
			title = fmt.Sprintf("cut: %d bytes are left out", entry.Omitted)
		}
	}
	if entry.Failed {
		style = term.Red
	}
	if entry.Recovered {
		facts = append(facts, "from an earlier attempt's checkpoint")
	} else if !entry.At.IsZero() && entry.Type != client.EntryStart {
		facts = append(facts, "+"+Elapsed(max(0, entry.At.Sub(t.started))))
	}
	t.print(t.out.Paint(style, oneLine(title)))
	for _, fact := range facts {
		if fact != "" {
			t.print(t.out.Paint(term.Dim, "  · "+oneLine(fact)))
		}
	}
	t.print("\n")
}

// print leaves an error to Add and Flush.
func (t *Transcript) print(text string) { _, _ = t.to.WriteString(text) }

func oneLine(text string) string { return strings.ReplaceAll(term.Escape(text), "\n", " ") }

func (t *Transcript) contents(text string) {
	for line := range strings.Lines(term.Escape(withBytesSpelledOut(text))) {
		if !t.midLine && line != "\n" {
			t.print("    ")
		}
		t.print(line)
		t.midLine = !strings.HasSuffix(line, "\n")
	}
}

func (t *Transcript) endLine() {
	if t.midLine {
		t.print("\n")
	}
	t.midLine = false
}

// withBytesSpelledOut writes each byte that is not UTF-8 as \xff.
func withBytesSpelledOut(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, text[0])
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

// arguments lists those of a call, so that a script or a file's text has its lines.
func arguments(input string) string {
	object := gjson.Parse(input)
	if !gjson.Valid(input) || !object.IsObject() {
		return input
	}
	var b strings.Builder
	for name, value := range object.ForEach {
		text := cmp.Or(value.Str, value.Raw)
		if strings.Contains(text, "\n") {
			text = "|\n  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ")
		}
		b.WriteString(name.Str + ": " + text + "\n")
	}
	return b.String()
}
