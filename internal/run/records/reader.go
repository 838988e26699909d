package records

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// Reader fetches a record, which the caller must not change. Its methods follow the references
// between records.
type Reader func(v1.Ref) (*Record, error)

// ErrTooLarge is returned for joined outputs that are together larger than one output may be.
var ErrTooLarge = fmt.Errorf("the joined outputs are larger than the limit of %d MiB", protocol.MaxOutput>>20)

// fetch reads the empty Ref as an empty text.
func (r Reader) fetch(ref v1.Ref) (*Record, error) {
	if ref == "" {
		return &Record{Text: &Text{}}, nil
	}
	return r(ref)
}

// Output is the text of an output, within the size limit.
func (r Reader) Output(ref v1.Ref) (string, error) {
	record, err := r.fetch(ref)
	switch {
	case err != nil:
		return "", err
	case record.Attempt != nil:
		return record.Attempt.Output, nil
	case record.Text != nil:
		return record.Text.Value, nil
	}
	return collect(protocol.MaxOutput, func(w io.Writer) error { return r.write(w, ref, protocol.MaxOutput) })
}

// WriteOutput streams an output of any size.
func (r Reader) WriteOutput(w io.Writer, ref v1.Ref) error { return r.write(w, ref, math.MaxInt) }

// write holds one part of a join in memory at a time, of at most limit bytes.
func (r Reader) write(w io.Writer, ref v1.Ref, limit int) error {
	record, err := r.fetch(ref)
	switch {
	case err != nil:
		return err
	case record.Attempt != nil:
		_, err = io.WriteString(w, record.Attempt.Output)
		return err
	case record.Text != nil:
		_, err = io.WriteString(w, record.Text.Value)
		return err
	case record.Join == nil:
		return fmt.Errorf("record %s is not an output", ref)
	}
	parts, err := r.Parts(record.Join)
	if err != nil {
		return err
	}
	joiner := Joiner{To: w, Style: record.Join.Style}
	for i, part := range parts {
		text, err := collect(limit, func(w io.Writer) error { return r.write(w, part, limit) })
		if err != nil {
			return err
		}
		if err := joiner.Add(record.Join.heading(i), text); err != nil {
			return err
		}
	}
	return nil
}

// Outputs names the parts of a join, or else the one output.
func (r Reader) Outputs(ref v1.Ref) ([]v1.Ref, error) {
	source, err := r.source(ref)
	if err != nil || source.Join == nil {
		return []v1.Ref{ref}, err
	}
	return r.Parts(source.Join)
}

// JSON is the text of a value, or for a list of any size the names of its items, which PartJSON reads.
type JSON struct {
	Text  string
	Items []v1.Ref
}

var null = JSON{Text: "null"}

// JSON is the value that fitted a step's schema, or else its output, or a list of those for a
// join. It is null where there is no output, and for a person's answer that is not JSON.
func (r Reader) JSON(ref v1.Ref) (JSON, error) {
	source, err := r.source(ref)
	switch {
	case err != nil:
		return JSON{}, err
	case source.Attempt != nil && source.Attempt.JSON != nil:
		return JSON{Text: string(source.Attempt.JSON)}, nil
	case source.Join != nil && source.Join.Race:
		if len(source.Join.Parts) == 0 {
			return null, nil
		}
		return r.PartJSON(source.Join.Parts[0].Output)
	case source.Join != nil:
		items, err := r.Parts(source.Join)
		return JSON{Items: items}, err
	}
	output, err := r.Output(ref)
	switch {
	case err != nil:
		return JSON{}, err
	case json.Valid([]byte(output)):
		return JSON{Text: output}, nil
	case strings.TrimSpace(output) == "" || source.Attempt == nil || source.Attempt.Output != output:
		return null, nil
	}
	return JSON{}, errNotJSON
}

var errNotJSON = errors.New("the output is not JSON")

// PartJSON is JSON for a part of a join, which is null if it is not JSON.
func (r Reader) PartJSON(ref v1.Ref) (JSON, error) {
	value, err := r.JSON(ref)
	if errors.Is(err, errNotJSON) {
		return null, nil
	}
	return value, err
}

// Conversation collects the deltas that end with the given attempt, oldest first.
func (r Reader) Conversation(ref v1.Ref) ([]protocol.Delta, error) {
	var earlier, deltas []protocol.Delta
	for ref != "" {
		record, err := r(ref)
		if err != nil {
			return nil, err
		}
		if record.Conversation != nil {
			earlier = record.Conversation
			break
		}
		if record.Attempt == nil || record.Attempt.Conversation == nil {
			return nil, corrupt(ref, "it holds no conversation")
		}
		deltas = append(deltas, *record.Attempt.Conversation)
		if record.Attempt.Conversation.Complete {
			break
		}
		ref = record.Attempt.History
	}
	slices.Reverse(deltas)
	return slices.Concat(earlier, deltas), nil
}

// Count is the provider's latest count of the conversation that ends with the given attempt, or nil.
func (r Reader) Count(ref v1.Ref) (*v1.InputCount, error) {
	for ref != "" {
		record, err := r(ref)
		if err != nil || record.Attempt == nil {
			return nil, err
		}
		if a := record.Attempt; a.Count != nil || a.Conversation == nil || a.Conversation.Complete {
			return a.Count, nil
		}
		ref = record.Attempt.History
	}
	return nil, nil //nolint:nilnil // No count is no error.
}

// Attempts lists the attempts that some names lead to, through Refs.
func (r Reader) Attempts(refs []v1.Ref) (ids []int32, err error) {
	for pending := slices.Clone(refs); len(pending) > 0; pending = pending[1:] {
		if id, isAttempt := AttemptID(pending[0]); isAttempt {
			ids = append(ids, id)
			continue
		}
		record, err := r(pending[0])
		if err != nil {
			return nil, err
		}
		pending = append(pending, record.Refs...)
	}
	return ids, nil
}

// Origin is the attempt that an output came from, or nil.
func (r Reader) Origin(ref v1.Ref) (*Attempt, error) {
	source, err := r.source(ref)
	if err != nil {
		return nil, err
	}
	return source.Attempt, nil
}

// source looks through texts that replaced another output.
func (r Reader) source(ref v1.Ref) (*Record, error) {
	record, err := r.fetch(ref)
	if err == nil && record.Text != nil && record.Text.From != "" {
		return r.source(record.Text.From)
	}
	return record, err
}

// collect returns what is written, or ErrTooLarge as soon as that is more than limit bytes.
func collect(limit int, write func(io.Writer) error) (string, error) {
	text := boundedText{limit: limit}
	if err := write(&text); err != nil {
		return "", err
	}
	return text.builder.String(), nil
}

type boundedText struct {
	builder strings.Builder
	limit   int
}

func (b *boundedText) Write(p []byte) (int, error) {
	if b.builder.Len()+len(p) > b.limit {
		return 0, ErrTooLarge
	}
	return b.builder.Write(p)
}
