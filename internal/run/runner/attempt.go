package runner

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/spend/ledger"
)

// timeoutGrace is how long an agent has to report its own timeout, or its artifacts once it is stopped.
const timeoutGrace = 20 * time.Second

// attempt is a live attempt.
type attempt struct {
	// task is as it was when this runner adopted the attempt.
	task    engine.Task
	spender *ledger.Spender
	// recall sets sessionCount, before the first call.
	recall       sync.Once
	sessionCount *v1.InputCount
	// beforeFallback is the usage at the first call to the fallback model, if there was one.
	beforeFallback atomic.Pointer[v1.Usage]
	// uploaded is the size of the parts that this runner has stored, and inRecords of those that are records.
	uploaded, inRecords atomic.Int64
	// draft is the transcript as far as the agent has sent it, and countedPart the last part that was given room.
	draft       atomic.Pointer[protocol.Transcript]
	countedPart atomic.Int32
	// branch is the assignment's PushBranch, once this runner has rendered that.
	branch atomic.Pointer[string]
	// revoke closes revoked, which cuts off the attempt's calls to models and forges.
	revoke  func()
	revoked chan struct{}
	// stored is closed when the attempt has a record, and acknowledged when the status has taken that in.
	stored, acknowledged chan struct{}
	// taken is set before stored is closed, if the record holds what the agent reported.
	taken bool

	// attempts.mu guards the rest. The first four do not change once there is an outcome.

	// outcome is how the attempt ended, as far as this runner knows. The first one is kept.
	outcome *protocol.Result
	// reported says that the outcome is the agent's own, so its processes have ended.
	reported bool
	// undelivered is set while it is certain that no agent has been given the attempt.
	undelivered bool
	// unheard says that the agent has been without a runner, or out of its reach.
	unheard bool
	// reachableSince is when this runner adopted the attempt, it last sent a part, or its worker came
	// back. lost is set until it does.
	reachableSince time.Time
	lost           bool
	// stop is set once the attempt has been stopped, and is awaited until stopDue only for its artifacts.
	stop    *v1.Cause
	stopDue time.Time
	// stopStoring is set once the outcome is on its way into a record.
	stopStoring context.CancelFunc
	// storeFailure is set while the record cannot be stored, unless that has only just begun.
	storeFailure *records.Error
}

func newAttempt(task engine.Task, spender *ledger.Spender, now time.Time) *attempt {
	a := &attempt{
		task: task, spender: spender, reachableSince: now,
		revoked: make(chan struct{}), stored: make(chan struct{}), acknowledged: make(chan struct{}),
	}
	spender.Count.Store(task.Count)
	a.revoke = sync.OnceFunc(func() { close(a.revoked) })
	return a
}

func (a *attempt) id() int32 { return a.task.Attempt.ID }

func (a *attempt) worker() string { return a.task.Attempt.Worker }

// usage is all that the attempt has spent, under this runner and those before it.
func (a *attempt) usage() v1.Usage { return a.task.Attempt.Usage.Plus(a.spender.Usage()) }

func (a *attempt) noteFallback() { a.beforeFallback.CompareAndSwap(nil, new(a.usage())) }

// fail ends the attempt, unless it has ended or the cause is nil. One that was stopped ends for that reason.
func (a *attempt) fail(cause *v1.Cause) {
	if a.outcome == nil && cause != nil {
		a.outcome = &protocol.Result{Failure: new(*cmp.Or(a.stop, cause))}
	}
}

// overdue is when the runner stops waiting for an attempt that should have ended at due. It counts
// from reachableSince at the earliest, since a result may only have been waiting for a way here.
func (a *attempt) overdue(due time.Time) time.Time {
	if a.reachableSince.After(due) {
		due = a.reachableSince
	}
	return due.Add(timeoutGrace)
}

// toRecord is called when the attempt has an outcome, and its spender is closed. stop, if set, is
// the true cause of the outcome's failure.
func (a *attempt) toRecord(now time.Time, stop *v1.Cause) *records.Attempt {
	task, result := a.task, *a.outcome
	result.Failure = cmp.Or(stop, result.Failure)
	if refusal := a.spender.Refusal(); refusal != nil && result.Failure != nil && a.reported {
		result.Failure = refusalCause(refusal)
	}
	// A command that no agent was given has had no effects.
	if !a.undelivered {
		result = engine.Judge(task, result)
	}
	record := &records.Attempt{
		ID: a.id(), Step: task.Step.Name, Path: task.Path, Item: task.Item, Try: task.Try,
		History: task.History, EarlierTry: task.EarlierTry, Fingerprint: task.Attempt.Fingerprint,
		Started: task.Attempt.Since.Time, Finished: now, Usage: a.usage(), Result: result,
	}
	if result.Failure != nil {
		record.Stopped = task.StoppedByUser(result.Failure)
		record.Checkpoint, record.Unheard = task.Checkpoint, a.unheard && !a.reported && task.Checkpoint.Key != ""
	}
	if isPrompt(task.Step) {
		record.Model = task.Model.String()
	}
	if result.Conversation != nil || result.Failure != nil {
		record.Count = a.spender.Count.Load()
	}
	if before := a.beforeFallback.Load(); before != nil {
		record.Fallback = &records.Fallback{Model: task.Fallback.String(), Usage: record.Usage.Since(*before)}
	}
	return record
}

func endsAlike(a, b *records.Attempt) bool {
	return (a.Failure == nil) == (b.Failure == nil) && (a.Failure == nil || a.Failure.Reason == b.Failure.Reason)
}

// refusalCause is the true cause of a failure that the agent saw only as an error from its model.
func refusalCause(refusal *ledger.Refusal) *v1.Cause {
	if refusal.Kind == ledger.KindQuota && !refusal.Permanent {
		return &v1.Cause{Reason: v1.ReasonQuota, Message: refusal.Message}
	}
	return &v1.Cause{Reason: v1.ReasonBudgetExceeded, Message: refusal.Message, Fatal: refusal.Kind != ledger.KindStep}
}

// encodeAttempt replaces a result that cannot be encoded with a failure that says why.
func encodeAttempt(attempt *records.Attempt) value {
	record := &records.Record{Attempt: attempt}
	encoded, err := records.Encode(record)
	if err != nil {
		attempt.Result = protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonAgentFailed, Message: err.Error()}}
		encoded, _ = records.Encode(record) // Nothing of the agent's is left in it.
	}
	return value{encoded, record}
}
