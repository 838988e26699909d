package runner

import (
	"context"
	"time"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
)

// transition is the commit order, on which "no step is paid for twice" rests:
//
//  1. An agent posts its result until it is acknowledged (Finish).
//  2. The result is stored under the attempt's name, unless a loss, a timeout or a cancellation
//     was stored there first (attempts.store). Only then does it reach the inbox.
//  3. One status write records the results in the inbox, the next attempts, and the worker that
//     gets each. The values that it refers to are stored before it.
//  4. Only then are the attempts handed out, the results acknowledged, and the old workers removed.
//
// A crash between any two of these is made good by the next runner. After an error nothing has
// changed, and the transition can be tried again. Without dispatch, no attempt begins.
func (r *Runner) transition(ctx context.Context, dispatch bool) error {
	happened, d := r.inbox.take(), r.committer.newDraft(ctx)
	err := guard(r.config.Log, func() error { return r.prepare(d, &happened, dispatch) })
	if err == nil && dispatch && r.postpones(d, happened) {
		r.inbox.putBack(happened)
		return nil
	}
	r.postponedUntil = time.Time{}
	if err == nil && (!dispatch || len(happened.flushes) > 0 || r.committer.differs(d)) {
		err = r.commit(ctx, d, dispatch)
	}
	if err != nil {
		r.inbox.putBack(happened)
		return err
	}

	r.adopt(d.assignments)
	happened.answer()
	r.attempts.acknowledge(ctx, happened.results)
	r.stepTimes.add(happened.results)
	r.pool.ForgetFailures(d.offer)
	r.traceStored(d)
	if d.unfinished {
		r.inbox.wake()
	}
	return nil
}

// prepare applies what has happened to a draft. Results that do not fit go back into the inbox.
func (r *Runner) prepare(d *draft, happened *batch, dispatch bool) error {
	held := r.inbox.holds()
	if failure := r.attempts.storeFailure(); failure != nil {
		held.recordUnavailable = new(failure.Cause())
		d.explain(failure.Cause())
	}
	if stop := r.inbox.stopCause(); stop != nil {
		if err := d.apply(engine.Stopped{Cause: *stop, Discard: r.discarded.Load()}); err != nil {
			return err
		}
	}
	for i, result := range happened.results {
		if d.Full() {
			r.inbox.putBack(batch{results: happened.results[i:]})
			happened.results, d.unfinished = happened.results[:i], true
			break
		}
		if err := d.finish(result.record); err != nil {
			return err
		}
	}
	if err := d.hold(held, r.config.Quotas.Status()); err != nil {
		return err
	}
	for _, request := range happened.requests {
		request.refusal = d.apply(request.event)
		if request.refusal != nil && !isRefusal(request.refusal) {
			return request.refusal
		}
	}
	if !dispatch {
		return nil
	}
	if err := d.showLosses(r.pool.LossOf); err != nil {
		return err
	}
	if err := d.dispatch(r.pool.Offer(d.now)); err != nil {
		return err
	}
	return d.renderAgain(r.attempts.toRenderAgain())
}

// commit stores a draft with what has been spent. With ahead, it also grants the money for the calls to come.
func (r *Runner) commit(ctx context.Context, d *draft, ahead bool) error {
	if err := guard(r.config.Log, func() error { return d.meter(r.attempts.readings()) }); err != nil {
		return err
	}
	return r.accounts.grant(d.status, ahead, func() error { return r.committer.commit(ctx, d) })
}

// adopt takes on the attempts of the stored status, and hands out the assignments that agents wait for.
func (r *Runner) adopt(assignments map[int32]protocol.Assignment) {
	running := r.committer.desired.Running
	r.accounts.prune(running)
	r.attempts.adopt(running, assignments, r.accounts.newSpender)
}
