package ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// A page is given the start of a transcript, within these bounds. The whole can be downloaded.
const entriesShown, transcriptShown = 2000, 1 << 20

// transcriptView is the start of an attempt's transcript, with each stream's neighbouring entries joined.
type transcriptView struct {
	Entries []protocol.Entry `json:"entries"`
	// Matches counts the lines that a search has found.
	Matches int  `json:"matches,omitempty"`
	Cut     bool `json:"cut,omitempty"`
	size    int
	// joined is the text of the last entry, which may come in many thousand pieces.
	joined strings.Builder
}

func (v *transcriptView) add(entry client.TranscriptEntry) error {
	if entry.Type == client.EntryStart || entry.Type == client.EntryEnd {
		return nil
	}
	if v.Cut = v.Cut || len(v.Entries) == entriesShown || v.size >= transcriptShown; v.Cut {
		return errEnough
	}
	var text string
	text, v.Cut = clip(strings.ToValidUTF8(entry.Contents(), "\ufffd"), transcriptShown-v.size)
	v.size += len(text)
	if last := len(v.Entries) - 1; !isStream(entry.Type) || last < 0 || v.Entries[last].Type != entry.Type {
		v.Entries = append(v.Entries, entry.With(""))
		v.joined.Reset()
	}
	v.joined.WriteString(text)
	v.Entries[len(v.Entries)-1].Text = v.joined.String()
	return nil
}

func isStream(t protocol.EntryType) bool {
	return t == protocol.EntryStdout || t == protocol.EntryStderr
}

func parseAttempt(text string) (int32, error) {
	id, isAttempt := records.AttemptID(v1.Ref(text))
	if !isAttempt || id < 1 {
		return 0, fmt.Errorf("%w: %q is not the number of an attempt", errBadRequest, text)
	}
	return id, nil
}

func readTranscript(r *http.Request, run client.Run, yield func(client.TranscriptEntry) error) error {
	id, err := parseAttempt(r.PathValue("attempt"))
	if err != nil {
		return err
	}
	return client.ReadAttemptTranscript(r.Context(), run, id, yield)
}

// sendTranscript sends the start of a transcript, or with "find" the lines that have that text.
func sendTranscript(w http.ResponseWriter, r *http.Request, run client.Run) (err error) {
	view := transcriptView{Entries: []protocol.Entry{}}
	if sought := r.URL.Query().Get("find"); sought == "" {
		err = readTranscript(r, run, view.add)
	} else {
		found := newSearch(sought, &view)
		if err = readTranscript(r, run, found.add); err == nil {
			err = found.finish()
		}
	}
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return writeJSON(w, view)
}

// sendWholeTranscript streams the lines that the command line prints.
func sendWholeTranscript(w http.ResponseWriter, r *http.Request, run client.Run) error {
	encoder, begun := json.NewEncoder(w), false
	encoder.SetEscapeHTML(false)
	err := readTranscript(r, run, func(entry client.TranscriptEntry) error {
		w.Header().Set("Content-Type", "application/x-ndjson")
		begun = true
		return encoder.Encode(entry)
	})
	if err != nil && begun {
		panic(http.ErrAbortHandler) // A download that is cut short must not look whole.
	}
	return err
}
