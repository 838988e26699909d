// Package transcript records all that an attempt says, calls and prints, and sends it to the broker as it grows.
package transcript

import (
	"sync"
	"time"
	"unicode/utf8"

	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

const (
	// maxEntry is far more than a model can write at once.
	maxEntry = 2 << 20
	// maxExcerpt is how much is sent of a prompt, the whole of which is in the result.
	maxExcerpt = 64 << 10
)

// Recorder holds the entries that have not been stored. It is safe for concurrent use, and a nil one records nothing.
type Recorder struct {
	attempt int32
	secrets *mask.Masker
	now     func() time.Time
	// changed wakes the sender.
	changed chan struct{}

	mu      sync.Mutex
	backlog backlog
	// system is the system prompt, which the result gets if an entry quotes it.
	system string
}

// NewRecorder returns that of one attempt.
func NewRecorder(attempt int32, secrets *mask.Masker, now func() time.Time) *Recorder {
	return &Recorder{attempt: attempt, secrets: secrets, now: now, changed: make(chan struct{}, 1)}
}

// Add masks an entry and records it. A message that says nothing is left out.
func (r *Recorder) Add(entry protocol.Entry) {
	if r == nil || entry.Text == "" && entry.Tool == "" {
		return
	}
	text := entry.Text
	if entry.Type == protocol.EntryCall {
		text = string(r.secrets.JSON([]byte(text)))
	}
	entry.Tool, entry.Call = r.secrets.String(entry.Tool), r.secrets.String(entry.Call)
	next := item{Entry: entry, data: []byte(clip.Middle(r.secrets.String(text), maxEntry))}
	if entry.Type == protocol.EntryAssistant {
		next.mayQuote = protocol.Quote{Of: protocol.QuotedOutput}
	}
	r.add(next)
}

// System records the system prompt.
func (r *Recorder) System(text string) {
	if r == nil {
		return
	}
	text = r.secrets.String(text)
	r.mu.Lock()
	r.system = text
	r.mu.Unlock()
	r.addQuoted(protocol.EntrySystem, protocol.QuotedSystem, text)
}

// Prompt records the text that the result has as its prompt.
func (r *Recorder) Prompt(text string) {
	if r != nil {
		r.addQuoted(protocol.EntryUser, protocol.QuotedPrompt, r.secrets.String(text))
	}
}

func (r *Recorder) addQuoted(kind protocol.EntryType, of protocol.Quoted, text string) {
	if text == "" {
		return
	}
	text = asStored(text)
	next := item{Entry: protocol.Entry{Type: kind}, data: []byte(clip.Middle(text, maxExcerpt)), mayQuote: protocol.Quote{Of: of}}
	if len(text) > maxExcerpt {
		next.Quote = &protocol.Quote{Of: of, Length: len(text)}
	}
	r.add(next)
}

// asStored is a text as it comes back from JSON, and as a model gets it.
func asStored(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

func (r *Recorder) add(next item) {
	if next.Text = ""; !next.Recovered {
		next.At = r.now().UTC().Truncate(time.Millisecond)
	}
	r.mu.Lock()
	r.backlog.add(next)
	r.mu.Unlock()
	r.wake()
}

func (r *Recorder) wake() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}
