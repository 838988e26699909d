package runner_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/spend/gateway"
	"baton.dev/baton/internal/spend/ledger"
)

// The times of a simulated Pod and model.
const (
	podStart = 500 * time.Millisecond
	podStop  = 300 * time.Millisecond
	callTime = time.Second
)

// agent is a simulated Pod. It speaks to runners as the broker and the gateway would for it.
type agent struct {
	world   *world
	id, key string
	queued  time.Duration
	// alive ends when the Pod's processes do.
	alive   context.Context
	kill    context.CancelFunc
	ended   *v1.Cause
	removed bool
}

func (w *world) startAgent() *agent {
	a := &agent{world: w}
	a.alive, a.kill = context.WithCancel(w.ctx)
	w.locked(func() {
		w.made++
		a.id, a.key = fmt.Sprint("pod-", w.made), fmt.Sprint("key-", w.made)
		a.queued = max(time.Until(w.queueEnd), 0) + w.queueTime
		w.agents[a.id], w.queueEnd = a, time.Now().Add(a.queued)
	})
	if w.chance(w.faults.kill) {
		time.AfterFunc(time.Duration(w.upTo(int(4*time.Second))), a.kill)
	}
	w.goroutines.Go(func() {
		a.live()
		a.notifyLeaders(func(l *leader) {
			a.ended = &v1.Cause{Reason: v1.ReasonInterrupted, Message: "the Pod ended"}
			l.WorkerEnded(a.id, *a.ended)
			if a.removed {
				delete(w.agents, a.id)
			}
		})
	})
	return a
}

// remove is called with the world locked.
func (a *agent) remove() {
	a.removed = true
	time.AfterFunc(podStop, a.kill)
	if a.ended != nil {
		delete(a.world.agents, a.id)
	}
}

func (a *agent) notifyLeaders(notify func(*leader)) {
	a.world.locked(func() {
		for _, l := range a.world.leaders {
			notify(l)
		}
	})
}

func (a *agent) live() {
	w := a.world
	sleep(a.alive, a.queued)
	for sleep(a.alive, podStart) && w.stuck != nil && w.stuck() != "" {
		why := w.stuck()
		a.notifyLeaders(func(l *leader) { l.WorkerStuck(a.id, pool.Delay{Why: why}) })
	}
	var assignment protocol.Assignment
	if a.ask(func(ctx context.Context, l *leader) (err error) {
		assignment, err = l.RequestWork(ctx, a.id, a.key)
		return err
	}) != nil {
		return
	}
	at := a.begin(assignment)
	result := a.resultOf(assignment)
	w.locked(func() { w.executions[at].done = time.Now() })
	_ = a.ask(func(ctx context.Context, l *leader) error { return l.Finish(ctx, a.key, result) })
}

func (a *agent) resultOf(assignment protocol.Assignment) protocol.Result {
	w := a.world
	if found := w.checkpointOf(assignment).result; found != nil {
		w.locked(func() { w.resultsFound++ })
		return *found
	} else if assignment.Checkpoint.OnlyResult {
		return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonInterrupted, Message: "it left no result"}}
	}
	result := w.work(a, assignment)
	if assignment.AskToMerge && result.Failure == nil {
		a.merge(string(assignment.Path), &result)
	}
	if result.Failure == nil && a.alive.Err() == nil {
		w.keep(assignment, checkpoint{result: &result})
	}
	return result
}

func (a *agent) merge(path string, result *protocol.Result) {
	w, tested := a.world, *result
	err := a.ask(func(ctx context.Context, l *leader) error { return l.AllowMerge(ctx, a.key, &tested) })
	if _, result.Withheld = errors.AsType[protocol.RefusedError](err); result.Withheld {
		return
	} else if err != nil {
		result.Failure = &v1.Cause{Reason: v1.ReasonWorkspaceError, Message: err.Error()}
		return
	}
	w.locked(func() {
		if w.merged != "" && w.merged != path {
			w.violate("both %s and %s applied a patch", w.merged, path)
		}
		w.merged = path
	})
}

