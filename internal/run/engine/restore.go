package engine

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// A successor begins with the changes of all that it would use again if it got every approval, without
// a comment. Where an approval ends otherwise, some of that work is not going to be used. Its changes
// are then taken out before the decision takes effect, which waits in the visit meanwhile.

// endApproval ends the wait of a visit with a decision, or with nil for a timeout. It returns a failure
// if the visit ends with that.
func (t *transition) endApproval(n *node, decision *records.Decision) *result {
	restore := t.giveUp(t.missedAfter(n, decision))
	n.Wait = 0
	if !restore {
		return t.followDecision(n, decision)
	}
	if decision != nil {
		n.Visit.Decision = t.store.add(&records.Record{Decision: decision})
	}
	t.state.Files.Changes++ // No earlier review shows the files any more.
	n.prepareWith(program.RestoreStep)
	return nil
}

// afterRestore lets the decision take effect that a visit has held back. A failed read aborts the transition.
func (t *transition) afterRestore(n *node) *result {
	ref := n.Visit.Decision
	if n.Visit.Decision = ""; ref == "" {
		return t.followDecision(n, nil)
	}
	record, err := t.store.read(ref)
	if err != nil {
		return nil
	}
	if record.Decision.Approved && n.step.Kind == program.KindPush && t.replayed == nil {
		t.beginReview(n) // The files that were approved are gone.
		return nil
	}
	return t.followDecision(n, record.Decision)
}

// missedAfter lists the inherited attempts that a plain approval at n would lead to, and the decision
// does not. A run that fails at once misses none, so that the next resume still has them.
func (t *transition) missedAfter(n *node, decision *records.Decision) sets.Set[int32] {
	unread := decision != nil && decision.Approved && !n.step.Observed
	if !t.state.Files.Restore || t.replayed != nil || unread {
		return nil
	}
	assumed, _ := t.replayAfter(n, &records.Decision{Approved: true})
	if len(assumed) == 0 {
		return nil
	}
	actual, phase := t.replayAfter(n, decision)
	if phase == v1.PhaseFailed {
		return nil
	}
	return assumed.Difference(actual)
}

// giveUp has the run do without some inherited attempts, and reports whether there are changes to take
// out for that. A failed read aborts the transition.
func (t *transition) giveUp(missed sets.Set[int32]) (restore bool) {
	if len(missed) == 0 {
		return false
	}
	earlier, err := t.store.read(t.state.Reusable)
	if err != nil {
		return false
	}
	index := *earlier.Reusable
	index.Attempts, index.Unfinished = maps.Clone(index.Attempts), maps.Clone(index.Unfinished)
	undone := sets.New(index.Undone...)
	for id := range missed {
		for ref := records.AttemptRef(id); ref != ""; {
			record, err := t.store.read(ref)
			if err != nil {
				return false
			}
			attempt := record.Attempt
			undone.Insert(attempt.ID)
			if MayHaveChanged(t.program.Step(attempt.Step), attempt) {
				delete(index.Attempts, attempt.Fingerprint)
				delete(index.Unfinished, attempt.Fingerprint)
				restore = true
			}
			ref = attempt.EarlierTry
		}
	}
	if restore {
		index.Undone = sets.List(undone)
		t.state.Reusable = t.store.add(&records.Record{Reusable: &index})
	}
	return restore
}

func (n *node) isRestoring() bool {
	return n.isPreparing() && n.Children[0].Path.Step() == program.RestoreStep
}

// restoreAlone keeps all other tasks from starting while there is a restore, and has that wait for those
// which run, since changes are taken out only of an idle workspace.
func (d *Desired) restoreAlone() {
	isRestore := func(task Task) bool { return task.Step.Kind == program.KindRestore }
	switch i := slices.IndexFunc(d.Ready, isRestore); {
	case i >= 0 && len(d.Running) == 0:
		d.Ready = d.Ready[i : i+1]
	case i >= 0 || slices.ContainsFunc(d.Running, isRestore):
		d.Ready = nil
	}
}
