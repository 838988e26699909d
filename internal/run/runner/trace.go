package runner

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/spend/gateway"
)

// Trace is told of what has ended. The runner whose write stores an end tells of it, so each is told
// once, however many runners a run has. Its methods must not wait, and may be called concurrently.
type Trace interface {
	Called(attempt int32, call gateway.Report)
	AttemptEnded(attempt *records.Attempt)
	RunEnded(status *v1.WorkflowRunStatus)
}

// traceStored is called after a draft was stored, and after its attempts were handed out.
func (r *Runner) traceStored(d *draft) {
	trace := r.config.Trace
	if trace == nil {
		return
	}
	for _, attempt := range d.ended {
		trace.AttemptEnded(attempt)
	}
	if d.status.Phase.Final() {
		trace.RunEnded(d.status)
	}
}

// traceCalls is nil for a run without a trace.
func (r *Runner) traceCalls(attempt int32) func(gateway.Report) {
	if r.config.Trace == nil {
		return nil
	}
	return func(call gateway.Report) { r.config.Trace.Called(attempt, call) }
}

// EndTrace is for a run that was deleted under way, which no runner will end. Run must have returned.
func (r *Runner) EndTrace() {
	if r.config.Trace != nil && !r.committer.ended() {
		status := r.Settled()
		engine.Abort(status, r.config.Clock.Now(), Deletion)
		r.config.Trace.RunEnded(status)
	}
}
