// Package events writes a run as lines of JSON, in the form that octomind's workflow command does.
package events

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

type assistant struct {
	Type      string `json:"type"`
	Content   string `json:"content"`
	SessionID string `json:"session_id"`
	Step      string `json:"step"`
}

// toolError is Baton's own event: octomind's workflows report no tool call.
type toolError struct {
	Type   string  `json:"type"`
	Step   string  `json:"step"`
	Path   v1.Path `json:"path"`
	Item   string  `json:"item,omitempty"`
	Tool   string  `json:"tool"`
	Detail string  `json:"detail"`
	Error  string  `json:"error"`
}

func toolErrors(step *program.Step, attempt *records.Attempt) (failed []toolError) {
	for _, line := range attempt.Activity {
		if line.Error != "" {
			failed = append(failed, toolError{"tool_error", step.DisplayName(), attempt.Path, attempt.Item, line.Tool, line.Detail, line.Error})
		}
	}
	return failed
}

type cost struct {
	Type             string      `json:"type"`
	SessionTokens    int64       `json:"session_tokens"`
	SessionCost      json.Number `json:"session_cost"`
	InputTokens      int64       `json:"input_tokens"`
	OutputTokens     int64       `json:"output_tokens"`
	CacheReadTokens  int64       `json:"cache_read_tokens"`
	CacheWriteTokens int64       `json:"cache_write_tokens"`
	ReasoningTokens  int64       `json:"reasoning_tokens"`
	SessionID        string      `json:"session_id"`
}

// Writer is a follow.FanOutObserver that writes an assistant event for each leaf that succeeds, and a
// cost event when the run does. What runs at once is held back until all of it has ended and
// passed, and is then written in the order of the file, so the events never depend on timing.
type Writer struct {
	follow.NopObserver
	// To may be changed between events.
	To io.Writer

	program *program.Program
	held    *fanOut
	// toolErrors wait for their fan-out to end, and are written even if it fails.
	toolErrors []toolError
	done       bool
	err        error
}

// Err is the first error in writing.
func (w *Writer) Err() error { return w.err }

// Loaded keeps the program.
func (w *Writer) Loaded(_ *v1.WorkflowRun, p *program.Program) { w.program = p }

// Ended writes a leaf's event, or holds it back.
func (w *Writer) Ended(attempt *records.Attempt) {
	step := w.program.Step(attempt.Step)
	w.toolErrors = append(w.toolErrors, toolErrors(step, attempt)...)
	if around := step.FanOutAround(); around != nil {
		if w.held == nil {
			w.held = newFanOut(around)
		}
		w.held.add(attempt)
		return
	}
	w.writeToolErrors()
	if attempt.Failure == nil && step.Kind != program.KindClone {
		w.write(assistant{Type: "assistant", Content: attempt.Output, Step: step.DisplayName()})
	}
}

// FanOutEnded writes the events that were held back, or drops them.
func (w *Writer) FanOutEnded(succeeded bool) {
	w.writeToolErrors()
	if w.held != nil && succeeded {
		for leaf, output := range w.held.outputs() {
			w.write(assistant{Type: "assistant", Content: output, Step: leaf})
		}
	}
	w.held = nil
}

func (w *Writer) writeToolErrors() {
	slices.SortStableFunc(w.toolErrors, func(a, b toolError) int { return cmp.Compare(a.Path, b.Path) })
	for _, event := range w.toolErrors {
		w.write(event)
	}
	w.toolErrors = nil
}

// Changed writes the cost of a run that has succeeded.
func (w *Writer) Changed(run *v1.WorkflowRun) {
	if run.Status.Phase == v1.PhaseSucceeded && !w.done {
		w.done = true
		w.write(costOf(run.Status.Spend.Usage))
	}
}

func costOf(usage v1.Usage) cost {
	dollars := strconv.FormatFloat(usage.USD.Dollars(), 'f', -1, 64)
	if !strings.Contains(dollars, ".") {
		dollars += ".0"
	}
	return cost{
		Type: "cost", SessionTokens: usage.Tokens, SessionCost: json.Number(dollars),
		InputTokens: usage.InputTokens, OutputTokens: usage.OutputTokens,
		CacheReadTokens: usage.CacheReadTokens, CacheWriteTokens: usage.CacheWriteTokens,
		ReasoningTokens: usage.ReasoningTokens,
	}
}

func (w *Writer) write(event any) {
	if w.err == nil {
		encoder := json.NewEncoder(w.To)
		encoder.SetEscapeHTML(false)
		w.err = encoder.Encode(event)
	}
}
