package engine

import (
	"cmp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// stop marks a frame to be unwound. The first cause is kept.
func stop(frame *v1.Frame, cause v1.Cause) {
	if frame.Stop == nil {
		frame.Stop = &cause
	}
}

// unwind ends a stopped frame as soon as every attempt inside it has a record.
func (t *transition) unwind(n *node) *result {
	if n.Leaf != nil {
		return t.unwindLeaf(n)
	}
	var fatal *v1.Cause
	if n.Fan != nil && n.Fan.Failure != nil && n.Fan.Failure.Fatal {
		fatal = n.Fan.Failure
	}
	live := n.Children[:0]
	for _, frame := range n.Children {
		stop(frame, v1.Cause{Reason: v1.ReasonCancelled, Message: n.Stop.Message, Limit: n.Stop.Limit})
		ended := t.advance(n.child(frame))
		if ended == nil {
			live = append(live, frame)
			continue
		}
		n.learnFrom(frame)
		if fatal == nil && ended.cause.Fatal {
			fatal = &ended.cause
		}
	}
	if n.Fan != nil {
		t.branches -= max(len(n.Children), 1) - max(len(live), 1)
		n.Fan.Failure = cmp.Or(fatal, n.Fan.Failure)
	}
	n.Children = live
	switch {
	case len(live) > 0:
		return nil
	case fatal != nil && n.parent != nil:
		// The run may go on after this stop, and must not after such a failure.
		return failure(*fatal)
	}
	return stopped(*n.Stop)
}

// unwindLeaf leaves a leaf with a live attempt to endAttempt.
func (t *transition) unwindLeaf(n *node) *result {
	if n.Leaf.Attempt != nil {
		return nil
	}
	if n.Leaf.Ended == 0 && len(n.Failures) == 0 {
		t.inheritTally(n)
	}
	if len(n.Failures) > 0 {
		// Without this record, a successor would take the last failure for the end of the leaf.
		between := &records.Stop{Attempt: n.Failures[0], At: t.now, Limit: n.Stop.Limit, Earlier: t.state.Stops}
		t.state.Stops = t.store.add(&records.Record{Stop: between})
	}
	return stopped(*n.Stop)
}

// stopped is the result of a frame that has been unwound.
func stopped(cause v1.Cause) *result {
	if cause.Reason == v1.ReasonCancelled {
		return &result{phase: v1.PhaseCancelled, cause: cause}
	}
	return failure(cause)
}
