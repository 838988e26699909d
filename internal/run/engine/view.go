package engine

import (
	"encoding/json"

	"baton.dev/baton/internal/run/engine/arcturn"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/expr"

	v1 "baton.dev/baton/api/v1alpha1"

	k8sjson "k8s.io/apimachinery/pkg/util/json"
)

// view is what expressions see from one node.
type view struct {
	at   *node
	read records.Reader
}

func (v view) Prev() (string, error) { return v.read.Output(v.at.scope().Prev) }

func (v view) Journal() string { return arcturn.Digest(v.at.program, v.at.outcome) }

func (v view) Step(name string) expr.StepState {
	outcome, _ := v.at.outcome(v.at.step.Qualify(name))
	return stepState{outcome, v.read}
}

func (v view) Iteration() int {
	for at := range v.at.outward() {
		if at.Loop != nil {
			return int(at.Loop.Pass)
		}
	}
	return 0
}

func (v view) Index() int { return int(v.copy().Index) }

func (v view) Item() (any, error) {
	branch := v.copy()
	list, err := v.read(branch.parent.Fan.Items)
	if err != nil {
		return nil, err
	}
	return decode(list.Items[branch.Index])
}

// copy is the nearest forEach copy. The program allows item and index only where there is one.
func (v view) copy() *node {
	at := v.at
	for !at.parent.isForEach() {
		at = at.parent
	}
	return at
}

type stepState struct {
	outcome v1.Outcome
	read    records.Reader
}

func (s stepState) Output() (string, error) { return s.read.Output(s.outcome.Output) }
func (s stepState) Patch() (string, error)  { return s.read.Patch(s.outcome.Output) }
func (s stepState) Succeeded() bool         { return s.outcome.Phase == v1.PhaseSucceeded }
func (s stepState) Failed() bool            { return s.outcome.Phase == v1.PhaseFailed }
func (s stepState) Skipped() bool           { return s.outcome.Phase == v1.PhaseSkipped }
func (s stepState) Visits() int             { return int(s.outcome.Visits) }

func (s stepState) Outputs() (expr.List, error) {
	refs, err := s.read.Outputs(s.outcome.Output)
	return expr.List{Len: len(refs), Read: func(i int) (any, error) { return s.read.Output(refs[i]) }}, err
}

func (s stepState) JSON() (any, error) { return s.value(s.read.JSON(s.outcome.Output)) }

func (s stepState) value(stored records.JSON, err error) (any, error) {
	switch {
	case err != nil:
		return nil, err
	case stored.Text != "":
		return decode(json.RawMessage(stored.Text))
	}
	return expr.List{Len: len(stored.Items), Read: func(i int) (any, error) { return s.value(s.read.PartJSON(stored.Items[i])) }}, nil
}

// decode keeps whole numbers whole, so that item + 1 is valid CEL.
func decode(data json.RawMessage) (value any, err error) {
	err = k8sjson.Unmarshal(data, &value)
	return value, err
}
