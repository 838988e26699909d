package engine

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// enforceTimeout stops a visit whose time is up.
func (t *transition) enforceTimeout(n *node) {
	if n.Visit != nil && n.Visit.Deadline != nil && !t.now.Before(n.Visit.Deadline.Time) {
		stop(n.Frame, v1.Cause{Reason: v1.ReasonTimeout, Message: n.timeoutMessage()})
	}
}

func (n *node) timeoutMessage() string {
	return fmt.Sprintf("%s timed out after %s", n.title(), n.step.VisitTimeout)
}

// runClock pauses a visit's timeout while all inside it waits for a person or a hold.
func (t *transition) runClock(visit *v1.VisitFrame, active bool) {
	switch {
	case active && visit.Left != nil:
		visit.Deadline, visit.Left = new(metav1.NewMicroTime(t.now.Add(visit.Left.Duration))), nil
	case !active && visit.Deadline != nil:
		visit.Deadline, visit.Left = nil, &metav1.Duration{Duration: visit.Deadline.Sub(t.now)}
	}
}
