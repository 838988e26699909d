package runner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/deadline"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/spend/ledger"
)

// settleGrace is how long the gateway has to read the end of a reply that the agent has acted on.
const settleGrace = time.Second

// attempts follows each live attempt from its assignment to its record, which it puts in the inbox.
type attempts struct {
	pool        *pool.Pool
	nodes       pool.Nodes
	inbox       *inbox
	records     cachedRecords
	quotas      Quotas
	transcripts *transcripts
	retry       retrier
	clock       clock.WithDelayedExecution
	// throughForge is set if the run's repository is reached through a Forge.
	throughForge bool
	// storing counts the goroutines that store records.
	storing sync.WaitGroup

	// mu is taken before the pool's lock.
	mu    sync.Mutex
	byKey map[string]*attempt
}

// find returns the attempt whose agent has a key, or nil, and whether it has an outcome.
func (s *attempts) find(key string) (a *attempt, ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a = s.byKey[key]
	return a, a != nil && a.outcome != nil
}

// hasCalled is false of an attempt that has not been adopted yet.
func (s *attempts) hasCalled(key string) bool {
	a, _ := s.find(key)
	return a != nil && a.spender.HasCalled()
}

func (s *attempts) list() []*attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byKey))
}

// usage is what each attempt has spent, by its id.
func (s *attempts) usage() map[int32]v1.Usage {
	usage := map[int32]v1.Usage{}
	for _, a := range s.list() {
		usage[a.id()] = a.usage()
	}
	return usage
}

// readings has what each attempt has spent, with its latest count, by its id.
func (s *attempts) readings() map[int32]engine.Metered {
	readings := map[int32]engine.Metered{}
	for _, a := range s.list() {
		readings[a.id()] = engine.Metered{Attempt: a.id(), Usage: a.usage(), Count: a.spender.Count.Load()}
	}
	return readings
}

// adopt adds the running tasks that are new, and delivers the assignments, which are by attempt id.
func (s *attempts) adopt(running []engine.Task, assignments map[int32]protocol.Assignment, newSpender func(engine.Task) *ledger.Spender) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, task := range running {
		assignment, rendered := assignments[task.Attempt.ID]
		a := s.byKey[task.Attempt.Key]
		if a == nil {
			a = newAttempt(task, newSpender(task), s.clock.Now())
			a.undelivered, a.unheard = rendered, !rendered
			s.byKey[task.Attempt.Key] = a
			s.pool.MarkAssigned(a.worker(), task.Attempt.Key)
		}
		if rendered && a.outcome == nil && task.Stop == nil {
			assignment.Attempt, assignment.Checkpoint.Key = a.id(), task.Checkpoint.Key
			a.branch.Store(new(assignment.PushBranch()))
			delivered := s.pool.Deliver(a.worker(), assignment)
			a.undelivered = a.undelivered && !delivered
		}
	}
}

// toRenderAgain lists the attempts whose agents still ask for work, because the answer was lost,
// or an earlier runner stopped before it could answer. It adds those whose branch is needed.
func (s *attempts) toRenderAgain() (tasks []engine.Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.byKey {
		if a.outcome == nil && (s.pool.IsRequesting(a.worker()) || s.lacksBranch(a)) {
			tasks = append(tasks, a.task)
		}
	}
	return tasks
}

// report takes an agent's result, unless the attempt has ended. It returns nil for an unknown key.
func (s *attempts) report(key string, result protocol.Result) *attempt {
	defer s.inbox.wake()
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.byKey[key]
	switch {
	case a == nil || a.outcome != nil:
	case a.stop != nil:
		a.outcome = &protocol.Result{Failure: new(*a.stop), Artifacts: result.Artifacts}
	default:
		a.outcome, a.reported = &result, true
	}
	return a
}

// supervise ends the attempts that are stopped, lost or overdue, and stores every outcome. It
// returns when the next attempt will be overdue.
func (s *attempts) supervise(ctx context.Context, running []engine.Task, now time.Time) (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, task := range running {
		a := s.byKey[task.Attempt.Key]
		if task.Stop != nil {
			next = deadline.Earliest(next, s.stop(ctx, a, task.Stop, now))
		}
		a.fail(s.pool.EndOf(a.worker()))
		a.noteLoss(s.pool.LossOf(a.worker()), now)
		if task.Timeout > 0 && a.outcome == nil && !a.lost {
			if overdue := a.overdue(task.Due); now.Before(overdue) {
				next = deadline.Earliest(next, overdue)
			} else {
				a.fail(new(protocol.TimedOut(task.Timeout)))
			}
		}
		s.startStoring(ctx, a)
	}
	return next
}

