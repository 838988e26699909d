package runner

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
)

// ErrStopped answers a call that the runner stopped too early to act on. The next runner can.
var ErrStopped = errors.New("the run is not being driven here any more")

// Cancel stops the run for good. Its finally steps still run, so a suspension ends. The run ends even
// if no record can be stored.
func (r *Runner) Cancel() {
	r.inbox.stop(Cancellation)
	if r.config.Program.HasFinally() {
		r.Suspend(false)
	}
}

// Discard is Cancel without the finally steps.
func (r *Runner) Discard() {
	r.discarded.Store(true)
	r.inbox.stop(Cancellation)
}

// Cancellation is the cause with which a cancelled run ends.
var Cancellation = v1.Cause{Reason: v1.ReasonCancelled, Message: "the run was cancelled"}

// Deletion is the cause with which a run ends that is deleted under way.
var Deletion = v1.Cause{Reason: v1.ReasonCancelled, Message: "the run was deleted"}

// Cancelled reports whether Cancel has been called.
func (r *Runner) Cancelled() bool { return isCancellation(r.inbox.stopCause()) }

func isCancellation(stop *v1.Cause) bool { return stop != nil && stop.Reason == v1.ReasonCancelled }

// Suspend keeps new attempts from starting, or lets them again.
func (r *Runner) Suspend(suspended bool) {
	var hold *v1.Cause
	suspended = suspended && !r.Cancelled()
	if suspended {
		hold = &v1.Cause{Reason: v1.ReasonSuspended, Message: "the run is suspended"}
	}
	r.config.Quotas.Pause(suspended)
	r.inbox.changeHolds(func(h *holds) { h.suspended = hold })
}

// HoldForRecordCap keeps new attempts from starting, until it is called with an empty why.
func (r *Runner) HoldForRecordCap(why string) {
	var hold *v1.Cause
	if why != "" {
		hold = &v1.Cause{Reason: v1.ReasonRecordCap, Message: why}
	}
	r.inbox.changeHolds(func(h *holds) { h.recordCap = hold })
}

// Decide answers a wait, and returns once that is stored. An *engine.Refusal says why it had no effect.
func (r *Runner) Decide(ctx context.Context, spec v1.DecisionSpec) error {
	return r.DecideOnce(ctx, "", spec)
}

// DecideOnce is Decide for a decision that may be delivered again under the same id.
func (r *Runner) DecideOnce(ctx context.Context, id string, spec v1.DecisionSpec) error {
	return r.submit(ctx, engine.Decided{DecisionSpec: spec, ID: id})
}

// submit returns once the stored status has taken in an event, or with the engine's refusal of it.
func (r *Runner) submit(ctx context.Context, event engine.Event) error {
	request := r.inbox.addRequest(event, ctx.Done())
	if err := r.await(ctx, request.done); err != nil {
		return err
	}
	return request.refusal
}

// flush returns when the status has been written once more, with a new grant.
func (r *Runner) flush(ctx context.Context) error { return r.await(ctx, r.inbox.addFlush()) }

// WorkerEnded says that none of a worker's processes run any more.
func (r *Runner) WorkerEnded(id string, cause v1.Cause) { r.pool.MarkEnded(id, cause) }

// WorkerFailed says that a worker is of no more use, although its processes may still run.
func (r *Runner) WorkerFailed(id string, cause v1.Cause) { r.pool.MarkFailed(id, cause) }

// WorkerStuck says why a worker has not started, or that this has passed.
func (r *Runner) WorkerStuck(id string, delay pool.Delay) { r.pool.MarkStuck(id, delay) }

// WorkerLost says that a worker is out of reach, or that it is back.
func (r *Runner) WorkerLost(id string, loss pool.Loss) { r.pool.MarkLost(id, loss) }

// DropSpares gives up the workers that the run can do without, to make room for one that is needed now.
func (r *Runner) DropSpares() { r.pool.DropSpares() }
