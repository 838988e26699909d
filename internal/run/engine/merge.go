package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// Merging lets an attempt apply its patch, unless it has been stopped, or its result is going to fail
// the step, which is a *Refusal. Since a merge cannot be undone, the attempt's branch takes a place
// among the successes that each stopEarly around it waits for.
type Merging struct {
	Attempt int32
	// Result is what the attempt is going to report. An agent of an earlier version sends none.
	Result *protocol.Result
}

func (e Merging) apply(t *transition) error {
	n := t.tree.runningLeaf(e.Attempt)
	if n == nil || n.Stop != nil {
		return ErrNoSuchWork
	}
	if e.Result != nil {
		cause := testBeforeMerge(t.view(n), records.Attempt{ID: e.Attempt, Result: Judge(n.task(), *e.Result)})
		if t.store.err != nil {
			return t.store.err
		} else if cause != nil {
			return &Refusal{cause.Message}
		}
	}
	n.Leaf.Merging = true
	for at := range n.outward() {
		if fan := at.parent; at.Stop == nil && fan != nil && fan.stopsAtSuccesses() {
			at.Placed = true
		}
	}
	return nil
}

// testBeforeMerge returns the failure that a step's output and failWhen would make of a leaf's attempt
// once it had merged, or nil. It changes nothing. What they make of a question depends on the answer.
func testBeforeMerge(v view, attempt records.Attempt) *v1.Cause {
	step := v.at.step
	if _, asks := protocol.Signal(attempt.Output, step.Signals.Ask); asks || !step.IsTestedBeforeMerge() {
		return nil
	}
	attempt.Withheld = false
	scratch := records.NewScratch(v.read)
	scratch.AddAttempt(&attempt)
	store, trial := &store{records: scratch}, *v.at
	trial.Frame = new(*trial.Frame)
	trial.Scope = &v1.Scope{}
	if ended := conclude(view{&trial, store.read}, store, *success(trial.outputOf(store, &attempt))); ended.phase == v1.PhaseFailed {
		return &ended.cause
	}
	return nil
}

// wouldMergeAlike is false of an inherited attempt whose patch was applied and now would not be, or
// the other way round. A merge without a snapshot cannot be taken out, and so stands.
func wouldMergeAlike(v view, attempt *records.Attempt) bool {
	merged := attempt.Failure == nil && attempt.Change != nil && attempt.Change.Missing == ""
	return !merged && !attempt.Withheld || attempt.Withheld == (testBeforeMerge(v, *attempt) != nil)
}