// begin checks the promises that an attempt's start could break.
func (a *agent) begin(assignment protocol.Assignment) (at int) {
	w := a.world
	w.locked(func() {
		for _, earlier := range w.executions {
			if earlier.attempt == assignment.Attempt {
				w.violate("attempt %d was handed out twice", assignment.Attempt)
			}
			if earlier.path == string(assignment.Path) && earlier.done.IsZero() {
				w.violate("two attempts at %s ran together", assignment.Path)
			}
		}
		if w.succeeded[string(assignment.Path)] {
			w.violate("%s ran again after its result was stored", assignment.Path)
		}
		at = len(w.executions)
		w.executions = append(w.executions, execution{attempt: assignment.Attempt, path: string(assignment.Path), began: time.Now()})
	})
	return at
}

// ask repeats a request until it has a final answer. It may reach any leader that still runs, and
// the answer may be lost.
func (a *agent) ask(request func(context.Context, *leader) error) error {
	w := a.world
	for a.alive.Err() == nil {
		if w.stored().Phase.Final() {
			return runner.ErrNoWork
		}
		if l := w.anyLeader(); l != nil {
			ctx, cancel := context.WithTimeout(a.alive, 50*time.Second)
			unlink := context.AfterFunc(l.crashed, cancel)
			err := request(ctx, l)
			unlink()
			cancel()
			_, refused := errors.AsType[*ledger.Refusal](err)
			final := err == nil || refused || errors.As(err, new(protocol.RefusedError)) || errors.Is(err, runner.ErrNoWork) || errors.Is(err, gateway.ErrUnknownToken)
			if final && l.crashed.Err() == nil && !w.chance(w.faults.fail) {
				return errors.Join(err, a.alive.Err())
			}
		}
		sleep(a.alive, 100*time.Millisecond)
	}
	return a.alive.Err()
}

func (w *world) anyLeader() (l *leader) {
	w.locked(func() {
		up := slices.DeleteFunc(slices.Clone(w.leaders), func(l *leader) bool {
			select {
			case <-l.done:
				return true
			default:
				return l.crashed.Err() != nil
			}
		})
		if len(up) > 0 {
			l = up[w.random.IntN(len(up))]
		}
	})
	return l
}

// callAndSucceed takes two turns for a prompt, and answers with its path.
func (a *agent) callAndSucceed(assignment protocol.Assignment) protocol.Result {
	for turn := a.world.checkpointOf(assignment).turns; turn < 2; turn++ {
		if assignment.Prompt == nil {
			sleep(a.alive, callTime)
			continue
		}
		a.world.askFor(assignment, turn)
		if err := a.ask(a.callModel); err != nil {
			return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonModelError, Message: err.Error()}}
		}
		a.world.keep(assignment, checkpoint{turns: turn + 1})
	}
	return protocol.Result{Output: "<" + string(assignment.Path) + ">"}
}

// callModel costs a cent, and a cent for each unit of output up to the cap of 9.
func (a *agent) callModel(ctx context.Context, l *leader) error {
	w := a.world
	price := func(output int64) v1.Amount {
		return v1.Amount{USD: v1.USD(1+output) * v1.Dollar / 100, Tokens: 1 + output}
	}
	caller, err := l.Authorize(ctx, a.key)
	if err != nil {
		return err
	}
	reservation, err := caller.Spender.Reserve(ctx, ledger.Call{Model: "m", Cap: 9, MinCap: 1, Bound: price})
	if err != nil {
		return err
	}
	used := v1.Usage{Amount: price(min(int64(w.upTo(10)), reservation.Cap)), Calls: 1}
	w.locked(func() { w.bill = w.bill.Plus(used.Amount) })
	if w.billed != nil {
		w.billed(used.Amount)
	}
	select {
	case <-time.After(callTime):
	case <-caller.Revoked:
		err = errInjected
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		used.Amount, used.Estimated = reservation.Bound, true
	}
	reservation.Settle(used, false)
	return err
}