// stop ends an attempt at once, unless its step has artifacts. Then it ends the attempt's model calls
// and its worker, and returns until when the agent may still send those. It is called with mu held.
func (s *attempts) stop(ctx context.Context, a *attempt, cause *v1.Cause, now time.Time) (due time.Time) {
	inReach := !a.undelivered && s.pool.LossOf(a.worker()).Why == ""
	if a.outcome == nil && a.stop == nil && inReach && len(a.task.Step.Artifacts) > 0 {
		a.stop, a.stopDue = new(*cause), now.Add(timeoutGrace)
		a.revoke()
		s.pool.MarkBusy(a.worker())
		s.pool.Remove(ctx, a.worker())
	}
	if a.outcome == nil && inReach && now.Before(a.stopDue) {
		return a.stopDue
	}
	a.fail(cause)
	return time.Time{}
}

// startStoring is called with mu held.
func (s *attempts) startStoring(ctx context.Context, a *attempt) {
	if a.outcome == nil || a.stopStoring != nil {
		return
	}
	if !a.reported && !a.undelivered {
		s.pool.MarkBusy(a.worker())
	}
	ctx, cancel := context.WithCancel(ctx)
	a.stopStoring = cancel
	s.storing.Go(func() {
		defer cancel()
		s.store(ctx, a)
	})
}

// store makes a record of an attempt's outcome, unless another is stored already, and puts the
// one that is stored in the inbox. It keeps trying for as long as that may help.
func (s *attempts) store(ctx context.Context, a *attempt) {
	if a.reported {
		defer s.clock.AfterFunc(settleGrace, a.revoke).Stop()
	} else {
		a.revoke()
	}
	a.spender.Close()
	a.revoke()

	stop := s.whyStopped(ctx, a)
	began := s.clock.Now()
	record := a.toRecord(began, stop)
	// The hold must be there before the engine hears of the attempt, or it would repeat it at once.
	if record.Failure != nil && record.Failure.Reason == v1.ReasonQuota {
		s.quotas.Refused(a.spender.Refusal())
	}
	defer s.attachTranscript(ctx, a, record)()
	encoded := encodeAttempt(record)
	var first *records.Record
	err := s.retry.do(ctx, "store a result", func() (err error) {
		first, err = s.records.putFirst(ctx, encoded)
		if failure, failed := errors.AsType[*records.Error](err); failed && (failure.Lost() || s.clock.Since(began) >= outageTime) {
			s.setStoreFailure(a, failure)
		}
		return err
	})
	if err != nil {
		return
	}
	s.setStoreFailure(a, nil)
	a.taken = a.reported && endsAlike(first.Attempt, record)
	// If the record is an earlier runner's, its spend was counted when this one took over.
	ended := *first.Attempt
	ended.Usage = a.usage()
	s.inbox.addResult(result{key: a.task.Attempt.Key, record: &ended})
	close(a.stored)
}

func (s *attempts) setStoreFailure(a *attempt, failure *records.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if failure != nil && (a.storeFailure == nil || failure.Lost()) {
		s.inbox.wake()
	}
	a.storeFailure = failure
}

// storeFailure says why attempts that have ended have no record, or is nil. Of several failures it
// picks a lost record, or else that of the oldest attempt.
func (s *attempts) storeFailure() *records.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var oldest *attempt
	for _, a := range s.byKey {
		switch {
		case a.storeFailure == nil:
		case a.storeFailure.Lost():
			return a.storeFailure
		case oldest == nil || a.id() < oldest.id():
			oldest = a
		}
	}
	if oldest == nil {
		return nil
	}
	return oldest.storeFailure
}

// storeEnded waits until every attempt that has ended has its record.
func (s *attempts) storeEnded(ctx context.Context) {
	var ended []*attempt
	s.mu.Lock()
	for _, a := range s.byKey {
		if a.outcome != nil {
			s.startStoring(ctx, a)
			ended = append(ended, a)
		}
	}
	s.mu.Unlock()
	for _, a := range ended {
		select {
		case <-a.stored:
		case <-ctx.Done():
		}
	}
}

// acknowledge answers the agents whose results the stored status has taken in, and removes their workers.
func (s *attempts) acknowledge(ctx context.Context, results []result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, result := range results {
		a := s.byKey[result.key]
		delete(s.byKey, result.key)
		close(a.acknowledged)
		s.pool.Remove(ctx, a.worker())
	}
}

// abandonAll forgets the attempts of a run that has been aborted, and stops storing their records.
func (s *attempts) abandonAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.byKey {
		if a.stopStoring != nil {
			a.stopStoring()
		}
	}
	clear(s.byKey)
}

// revokeAll cuts off the model calls of every attempt.
func (s *attempts) revokeAll() {
	for _, a := range s.list() {
		a.revoke()
	}
}

// settleAll refuses further model calls, and returns when those in flight are accounted for.
func (s *attempts) settleAll() {
	for _, a := range s.list() {
		a.spender.Close()
	}
}

func (s *attempts) wait() { s.storing.Wait() }
