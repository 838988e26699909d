package engine

import (
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// A visit whose work has ended keeps its result in a FinallyFrame, and has its finally steps as
// children, one after another. A stop does not reach them, but it keeps them from waiting without end.

// isInFinally reports whether n is a visit that has reached its finally steps.
func (n *node) isInFinally() bool { return n.Visit != nil && n.Visit.Finally != nil }

// owesFinally reports whether n is a visit whose work has begun, and whose finally steps have not.
func (t tree) owesFinally(n *node) bool {
	if n.Visit == nil || len(n.step.Finally) == 0 || n.Visit.Since == nil || n.isInFinally() || t.state.Discarded {
		return false
	}
	// A run that never got its turn has nothing to clean up.
	hold := t.state.Hold
	return t.state.Root.Stop == nil || hold == nil || hold.Reason != v1.ReasonQueued || t.state.Attempts > t.state.Inherited
}

// beginFinally takes the result of a visit's work.
func (t *transition) beginFinally(n *node, work result) *result {
	work = t.concludeVisit(n, work)
	if work.phase == v1.PhaseSucceeded {
		n.Failures = nil // A failure of what follows is no reason to repeat those that the work got past.
	}
	t.recordFanOutEnd(n, work)
	n.bind(work)
	visit := n.Visit
	n.Children, visit.Deadline, visit.Left = nil, nil, nil
	visit.Finally = &v1.FinallyFrame{Phase: work.phase, Cause: work.cause, Latest: work.latest, Copies: work.copies, Prev: n.scope().Prev}
	// Each run that does not succeed reports so itself.
	visit.FinallyAnew = visit.FinallyAnew || (n.parent == nil && work.phase != v1.PhaseSucceeded)
	return t.advanceFinally(n)
}

// advanceFinally visits every finally step, whatever became of those before it.
func (t *transition) advanceFinally(n *node) *result {
	finally := n.Visit.Finally
	for ; finally.At < count(n.step.Finally); finally.At++ {
		if len(n.Children) == 0 {
			n.Children = []*v1.Frame{visitFrame(n.Path, n.step.Finally[finally.At])}
		}
		member := n.only()
		ended := t.advance(member)
		if ended == nil {
			return nil
		}
		n.Children = nil
		outweighs := finally.Phase == v1.PhaseSucceeded || (ended.cause.Fatal && !finally.Cause.Fatal && n.parent != nil)
		if ended.blocks(member) && outweighs {
			finally.Phase, finally.Cause, finally.Ran, finally.Copies = v1.PhaseFailed, ended.cause, true, nil
			n.update(func(outcome *v1.Outcome) { outcome.Phase = v1.PhaseFailed })
		}
	}
	n.scope().Prev = finally.Prev
	// The run itself ends as its finally steps were told, even if it has been cancelled since.
	if n.Stop != nil && n.Stop.Reason == v1.ReasonCancelled && n.parent != nil && !finally.Cause.Fatal {
		return stopped(*n.Stop)
	}
	return &result{phase: finally.Phase, cause: finally.Cause, latest: finally.Latest, copies: finally.Copies}
}

// ending is run.phase and run.message: those of the innermost visit whose finally steps hold n.
func (n *node) ending() (phase, message string) {
	for at := range n.parent.outward() {
		if at.isInFinally() {
			return string(at.Visit.Finally.Phase), at.Visit.Finally.Cause.Message
		}
	}
	return "", ""
}

// isAfterStop reports whether n is in the finally of work that has been stopped.
func (n *node) isAfterStop() bool {
	for at := range n.parent.outward() {
		if at.Stop != nil {
			return n.Stop == nil
		}
	}
	return false
}

// holdOn is the hold that keeps a leaf from starting, or nil. An exhausted quota does not hold back a
// finally step that spends nothing.
func (t tree) holdOn(n *node) *v1.Cause {
	hold := t.state.Hold
	if hold != nil && hold.Reason == v1.ReasonQuota && n.step.Kind != program.KindPrompt && n.step.InFinally() {
		return nil
	}
	return hold
}

// refuseToWait fails a finally step that would keep stopped work from ending, since no timeout counts a
// wait for a person or a hold. A suspension ends with a cancellation, and a queue moves by itself.
func (t tree) refuseToWait(n *node) *result {
	if n.Wait != 0 && n.isAfterStop() {
		return failuref(v1.ReasonCancelled, "%s needs a person, and nobody is asked once the work has been stopped", n.title())
	}
	if n.Leaf == nil || n.Leaf.Attempt != nil || t.state.Root.Stop == nil {
		return nil
	}
	if hold := t.holdOn(n); hold != nil && !slices.Contains([]v1.Reason{v1.ReasonSuspended, v1.ReasonQueued}, hold.Reason) {
		return failuref(hold.Reason, "%s could not start: %s", n.title(), hold.Message)
	}
	return nil
}

// noteNewWork has the finally steps that follow a leaf run anew, since its attempt is not a predecessor's.
func (n *node) noteNewWork() {
	for at := range n.outward() {
		if at.Visit != nil && len(at.step.Finally) > 0 && !at.isInFinally() && !program.IsInternal(n.step.Name) {
			at.Visit.FinallyAnew = true
		}
	}
}

func (n *node) followsNewWork() bool {
	for at := range n.outward() {
		if at.isInFinally() && at.Visit.FinallyAnew {
			return true
		}
	}
	return false
}

// noteOutlasted records a timeout that ran out around a finally step. It may have stopped no attempt, and
// a successor would then not know where to let it run out.
func (t *transition) noteOutlasted(n *node, attempt *records.Attempt) {
	var limit time.Duration
	for at := range n.outward() {
		if at.Stop != nil && at.Stop.Reason == v1.ReasonTimeout && !at.isInFinally() {
			limit = at.Stop.Limit
		}
	}
	if limit > 0 && n.Stop == nil {
		outlasted := &records.Stop{Attempt: records.AttemptRef(attempt.ID), At: t.now, Limit: limit, Outlasted: true, Earlier: t.state.Stops}
		t.state.Stops = t.store.add(&records.Record{Stop: outlasted})
	}
}

// timeOutAgain lets the timeout run out that a finally step outlasted in an earlier run, if the run can get past it.
func (n *node) timeOutAgain(limit time.Duration) {
	outside := false
	for at := range n.outward() {
		outside = outside || at.isInFinally()
		if outside && at.Visit != nil && !at.isInFinally() && at.step.VisitTimeout == limit && at.toleratesFailure() {
			stop(at.Frame, at.timeout())
		}
	}
}

// lookAheadToFinally is lookAhead for a visit of a group with finally steps.
func (t tree) lookAheadToFinally(n *node, h Horizon) forecast {
	rest := n.step.Finally
	if n.isInFinally() {
		rest = rest[n.Visit.Finally.At+1:]
	}
	return t.lookAhead(n.only(), h).then(h, func(h Horizon) forecast { return h.inOrder(rest) })
}

// lookAheadInStopped counts the finally steps that are all that a stopped frame has left to do.
func (t tree) lookAheadInStopped(n *node, h Horizon) (all forecast) {
	for _, frame := range n.Children {
		all = all.and(t.lookAhead(n.child(frame), h))
	}
	if t.owesFinally(n) {
		all = all.or(h.inOrder(n.step.Finally).ends())
	}
	return all
}
