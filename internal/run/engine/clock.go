package engine

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

func hasCome(now time.Time, deadline *metav1.MicroTime) bool {
	return deadline != nil && !now.Before(deadline.Time)
}

// isLeftToAgent reports whether a visit is one leaf whose attempt is live, or has just ended it. An
// agent that keeps the deadline itself can still report its patch and what was printed.
func (n *node) isLeftToAgent(decided map[*v1.Frame]result) bool {
	if len(n.Children) == 0 || n.Children[0].Leaf == nil {
		return false
	}
	_, ended := decided[n.Children[0]]
	return ended || n.Children[0].Leaf.Attempt != nil
}

// deadline is the end of a leaf's totalTimeout. It is nil if passes or copies share that.
func (n *node) deadline() *metav1.MicroTime {
	if n.parent.Visit == nil {
		return nil
	}
	return n.parent.Visit.Deadline
}

// timeLimit is the limit that an attempt reaches first, and how much of it is over when that starts.
func (n *node) timeLimit(start time.Time) (limit, elapsed time.Duration) {
	limit = n.step.AttemptTimeout
	if deadline := n.deadline(); deadline != nil && (limit == 0 || deadline.Sub(start) < limit) {
		return n.step.VisitTimeout, n.step.VisitTimeout - deadline.Sub(start)
	}
	return limit, 0
}

// timeout is the cause with which a visit ends when its time is up.
func (n *node) timeout() v1.Cause {
	limit := n.step.VisitTimeout
	return v1.Cause{Reason: v1.ReasonTimeout, Message: fmt.Sprintf("%s timed out after %s", n.title(), limit), Limit: limit}
}

// visitWithTimeout finds the visit around n that has the given timeout, or nil. Of several, the
// outermost began first, and so is the one that runs out.
func (n *node) visitWithTimeout(limit time.Duration) (visit *node) {
	for at := range n.outward() {
		if at.Visit != nil && limit > 0 && at.step.VisitTimeout == limit {
			visit = at
		}
		if at.Visit != nil && at.step.IsFinally {
			break // No timeout around a finally step stops it.
		}
	}
	return visit
}

// runClock pauses a visit's timeout while all inside it waits for a person or a hold.
func runClock(visit *v1.VisitFrame, now time.Time, active bool) {
	switch {
	case active && visit.Left != nil:
		visit.Deadline, visit.Left = new(metav1.NewMicroTime(now.Add(visit.Left.Duration))), nil
	case !active && visit.Deadline != nil:
		visit.Deadline, visit.Left = nil, &metav1.Duration{Duration: visit.Deadline.Sub(now)}
	}
}
