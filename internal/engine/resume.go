package engine

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/plan"
	"baton.dev/baton/internal/records"
)

// Inheritance is what a run takes over from the one that it resumes. That run's attempts are
// among the new run's records, under the same ids.
type Inheritance struct {
	Attempts int32
	// Reusable names the record of the attempts whose results can stand.
	Reusable v1.Ref
	Spend    v1.Spend
}

func (t *transition) inherit(from Inheritance) {
	t.state.Attempts, t.state.Inherited, t.state.Reusable = from.Attempts, from.Attempts, from.Reusable
	t.status.Spend = from.Spend
	t.status.Spend.Inherited, t.status.Spend.Granted = from.Spend.Amount, v1.Amount{}
}

// unfinished are the failures that say nothing of a step's own work.
var unfinished = []v1.Reason{v1.ReasonCancelled, v1.ReasonInterrupted, v1.ReasonQuota, v1.ReasonBudgetExceeded}

// Stands reports whether a run that resumes an ended one may use a leaf's last attempt again. A
// failure stands if the run went on past it, since what followed depends on it. redo names a step
// whose attempts do not stand.
func Stands(ended *v1.WorkflowRunStatus, step *plan.Step, attempt *records.Attempt, redo string) bool {
	tolerated := false
	for at := step; at != nil && at.Parent != nil; at = at.Parent {
		if at.Name == redo {
			return false
		}
		// A leaf's own success, in another pass or copy, excuses a failure only in a fan-out.
		tolerated = tolerated || at.Spec.ContinueOnError || (at != step || at.Items != nil) &&
			slices.ContainsFunc(ended.Steps, func(s v1.StepStatus) bool { return s.Name == at.Name && s.Phase == v1.PhaseSucceeded })
	}
	return attempt.Failure == nil || (tolerated && !slices.Contains(unfinished, attempt.Failure.Reason))
}

// reusable finds the inherited attempt that did a leaf's work already. Since a fingerprint covers
// what came before, nothing is found after a step that has run anew.
func (t *transition) reusable(n *node) *records.Attempt {
	if t.state.Reusable == "" {
		return nil
	}
	index, err := t.read(t.state.Reusable)
	if err != nil {
		return nil
	}
	id, found := index.Reusable[t.render(n).Fingerprint]
	if !found {
		return nil
	}
	record, err := t.read(records.AttemptRef(id))
	if err != nil {
		return nil
	}
	return record.Attempt
}

func (t *transition) reuse(n *node, attempt *records.Attempt) *result {
	t.note(n, attempt)
	t.tally(n, func(tally *v1.Tally) {
		tally.Attempts += attempt.Try
		tally.Cost = tally.Cost.Plus(attempt.Usage.Amount)
	})
	if attempt.Failure != nil {
		t.giveUp(n, *attempt.Failure, attempt.Try, attempt.ID)
	} else {
		explain(t.summary(n.step), v1.Cause{Message: "reused"})
		t.accept(n, attempt)
	}
	if ended, decided := t.decided[n.Frame]; decided {
		return &ended
	}
	return nil
}

// converge adds a branch's past to that of others, in a way that does not depend on their order.
// The sum stays exact as a JSON number.
func converge(sum, branch int64) int64 {
	mixed := (uint64(branch) + 1) * 0x9E3779B97F4A7C15
	mixed = (mixed ^ mixed>>31) * 0xBF58476D1CE4E5B9
	return (sum + int64(mixed>>12)) % (1 << 52)
}
