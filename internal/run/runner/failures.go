package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
)

// outageTime is how long records must keep failing to count as an outage. The status then shows
// the cause, and a cancellation no longer waits for them.
const outageTime = 3 * time.Second

// complete repeats try, which is open or a transition, until it succeeds or the run has ended.
//
//   - While a record is unavailable, the run waits and says why, unless it is cancelled.
//   - An error that another try would meet again stops the run.
//   - A run that cannot be stopped in order either is aborted.
//
// It stops waiting when ctx ends, and makes its writes under work.
func (r *Runner) complete(ctx, work context.Context, try func() error) error {
	began := r.config.Clock.Now()
	for {
		stop := r.inbox.stopCause()
		if failure := r.attempts.storeFailure(); failure != nil && (failure.Lost() || isCancellation(stop)) {
			return r.abort(work, stop, failure)
		}
		err := try()
		if err == nil || errors.Is(err, ErrSuperseded) || work.Err() != nil {
			return err
		}
		cause, failing := causeOf(err), r.config.Clock.Since(began)
		permanent, isOutage := cause.Reason != v1.ReasonRecordUnavailable, failing >= outageTime
		switch {
		case permanent && stop == nil:
			r.inbox.stop(cause)
			continue
		case permanent, isOutage && isCancellation(stop):
			return r.abort(work, stop, err)
		case isOutage:
			if err := r.reportOutage(work, cause); err != nil {
				return err
			}
		}
		pause := pauseAfter(failing)
		r.config.Log.Error(err, "Failed to advance the run; trying again", "pause", pause)
		if r.isOpen() {
			r.act(work) // The live attempts go on meanwhile, and their results must be stored.
		}
		if err := r.sleep(ctx, r.config.Clock.Now().Add(pause)); err != nil {
			return err
		}
	}
}

// causeOf is what the status says of an error in a transition.
func causeOf(err error) v1.Cause {
	if failure, ok := errors.AsType[*records.Error](err); ok {
		return failure.Cause()
	}
	if errors.Is(err, ErrTooLarge) {
		return v1.Cause{Reason: v1.ReasonLimitExceeded, Message: ErrTooLarge.Error()}
	}
	return v1.Cause{Reason: v1.ReasonInternalError, Message: "Baton has met a fault of its own: " + err.Error()}
}

// reportOutage writes the stored status again with a cause, which takes no record. It also renews
// the grant if a model call waits for that.
func (r *Runner) reportOutage(ctx context.Context, cause v1.Cause) error {
	happened, d := r.inbox.takeFlushes(), r.committer.newDraft(ctx)
	d.explain(cause)
	commit := func() error { return r.committer.commit(ctx, d) }
	if len(happened.flushes) > 0 {
		if err := r.accounts.grant(d.status, true, commit); err != nil {
			return err
		}
		happened.answer()
	} else if r.committer.differs(d) {
		return commit()
	}
	return nil
}

// abort ends the run in one status write, without waiting for the records of its live attempts.
// stop may be nil, and err is what keeps the run from ending in order.
func (r *Runner) abort(ctx context.Context, stop *v1.Cause, err error) error {
	cause := causeOf(err)
	if isCancellation(stop) {
		cause = v1.Cause{Reason: stop.Reason, Message: stop.Message + "; " + cause.Message}
	} else if stop != nil {
		cause = *stop
	}
	d := r.committer.newDraft(ctx)
	if r.isOpen() {
		r.attempts.revokeAll()
		r.attempts.settleAll()
		engine.Settle(d.status, r.attempts.usage())
	}
	engine.Abort(d.status, d.now, cause)
	if err := r.committer.commit(ctx, d); err != nil {
		return err
	}
	r.attempts.abandonAll()
	r.pool.RemoveAll(ctx)
	r.traceStored(d)
	return nil
}

// guard turns a panic into an error, so that a fault in one run does not end every run of the process.
func guard(log logr.Logger, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
			log.Error(err, "Recovered from a panic", "stack", string(debug.Stack()))
		}
	}()
	return call()
}
