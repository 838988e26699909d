package engine

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// Replay finds the attempts that a successor will use again, or go on from, if it gets every approval.
// It counts on none that a rival may overtake, since nobody knows how long a person will take.
// It runs the program on a status of its own, and starts no attempt.
func (e Engine) Replay(from Inheritance) (sets.Set[int32], error) {
	return e.replay(&v1.WorkflowRunStatus{}, time.Unix(1, 0), Started{Inheritance: &from})
}

func (e Engine) replay(status *v1.WorkflowRunStatus, now time.Time, event Event) (sets.Set[int32], error) {
	e.replayed = sets.New[int32]()
	for ; event != nil; event = e.nextInReplay(status, now) {
		if err := e.Apply(status, now, event); err != nil {
			return nil, err
		}
	}
	return e.replayed, nil
}

// replayAfter is Replay for the rest of a run, should the approval at n end with the given decision. It
// also returns the phase that the run then gets to. A failed read aborts the transition.
func (t *transition) replayAfter(n *node, decision *records.Decision) (sets.Set[int32], v1.Phase) {
	status := t.status.DeepCopy()
	status.State.Hold = nil
	for i := range status.Waits {
		status.Waits[i].Deadline = nil
	}
	reused, err := Engine{Program: t.program, Records: records.NewScratch(t.store.read)}.replay(status, t.now, supposed{n.Wait, decision})
	t.store.err = cmp.Or(t.store.err, err)
	return reused, status.Phase
}

// supposed is the end of an approval in a replay.
type supposed struct {
	wait     int32
	decision *records.Decision
}

func (e supposed) apply(t *transition) error {
	t.decideApproval(t.tree.waiting(e.wait), e.decision)
	return nil
}

func (e Engine) nextInReplay(status *v1.WorkflowRunStatus, now time.Time) Event {
	if wake := e.Desired(status).Wake; !wake.IsZero() && !wake.After(now) {
		return Held{}
	}
	live := tree{e.Program, &status.State}
	for _, wait := range status.Waits {
		if wait.Reason == v1.ReasonApproval && !live.waiting(wait.ID).canBeOvertaken() {
			return Decided{DecisionSpec: v1.DecisionSpec{Wait: wait.ID, Action: v1.ActionApprove, Groups: wait.Approvers}}
		}
	}
	return nil
}
