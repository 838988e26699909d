package engine

import (
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
)

// result is how a frame ended.
type result struct {
	phase v1.Phase
	// cause is set unless the frame succeeded.
	cause v1.Cause
	// latest is the output. Its Ran is false where nothing ran.
	latest v1.Latest
	// copies is set by a forEach, whose copies count one by one in a parallel group.
	copies *v1.FanOut
	// sentBack is set on a rejection that takes its step's onReject.
	sentBack bool
	// withheld is set on a leaf whose patch was not applied, and whose step therefore must fail.
	withheld bool
}

func success(output v1.Ref) *result {
	return &result{phase: v1.PhaseSucceeded, latest: v1.Latest{Ran: true, Output: output}}
}

func failure(cause v1.Cause) *result {
	return &result{phase: v1.PhaseFailed, cause: cause, latest: v1.Latest{Ran: true}}
}

func failuref(reason v1.Reason, format string, args ...any) *result {
	return failure(v1.Cause{Reason: reason, Message: clip(fmt.Sprintf(format, args...), messageLength)})
}

// fatalf fails the whole run, whatever its steps say about errors.
func fatalf(reason v1.Reason, format string, args ...any) *result {
	return failure(v1.Cause{Reason: reason, Message: fmt.Sprintf(format, args...), Fatal: true})
}

func expressionFailure(n *node, field string, err error) *result {
	return failuref(v1.ReasonExpressionError, "%s: %s: %v", n.title(), field, err)
}

// with gives a result the output of what ran before it ended.
func (r *result) with(latest v1.Latest) *result {
	if latest.Ran {
		r.latest = latest
	}
	return r
}

// blocks reports whether the result keeps the workflow from going on past the step of n.
func (r *result) blocks(n *node) bool {
	return r.phase == v1.PhaseFailed && !r.sentBack && (r.cause.Fatal || !n.step.ContinueOnError)
}
