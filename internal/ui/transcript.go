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
	Cut     bool             `json:"cut,omitempty"`
	size    int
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
	isStream := entry.Type == protocol.EntryStdout || entry.Type == protocol.EntryStderr
	if last := len(v.Entries) - 1; isStream && last >= 0 && v.Entries[last].Type == entry.Type {
		v.Entries[last].Text += text
	} else {
		v.Entries = append(v.Entries, entry.With(text))
	}
	return nil
}

func readTranscript(r *http.Request, run client.Run, yield func(client.TranscriptEntry) error) error {
	id, isAttempt := records.AttemptID(v1.Ref(r.PathValue("attempt")))
	if !isAttempt || id < 1 {
		return fmt.Errorf("%w: %q is not the number of an attempt", errBadRequest, r.PathValue("attempt"))
	}
	return client.ReadAttemptTranscript(r.Context(), run, id, yield)
}

func sendTranscript(w http.ResponseWriter, r *http.Request, run client.Run) error {
	view := transcriptView{Entries: []protocol.Entry{}}
	if err := readTranscript(r, run, view.add); err != nil && !errors.Is(err, errEnough) {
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
