package engine

import (
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// inherited is an attempt of an earlier run that did a leaf's work.
type inherited struct {
	*records.Attempt
	// answer is what a person said to its question, if it asked one.
	answer v1.Ref
	// stop is set if the leaf was stopped from outside, during the attempt or after it.
	stop *records.Stop
	// outlasted is the timeout that ran out around the leaf without stopping it, or zero.
	outlasted time.Duration
}

// findInherited looks a leaf up in the record of reusable attempts. Since a fingerprint covers what
// came before, nothing is found after a step that has run anew. A failed read aborts the transition.
func findInherited(v view, reusable v1.Ref) *inherited {
	if reusable == "" {
		return nil
	}
	index, err := v.read(reusable)
	if err != nil {
		return nil
	}
	id, found := index.Reusable.Attempts[render(v).Fingerprint]
	if !found {
		return nil
	}
	ref := records.AttemptRef(id)
	record, err := v.read(ref)
	if err != nil {
		return nil
	}
	earlier := &inherited{Attempt: record.Attempt, answer: index.Reusable.Answers[ref]}
	if failure := earlier.Failure; failure != nil && failure.Reason == v1.ReasonCancelled {
		earlier.stop = &records.Stop{At: earlier.Finished, Limit: failure.Limit}
	} else if between, found := index.Reusable.Stops[ref]; between.Outlasted {
		earlier.outlasted = between.Limit
	} else if found {
		earlier.stop = &between
	}
	if !v.at.wouldEndAlike(earlier) || !wouldMergeAlike(v, earlier.Attempt) {
		return nil
	}
	return earlier
}

// wouldEndAlike is false of a failure that came from a timeout which the leaf is not under any
// more, and of any other stop from outside.
func (n *node) wouldEndAlike(earlier *inherited) bool {
	switch failure := earlier.Failure; {
	case earlier.IsPlaceholder() || n.followsNewWork():
		return false
	case earlier.stop != nil:
		return n.visitWithTimeout(earlier.stop.Limit).toleratesFailure()
	case failure != nil && failure.Reason == v1.ReasonTimeout:
		return failure.Limit > 0 && (failure.Limit == n.step.AttemptTimeout || failure.Limit == n.step.VisitTimeout)
	}
	return true
}

// reuse takes an inherited attempt as the leaf's own. Where the order of events decides what is
// stopped, the leaf waits for its turn, and the result is nil.
func (t *transition) reuse(n *node, earlier *inherited) *result {
	switch {
	case earlier.stop != nil:
		t.countInherited(n, earlier.Attempt)
		visit := n.visitWithTimeout(earlier.stop.Limit)
		t.queue.add(n.Frame, earlier.stop.At, func() { stop(visit.Frame, visit.timeout()) })
	case earlier.outlasted > 0:
		t.queue.add(n.Frame, earlier.Finished, func() {
			n.timeOutAgain(earlier.outlasted)
			t.endWithInherited(n, earlier)
		})
	case n.step.CanBeStoppedEarly():
		t.queue.add(n.Frame, earlier.Finished, func() { t.endWithInherited(n, earlier) })
	default:
		t.endWithInherited(n, earlier)
	}
	if ended, decided := t.decided[n.Frame]; decided {
		return &ended
	}
	return nil
}

func (t *transition) countInherited(n *node, attempt *records.Attempt) {
	if t.replayed != nil {
		t.replayed.Insert(attempt.ID)
	}
	t.inheritTally(n)
	t.note(n, attempt)
	n.spend(attempt.Usage.Amount)
	explain(t.summaries.of(n.step), v1.Cause{Message: "reused"})
}

func (t *transition) endWithInherited(n *node, earlier *inherited) {
	attempt := earlier.Attempt
	t.countInherited(n, attempt)
	switch {
	case attempt.Failure != nil:
		t.fail(n, *attempt.Failure, attempt.Try, attempt)
	case earlier.answer != "":
		n.noteAfter(attempt)
		t.succeed(n, success(earlier.answer))
	default:
		t.accept(n, attempt)
	}
}

// reuseQueue lets leaves end in the order in which they did in an earlier run.
type reuseQueue []queuedLeaf

type queuedLeaf struct {
	frame *v1.Frame
	// at is when the leaf ended then, and end makes it do so again.
	at  time.Time
	end func()
}

func (q *reuseQueue) add(frame *v1.Frame, at time.Time, end func()) {
	*q = append(*q, queuedLeaf{frame, at, end})
}

func (q *reuseQueue) has(frame *v1.Frame) bool {
	return slices.ContainsFunc(*q, func(leaf queuedLeaf) bool { return leaf.frame == frame })
}

// takeNext ends the earliest leaf that has not been stopped, and reports whether there was one.
func (q *reuseQueue) takeNext() bool {
	*q = slices.DeleteFunc(*q, func(leaf queuedLeaf) bool { return leaf.frame.Stop != nil })
	if len(*q) == 0 {
		return false
	}
	next := slices.MinFunc(*q, func(a, b queuedLeaf) int { return a.at.Compare(b.at) })
	*q = slices.DeleteFunc(*q, func(leaf queuedLeaf) bool { return leaf.frame == next.frame })
	next.end()
	return true
}
