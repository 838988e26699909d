package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// prepareWith has a visit run an internal step before its approval and its work.
func (n *node) prepareWith(step string) {
	n.Children = []*v1.Frame{{Path: n.Path.Member(step), Leaf: &v1.LeafFrame{}}}
}

// isPreparing reports whether n is a visit whose internal step has not ended.
func (n *node) isPreparing() bool {
	return n.Visit != nil && n.Visit.Since == nil && len(n.Children) > 0
}

// advancePreparation returns a failure if the visit cannot go on.
func (t *transition) advancePreparation(n *node) *result {
	ended, restoring := success(""), n.isRestoring()
	if t.replayed == nil { // A replay waits for no internal step.
		ended = t.advance(n.only())
	}
	if ended == nil {
		return nil
	}
	n.Children = nil
	switch {
	case ended.phase != v1.PhaseSucceeded:
		// No step may work on files that could not be put back.
		ended.cause.Fatal = ended.cause.Fatal || restoring
		return failure(ended.cause)
	case n.step.Approval == nil:
	case restoring:
		return t.afterRestore(n)
	default:
		n.Visit.Review.Record = ended.latest.Output
	}
	return t.askOrStart(n)
}

func (t *transition) beginReview(n *node) {
	n.Visit.Review.Changes = t.state.Files.Changes
	n.prepareWith(program.ReviewStep)
}

// isUnreviewedLocalPush is true of a wait that an earlier version opened. Such a push would publish
// whatever its user's checkout holds by now, so they are shown that, and asked again.
func (t *transition) isUnreviewedLocalPush(n *node) bool {
	return n.step.Kind == program.KindPush && n.Visit.Review.Record == "" && !t.program.Cluster && t.replayed == nil
}
