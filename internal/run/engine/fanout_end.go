package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// recordFanOutEnd keeps the outcome of an outermost fan-out, which a later visit would replace in
// status.Steps before a follower has seen it. A run that is being stopped has no later visit.
func (t *transition) recordFanOutEnd(n *node, ended result) {
	previous := t.state.FanOutEnd
	if previous.LastAttempt == t.state.Attempts || t.state.Root.Stop != nil || !n.isOutermostFanOut() {
		return
	}
	t.state.FanOutEnd = v1.FanOutEnd{LastAttempt: t.state.Attempts, Succeeded: ended.phase == v1.PhaseSucceeded}
	if previous.LastAttempt > 0 {
		t.state.FanOutEnd.Earlier = t.store.add(&records.Record{FanOutEnd: &previous})
	}
}

// isOutermostFanOut reports whether n is the visit of a step that fans out, or one pass of a
// parallel group, with no fan around it.
func (n *node) isOutermostFanOut() bool {
	isVisit := n.Visit != nil && !n.isInFinally() && (n.step.ForEach != nil || n.step.Parallel != nil)
	isPass := n.Fan != nil && n.parent.Loop != nil
	if !isVisit && !isPass {
		return false
	}
	for around := range n.parent.outward() {
		if around.Fan != nil {
			return false
		}
	}
	return true
}
