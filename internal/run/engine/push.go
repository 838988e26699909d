package engine

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// maxRejections is how many rejections the state tells apart. One more is kept under
	// otherRejections, and is never lifted.
	maxRejections           = 32
	otherRejections v1.Path = "another step"
)

// noteDecision keeps a rejection until a person says yes at the same place.
func noteDecision(state *v1.State, at v1.Path, rejected bool) {
	at = at.WithoutPasses()
	state.Rejected = slices.DeleteFunc(state.Rejected, func(path v1.Path) bool { return path == at })
	if len(state.Rejected) >= maxRejections {
		at = otherRejections
	}
	if rejected && !slices.Contains(state.Rejected, at) {
		state.Rejected = append(state.Rejected, at)
	}
}

// refusePush fails a push while a person's rejection holds, or in a run that is going to fail.
// The workspace then has work that must not be published. It is nil for any other step.
func (t tree) refusePush(n *node) *result {
	if n.step.Kind != program.KindPush {
		return nil
	}
	for _, rejected := range t.state.Rejected {
		// A visit is about to ask again, which can lift the rejection of its own approval.
		if n.Visit == nil || rejected != n.Path.WithoutPasses() {
			return failuref(v1.ReasonPushRefused, "%s pushed nothing, since %s was rejected", n.title(), rejected)
		}
	}
	if n.isAfterStop() {
		return failuref(v1.ReasonPushRefused, "%s pushed nothing, since the work before it was stopped", n.title())
	}
	for other := range t.nodes() {
		if cause := other.pendingFailure(); cause != nil {
			return failuref(v1.ReasonPushRefused, "%s pushed nothing after a failure: %s", n.title(), cause.Message)
		}
	}
	return nil
}

// pendingFailure is a failure inside a list, a fan or a visit that goes on, and that nothing will tolerate.
func (n *node) pendingFailure() (cause *v1.Cause) {
	switch {
	case n.List != nil:
		cause = n.List.Failure
	case n.Fan != nil:
		cause = n.Fan.Failure
	case n.isInFinally() && n.Visit.Finally.Phase == v1.PhaseFailed:
		cause = &n.Visit.Finally.Cause
	}
	if cause != nil && !cause.Fatal && n.toleratesFailure() {
		return nil
	}
	return cause
}

// toleratesFailure reports whether the run may succeed although n fails.
func (n *node) toleratesFailure() bool {
	for at := range n.outward() {
		if at.step.ContinueOnError || at.Fan != nil && at.rules().MinSuccess != nil {
			return true
		}
	}
	return false
}
