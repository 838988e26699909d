package runner

import (
	"context"
	"errors"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/spend/gateway"
)

// ErrNoWork tells an agent that there is nothing for it, now or later.
var ErrNoWork = pool.ErrNoWork

// RequestWork waits until the worker has been given an attempt. Only the first key that a worker
// shows is served, and no key is served to two workers.
func (r *Runner) RequestWork(ctx context.Context, worker, key string) (protocol.Assignment, error) {
	if err := r.await(ctx, r.opened); err != nil {
		return protocol.Assignment{}, err
	}
	if a, _ := r.attempts.find(key); a != nil && a.worker() != worker {
		return protocol.Assignment{}, ErrNoWork
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.running, func() { cancel(ErrStopped) })()
	assignment, err := r.pool.RequestWork(ctx, worker, key)
	assignment.Traced = r.config.Trace != nil
	return assignment, err
}

// NeedsResult is false for an attempt that has ended, whose result Finish would ignore. It returns
// ErrNoWork unless the key is that of a live attempt.
func (r *Runner) NeedsResult(ctx context.Context, key string) (bool, error) {
	if err := r.await(ctx, r.opened); err != nil {
		return false, err
	}
	a, ended := r.attempts.find(key)
	if a == nil {
		return false, ErrNoWork
	}
	return !ended, nil
}

// Finish takes an attempt's result, and returns once the stored status has taken it in. It
// returns ErrNoWork if the attempt was recorded with another end, so that the agent keeps its checkpoint.
func (r *Runner) Finish(ctx context.Context, key string, result protocol.Result) error {
	if err := r.await(ctx, r.opened); err != nil {
		return err
	}
	result.Failure = agentFailure(result.Failure)
	a := r.attempts.report(key, result)
	if a == nil {
		return ErrNoWork
	}
	if err := r.await(ctx, a.acknowledged); err != nil || a.taken {
		return err
	}
	return ErrNoWork
}

// agentFailure keeps of a reported failure only what an agent may say. A step could otherwise end
// the whole run, or have itself repeated for free as if a quota had refused it.
func agentFailure(reported *v1.Cause) *v1.Cause {
	if reported == nil {
		return nil
	}
	failure := *reported
	failure.Fatal = false
	if !slices.Contains(protocol.Reasons, failure.Reason) {
		failure.Reason = v1.ReasonAgentFailed
	}
	return &failure
}

// AllowMerge returns once the stored status lets an attempt apply its patch. It returns ErrNoWork if
// the attempt has been stopped, and a protocol.RefusedError if its result, which may be nil, fails the step.
func (r *Runner) AllowMerge(ctx context.Context, key string, result *protocol.Result) error {
	a, err := r.atWork(ctx, key)
	if err != nil {
		return err
	}
	err = r.submit(ctx, engine.Merging{Attempt: a.id(), Result: result})
	if refusal, refused := errors.AsType[*engine.Refusal](err); refused {
		return protocol.RefusedError(refusal.Why)
	} else if errors.Is(err, engine.ErrNoSuchWork) {
		return ErrNoWork
	}
	return err
}

// Authorize describes the live attempt with the given key to the gateway.
func (r *Runner) Authorize(ctx context.Context, key string) (*gateway.Caller, error) {
	if err := r.await(ctx, r.opened); err != nil {
		return nil, err
	}
	a, ended := r.attempts.find(key)
	if a == nil || ended || a.task.Model.ID == "" {
		return nil, gateway.ErrUnknownToken
	}
	if isClosed(a.revoked) {
		return nil, ErrStopped
	}
	task := a.task
	a.recall.Do(func() { a.sessionCount = r.recallCount(ctx, task.History) })
	return &gateway.Caller{
		Revoked: a.revoked, Namespace: r.config.Namespace, Model: task.Model, Spender: a.spender, SessionCount: a.sessionCount,
		Fallback: task.Fallback, OnFallback: a.noteFallback, OnEnd: r.traceCalls(a.id()),
		Step: task.Step.Name, Path: string(task.Path), Pass: task.Pass, Try: task.Try,
	}, nil
}

// recallCount returns the provider's count of a stored conversation. Without one, calls only
// reserve more, so a record that cannot be read is no reason to refuse them.
func (r *Runner) recallCount(ctx context.Context, history v1.Ref) *v1.InputCount {
	read := func(ref v1.Ref) (*records.Record, error) { return r.attempts.records.read(ctx, ref) }
	count, _ := records.Reader(read).Count(history)
	return count
}
