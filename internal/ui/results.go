package ui

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// longestShown is how many bytes of a text a page is given. The whole can be downloaded.
const longestShown = 128 << 10

// result is what one record has to show. An output that no attempt gave has only Output.
type result struct {
	Output   excerpt             `json:"output"`
	HTML     string              `json:"html,omitempty"`
	Prompt   excerpt             `json:"prompt"`
	Activity []protocol.Activity `json:"activity,omitempty"`
	Failure  *v1.Cause           `json:"failure,omitempty"`
	Model    string              `json:"model,omitempty"`
	Usage    v1.Usage            `json:"usage"`
}

// excerpt is the start of a text.
type excerpt struct {
	Text string `json:"text"`
	Cut  bool   `json:"cut,omitempty"`
}

func sendResult(w http.ResponseWriter, r *http.Request, run client.Run) error {
	read, ref, err := recordOf(r, run)
	if err != nil {
		return err
	}
	record, err := read(ref)
	if err != nil {
		return err
	}
	var shown result
	for part, into := range map[string]*excerpt{"output": &shown.Output, "prompt": &shown.Prompt} {
		var start prefix
		if err := writePart(&start, read, ref, part); err != nil && !errors.Is(err, errEnough) {
			return err
		}
		into.Text, into.Cut = clip(start.text.String(), longestShown)
	}
	shown.HTML = renderMarkdown(shown.Output.Text)
	if a := record.Attempt; a != nil {
		shown.Activity, shown.Failure, shown.Model, shown.Usage = a.Activity, a.Failure, a.Model, a.Usage
		if a.Fallback != nil {
			shown.Model += ", then " + a.Fallback.Model
		}
	}
	return writeJSON(w, shown)
}

// sendWhole streams a part of any size.
func sendWhole(w http.ResponseWriter, r *http.Request, run client.Run) error {
	read, ref, err := recordOf(r, run)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	err = writePart(w, read, ref, r.PathValue("part"))
	if err != nil && !errors.Is(err, errBadRequest) {
		panic(http.ErrAbortHandler) // A download that is cut short must not look whole.
	}
	return err
}

// checkRef checks the name of a record, which becomes that of a file.
func checkRef(ref string) error {
	if strings.Trim(ref, "0123456789abcdefv") != "" {
		return fmt.Errorf("%w: %q is not the name of a record", errBadRequest, ref)
	}
	return nil
}

// recordOf gives a reader that fetches the request's record only once.
func recordOf(r *http.Request, run client.Run) (records.Reader, v1.Ref, error) {
	ref := v1.Ref(r.PathValue("ref"))
	if err := checkRef(string(ref)); err != nil {
		return nil, "", err
	}
	read := client.ReaderOf(r.Context(), run)
	record, err := read(ref)
	return func(wanted v1.Ref) (*records.Record, error) {
		if wanted == ref {
			return record, nil
		}
		return read(wanted)
	}, ref, err
}

func writePart(w io.Writer, read records.Reader, ref v1.Ref, part string) error {
	switch part {
	case "output":
		return read.WriteOutput(w, ref)
	case "prompt":
		record, err := read(ref)
		if err == nil && record.Attempt != nil {
			_, err = io.WriteString(w, record.Attempt.Prompt)
		}
		return err
	}
	return fmt.Errorf("%w: a result has no part %q", errBadRequest, part)
}

var errEnough = errors.New("enough has been read")

// prefix stops its writer once it has more than is shown.
type prefix struct{ text strings.Builder }

func (p *prefix) Write(data []byte) (int, error) {
	n, _ := p.text.Write(data[:min(len(data), longestShown+1-p.text.Len())])
	if p.text.Len() > longestShown {
		return n, errEnough
	}
	return n, nil
}

func clip(text string, length int) (start string, cut bool) {
	if len(text) <= length {
		return text, false
	}
	return strings.ToValidUTF8(text[:length], ""), true
}
