package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/workflow/program"
)

// world is everything around a runner: storage, workers and the model's bill. It runs on the
// fake clock of a synctest bubble, and keeps its own account of what really happened.
type world struct {
	program *program.Program
	faults  faults
	// work is what an agent does with an assignment. The default makes a few calls and succeeds.
	work func(*agent, protocol.Assignment) protocol.Result
	// billed, if set, hears of each model call.
	billed func(v1.Amount)
	// refuse, if set, can turn a worker down, and stuck can keep one from starting.
	refuse func(shape program.Shape, spare bool) error
	stuck  func() string
	// queueTime is how much later each worker starts than the one made before it, and writeTime how
	// long a status takes to store.
	queueTime, writeTime time.Duration
	// largestStatus, if set, is the most bytes that a status may have.
	largestStatus int
	inheritance   *engine.Inheritance
	spares        *pool.Spares

	ctx        context.Context
	end        context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	random  *rand.Rand
	records map[v1.Ref][]byte
	// While set, these say which records a leader cannot store or read.
	unwritable, unreadable func(v1.Ref) bool
	// refused counts the calls that they have failed.
	refused  int
	status   []byte
	version  int
	leaders  []*leader
	agents   map[string]*agent
	made     int
	queueEnd time.Time
	// executions lists the attempts that agents have begun, in order.
	executions []execution
	// checkpoints are by their keys, and asked lists the requests for turns.
	checkpoints  map[string]checkpoint
	asked        []turnAsked
	resultsFound int
	// succeeded holds the paths that have a stored success.
	succeeded map[string]bool
	// merged is the path that has applied a patch, in a workflow whose writers all race.
	merged     string
	bill       v1.Amount
	violations []string
}

// faults are chances per call, and defects that the invariants must notice.
type faults struct {
	fail, crash, kill float64
	// noFence lets any leader write. lateStatus and lateRecords report a write before making it,
	// which has the effect of a swapped commit order.
	noFence, lateStatus, lateRecords bool
	// noCheckpoints has every attempt start from its first turn.
	noCheckpoints bool
}

type execution struct {
	attempt     int32
	path        string
	began, done time.Time
}

var (
	errInjected = errors.New("injected fault")
	errNoSpace  = errors.New("no space is left")
	errNoAccess = errors.New("access is denied")
)

func newWorld(p *program.Program, seed uint64) *world {
	w := &world{
		program: p, work: (*agent).callAndSucceed, random: rand.New(rand.NewPCG(seed, 0)), status: []byte("{}"),
		records: map[v1.Ref][]byte{}, agents: map[string]*agent{}, succeeded: map[string]bool{},
		checkpoints: map[string]checkpoint{},
	}
	w.ctx, w.end = context.WithCancel(context.Background())
	return w
}

