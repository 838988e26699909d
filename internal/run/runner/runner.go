// Package runner drives one run, and is its only writer. It feeds the engine, commits through a
// Store and acts through a pool.Launcher, the same on a laptop and on a cluster.
//
// One goroutine, in Run, owns the status. All other methods leave something in one of the
// runner's parts, and wake that goroutine. commit.go has the order in which things are stored.
package runner

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/deadline"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/workflow/program"
)

// Runner drives one run.
type Runner struct {
	config Config
	retry  retrier
	// callsModels is set if the program has a prompt.
	callsModels bool
	// opened is closed once the attempts of the stored status are known.
	opened chan struct{}
	// running ends, with the cause ErrStopped, when Run returns.
	running context.Context
	stopped context.CancelCauseFunc

	// Only the goroutine in Run uses these.
	committer *committer
	accounts  *accounts
	stepTimes stepTimes
	// postponedUntil is when the results in the inbox are written at the latest, or zero.
	postponedUntil time.Time

	// These are safe for concurrent use.
	inbox     *inbox
	attempts  *attempts
	pool      *pool.Pool
	discarded atomic.Bool
}

// New makes a runner. It does nothing until Run is called.
func New(config Config) *Runner {
	config = config.withDefaults()
	r := &Runner{
		config: config, retry: retrier{clock: config.Clock, log: config.Log}, opened: make(chan struct{}), inbox: newInbox(),
		callsModels: config.Program.Has(program.KindPrompt), stepTimes: stepTimes{config.Durations, config.Namespace, config.Program.Name},
	}
	r.config.Status = v1.WorkflowRunStatus{} // The committer has the only copy.
	r.running, r.stopped = context.WithCancelCause(context.Background())
	records := newCachedRecords(config)
	r.committer = newCommitter(config.Program, &config.Status, config.Store, records, r.retry)
	r.committer.owner = config.Owner
	nodes := pool.NodesOf(config.Launcher)
	r.pool = pool.New(pool.Config{
		Launcher: retryingLauncher{config.Launcher, r.retry}, Nodes: nodes, Inherited: config.Workers,
		Spares: config.Spares, Reserve: config.Reserve, SpareIdle: config.SpareIdle, StartGrace: config.StartGrace,
		Changed: r.inbox.wake, Clock: config.Clock, Log: config.Log,
	})
	r.attempts = &attempts{
		pool: r.pool, nodes: nodes, inbox: r.inbox, records: records, quotas: config.Quotas, retry: r.retry, clock: config.Clock,
		transcripts: &transcripts{parts: config.Parts, store: config.Store, room: config.RoomForTranscript, clock: config.Clock}, byKey: map[string]*attempt{},
		throughForge: config.Program.Repository != nil,
	}
	r.accounts = newAccounts(config.Program, config.Quotas, r.flush, r.attempts.hasCalled)
	return r
}

// Run drives the run to its end. When ctx ends first, it stores what is known, and leaves the
// live attempts to the next runner.
func (r *Runner) Run(ctx context.Context) error {
	defer r.stopped(ErrStopped)
	// work outlasts ctx by the shutdown grace, so that what has begun can end.
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { r.config.Clock.AfterFunc(r.config.ShutdownGrace, abandon) })()

	err := r.drive(ctx, work)
	r.attempts.revokeAll()
	r.pool.Close(work)
	if ctx.Err() != nil && !errors.Is(err, ErrSuperseded) && r.isOpen() && !r.committer.ended() {
		err = errors.Join(ctx.Err(), r.handOver(work))
	}
	defer r.config.Clock.AfterFunc(r.config.ShutdownGrace, abandon).Stop()
	r.attempts.wait()
	r.pool.Wait()
	return err
}

// drive opens the run, and then makes a transition whenever something has happened.
func (r *Runner) drive(ctx, work context.Context) error {
	if r.committer.ended() {
		return nil
	}
	if err := r.retry.do(work, "join the quotas", func() error { return r.config.Quotas.Join(work, r.inbox.wake) }); err != nil {
		return err
	}
	if err := r.complete(ctx, work, func() error { return r.open(work) }); err != nil {
		return err
	}
	for !r.committer.ended() {
		if err := r.complete(ctx, work, func() error { return r.transition(work, true) }); err != nil || r.committer.ended() {
			return err
		}
		if err := r.sleep(ctx, deadline.Earliest(r.act(work), r.committer.desired.Wake, r.postponedUntil)); err != nil {
			return err
		}
	}
	return nil
}

// act brings attempts and workers in line with the stored status, and says when to look again.
func (r *Runner) act(ctx context.Context) time.Time {
	desired, now := r.committer.desired, r.config.Clock.Now()
	// A grant is asked for as soon as a worker is, so that no step's first call waits for a quota's write.
	r.config.Quotas.Expect(r.callsModels && len(desired.Ready)+len(desired.Running) > 0)
	overdue := r.attempts.supervise(ctx, desired.Running, now)
	horizon := r.stepTimes.horizon(r.pool.WorkerStart())
	ahead := engine.Engine{Program: r.config.Program}.Ahead(r.committer.status, horizon)
	return deadline.Earliest(overdue, r.pool.Reconcile(ctx, demandOf(desired, ahead), now, sparesFrom(desired.Running, horizon)))
}

// handOver settles what the live attempts have spent, so that the next runner finds nothing unconfirmed.
func (r *Runner) handOver(ctx context.Context) error {
	r.attempts.settleAll()
	r.attempts.storeEnded(ctx)
	r.committer.owner = ""
	return r.complete(ctx, ctx, func() error { return r.transition(ctx, false) })
}

// Settled is the last status, with all that its live attempts have spent, whether or not that could
// be stored. Run must have returned.
func (r *Runner) Settled() *v1.WorkflowRunStatus {
	status := r.committer.status.DeepCopy()
	if r.isOpen() && !r.committer.ended() {
		r.attempts.settleAll()
		engine.Settle(status, r.attempts.usage())
	}
	return status
}

// sleep returns when something has happened, or at the given time unless that is zero.
func (r *Runner) sleep(ctx context.Context, until time.Time) error {
	if !until.IsZero() {
		defer r.config.Clock.AfterFunc(until.Sub(r.config.Clock.Now()), r.inbox.wake).Stop()
	}
	select {
	case <-r.inbox.woken:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// await waits for something that only the goroutine in Run brings about.
func (r *Runner) await(ctx context.Context, happened <-chan struct{}) error {
	select {
	case <-happened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-r.running.Done():
	}
	if isClosed(happened) {
		return nil
	}
	return ErrStopped
}

func demandOf(desired engine.Desired, ahead engine.Demand) pool.Demand {
	demand := pool.Demand{}
	add := func(shape program.Shape, ready, running, ahead int) {
		had := demand[shape.Key]
		demand[shape.Key] = pool.Tasks{Shape: shape, Ready: had.Ready + ready, Running: had.Running + running, Ahead: had.Ahead + ahead}
	}
	for _, task := range desired.Ready {
		add(task.Step.Shape, 1, 0, 0)
	}
	for _, task := range desired.Running {
		add(task.Step.Shape, 0, 1, 0)
	}
	for _, need := range ahead {
		add(need.Shape, 0, 0, need.Count)
	}
	return demand
}

func isPrompt(step *program.Step) bool { return step.Kind == program.KindPrompt }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
