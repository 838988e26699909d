package protocol

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"time"
	"unicode/utf8"
)

// Limits on a transcript.
const (
	// MaxTranscript is how much of its start is kept.
	MaxTranscript = 16 << 20
	// TranscriptTail is how much of its end is kept after that.
	TranscriptTail = 256 << 10
	// MaxTranscriptRest is the size of the largest Transcript.Rest.
	MaxTranscriptRest = 1 << 20
	// MaxTranscriptParts is more than an agent sends.
	MaxTranscriptParts = 64
)

// Transcript is all that an attempt said, called and printed. A long one is sent in parts as it grows.
type Transcript struct {
	// Attempt is the one that made it. That is an earlier one if its result was found in a checkpoint.
	Attempt int32 `json:"attempt"`
	// Parts counts those that have been stored. Rest has the entries after them, packed.
	Parts int32  `json:"parts,omitempty"`
	Rest  []byte `json:"rest,omitempty"`
	// System is the system prompt, if an entry quotes it. As plain text, attempts can share it.
	System string `json:"system,omitempty"`

	// The runner sets the others.

	// Draft says that the agent posted no result, so this is only what it had sent by then.
	Draft bool `json:"draft,omitempty"`
	// RestApart says that Rest is stored by itself, and RestDropped that there was no room for it.
	RestApart   bool `json:"restApart,omitempty"`
	RestDropped bool `json:"restDropped,omitempty"`
}

// EntryType says what an Entry is.
type EntryType string

// The types of entry.
const (
	EntrySystem    EntryType = "system"
	EntryUser      EntryType = "user"
	EntryAssistant EntryType = "assistant"
	EntryCall      EntryType = "tool_call"
	EntryResult    EntryType = "tool_result"
	EntryCommand   EntryType = "command"
	EntryStdout    EntryType = "stdout"
	EntryStderr    EntryType = "stderr"
	// EntryNote is a remark of Baton's, and EntryCut stands where something was left out.
	EntryNote EntryType = "note"
	EntryCut  EntryType = "cut"
)

// Entry is one thing in a transcript.
type Entry struct {
	Type EntryType `json:"type"`
	At   time.Time `json:"at,omitzero"`
	// Model is the one that replied.
	Model string `json:"model,omitempty"`
	// Tool and Call, the id of the call, are the same in a call and its result.
	Tool   string `json:"tool,omitempty"`
	Call   string `json:"call,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Contents that are not UTF-8 are in Bytes, since JSON would change them.
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"base64,omitempty"`
	// Omitted is the size of what a cut stands for, if that is known.
	Omitted int64 `json:"omitted,omitempty"`
	// Recovered marks an entry of an earlier attempt, which was read from its checkpoint.
	Recovered bool `json:"recovered,omitempty"`
	// Quote stands for contents that the attempt's record holds anyway. Text is then at most an excerpt.
	Quote *Quote `json:"quote,omitempty"`
}

// Quote is a range of one of a Result's texts.
type Quote struct {
	Of     Quoted `json:"of"`
	Start  int    `json:"start,omitempty"`
	Length int    `json:"length"`
}

// Quoted names a text that entries can quote.
type Quoted string

// The texts that entries can quote.
const (
	QuotedSystem Quoted = "system"
	QuotedPrompt Quoted = "prompt"
	QuotedOutput Quoted = "output"
)

// In looks the range up, which fails if the result lacks it.
func (q Quote) In(result *Result) (text string, found bool) {
	switch {
	case q.Of == QuotedPrompt:
		text = result.Prompt
	case q.Of == QuotedOutput:
		text = result.Output
	case result.Transcript != nil:
		text = result.Transcript.System
	}
	if q.Start < 0 || q.Length < 0 || q.Length > len(text)-q.Start {
		return "", false
	}
	return text[q.Start : q.Start+q.Length], true
}

// With returns the entry with other contents.
func (e Entry) With(contents string) Entry {
	if e.Text, e.Bytes = contents, nil; !utf8.ValidString(contents) {
		e.Text, e.Bytes = "", []byte(contents)
	}
	return e
}

// Contents are the entry's exact bytes.
func (e Entry) Contents() string { return e.Text + string(e.Bytes) }

// PackEntries makes compressed lines of JSON.
func PackEntries(entries []Entry) []byte {
	if len(entries) == 0 {
		return nil
	}
	var packed bytes.Buffer
	deflater, _ := flate.NewWriter(&packed, flate.BestSpeed) // The level is valid.
	encoder := json.NewEncoder(deflater)
	encoder.SetEscapeHTML(false)
	for _, entry := range entries {
		_ = encoder.Encode(entry) // An entry always encodes, and a buffer takes everything.
	}
	_ = deflater.Close()
	return packed.Bytes()
}

// UnpackEntries reads what PackEntries has made. An error is the last thing that it yields.
func UnpackEntries(packed []byte) iter.Seq2[Entry, error] {
	const maxUnpacked = 8 * MaxTranscript // JSON takes six bytes for a control character.
	return func(yield func(Entry, error) bool) {
		if len(packed) == 0 {
			return
		}
		for decoder := json.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), maxUnpacked)); ; {
			var entry Entry
			if err := decoder.Decode(&entry); errors.Is(err, io.EOF) || !yield(entry, err) || err != nil {
				return
			}
		}
	}
}