// close ends all that still runs.
func (w *world) close() {
	w.end()
	w.goroutines.Wait()
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// chance draws nothing in a world without faults, whose other draws then do not depend on the order of goroutines.
func (w *world) chance(p float64) (hit bool) {
	w.locked(func() { hit = p > 0 && w.random.Float64() < p })
	return hit
}

func (w *world) upTo(n int) (drawn int) {
	w.locked(func() { drawn = w.random.IntN(n) })
	return drawn
}

// delay is a latency, which only a world with faults has.
func (w *world) delay(longest time.Duration) {
	if w.faults.fail > 0 {
		time.Sleep(time.Duration(w.upTo(int(longest))))
	}
}

func (w *world) fails(filter *func(v1.Ref) bool, ref v1.Ref) (fails bool) {
	w.locked(func() {
		fails = *filter != nil && (*filter)(ref)
		if fails {
			w.refused++
		}
	})
	return fails
}

func (w *world) violate(format string, args ...any) {
	w.violations = append(w.violations, fmt.Sprintf(format, args...))
}

func (w *world) stored() (status v1.WorkflowRunStatus) {
	w.locked(func() { _ = json.Unmarshal(w.status, &status) })
	return status
}

func (w *world) Put(_ context.Context, ref v1.Ref, data []byte) (err error) {
	w.locked(func() {
		if w.records[ref] != nil {
			err = records.ErrExists
		} else {
			w.records[ref] = data
		}
	})
	return err
}

func (w *world) Get(_ context.Context, ref v1.Ref) (data []byte, err error) {
	w.locked(func() { data = w.records[ref] })
	if data == nil {
		return nil, records.ErrNotFound
	}
	return data, nil
}

// leader is one runner, and its Store and Launcher.
type leader struct {
	*runner.Runner
	world *world
	stop  context.CancelFunc
	// crashed ends when the leader's process dies. done is closed when Run has returned.
	crashed context.Context
	crash   context.CancelFunc
	done    chan struct{}
	version int
}

// elect starts a leader from what is stored. Earlier ones go on until they find out.
func (w *world) elect() *leader {
	crashed, crash := context.WithCancel(w.ctx)
	return w.electWith(crashed, crash, func(*runner.Config) {})
}

// electWith starts a leader in a process that may have others.
func (w *world) electWith(crashed context.Context, crash context.CancelFunc, adjust func(*runner.Config)) *leader {
	l := &leader{world: w, done: make(chan struct{}), crashed: crashed, crash: crash}
	var running context.Context
	running, l.stop = context.WithCancel(l.crashed)
	config := runner.Config{
		ID: "run", Program: w.program, Store: l, Launcher: l, Log: logr.Discard(), Inheritance: w.inheritance, Spares: w.spares,
		DefaultBudget: v1.Amount{USD: 1000 * v1.Dollar, Tokens: 1e9},
	}
	w.locked(func() {
		_ = json.Unmarshal(w.status, &config.Status)
		l.version, config.Workers = w.version, slices.Collect(maps.Keys(w.agents))
		adjust(&config)
		l.Runner = runner.New(config)
		w.leaders = append(w.leaders, l)
		for _, a := range w.agents {
			if a.ended != nil {
				l.WorkerEnded(a.id, *a.ended)
			}
		}
	})
	w.goroutines.Go(func() {
		defer close(l.done)
		_ = l.Run(running)
	})
	return l
}

// call makes a request that may be slow, be lost on either way, or be the leader's last.
func (l *leader) call(do func() error) error {
	w := l.world
	for half := range 2 {
		w.delay(20 * time.Millisecond)
		if w.chance(w.faults.crash) {
			l.crash()
		}
		if l.crashed.Err() != nil || w.chance(w.faults.fail) {
			return errInjected
		}
		if half == 0 {
			if err := do(); err != nil {
				return err
			}
		}
	}
	return nil
}

// write is a call that, if late, is lost with a leader that crashes within a second of it.
func (l *leader) write(late bool, do func() error) error {
	if !late {
		return l.call(do)
	}
	l.world.goroutines.Go(func() {
		if sleep(l.crashed, time.Second) {
			_ = do()
		}
	})
	return l.call(func() error { return nil })
}

func (l *leader) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	w := l.world
	if w.fails(&w.unwritable, ref) {
		return errNoSpace
	}
	return l.write(w.faults.lateRecords, func() error {
		if err := w.Put(ctx, ref, data); err != nil {
			return err
		}
		record, _, err := records.Load(ctx, w, ref)
		if err == nil && record.Attempt != nil && record.Attempt.Failure == nil {
			w.locked(func() { w.succeeded[string(record.Attempt.Path)] = true })
		}
		return err
	})
}

func (l *leader) Get(ctx context.Context, ref v1.Ref) (data []byte, err error) {
	if w := l.world; w.fails(&w.unreadable, ref) {
		return nil, errNoAccess
	}
	err = l.call(func() error {
		data, err = l.world.Get(ctx, ref)
		return err
	})
	return data, err
}

func (l *leader) Save(_ context.Context, status *v1.WorkflowRunStatus) error {
	w := l.world
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	if w.largestStatus > 0 && len(encoded) > w.largestStatus {
		return runner.ErrTooLarge
	}
	time.Sleep(w.writeTime)
	return l.write(w.faults.lateStatus, func() error {
		before := w.stored()
		w.mu.Lock()
		defer w.mu.Unlock()
		if l.version != w.version && !w.faults.noFence {
			return runner.ErrSuperseded
		}
		if before.Phase.Final() && before.Phase != status.Phase {
			w.violate("the final phase %s became %s", before.Phase, status.Phase)
		}
		w.version++
		w.status, l.version = encoded, w.version
		return nil
	})
}

func (l *leader) Start(_ context.Context, shape program.Shape, spare bool) (id string, err error) {
	w := l.world
	err = l.call(func() error {
		if w.refuse != nil {
			if err := w.refuse(shape, spare); err != nil {
				return err
			}
		}
		id = w.startAgent().id
		return nil
	})
	return id, err
}

func (l *leader) Remove(_ context.Context, id string) error {
	return l.call(func() error {
		l.world.locked(func() {
			if a := l.world.agents[id]; a != nil {
				a.remove()
			}
		})
		return nil
	})
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	// A timer that is due at once fires on its reader's goroutine. Two of those at the same time in
	// one bubble can crash the race detector.
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
