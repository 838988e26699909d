// Package pool keeps the workers of one run: one for each task that is ready, and spares for the
// tasks that come next. It knows nothing of the run's status, and none of its state is stored.
package pool

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// Config is all that a pool needs.
type Config struct {
	Launcher Launcher
	Nodes    Nodes
	// Inherited are the workers that an earlier pool made and that may still run.
	Inherited []string
	Spares    *Spares
	// Reserve is how many spares to start beyond the forecast.
	Reserve int
	// SpareIdle is how long a spare is kept unused.
	SpareIdle time.Duration
	// StartGrace is how long a task waits for a worker that cannot start.
	StartGrace time.Duration
	// Changed asks the owner for another Offer and Reconcile. It must not block.
	Changed func()
	Clock   clock.PassiveClock
	Log     logr.Logger
}

// Pool is safe for concurrent use.
type Pool struct {
	config Config
	// calls counts the calls to the Launcher, which are made in the background.
	calls sync.WaitGroup

	mu      sync.Mutex
	workers map[string]*worker
	// starting counts the calls of Launcher.Start that are under way, by shape.
	starting map[string]int
	// earlyUpdates are for workers whose Start has not returned yet.
	earlyUpdates map[string][]func(*worker)
	// problems say why workers do not start, by shape.
	problems map[string]*startProblem
	// declined holds the shapes of which the Launcher makes no spares.
	declined map[string]bool
	// sparesOff stops the look-ahead until the next attempt begins.
	sparesOff bool
	// spares counts the places that this pool holds in Config.Spares.
	spares int
	// workerStart is how long the latest worker took to ask for work.
	workerStart time.Duration
	closed      bool
}

type worker struct {
	id string
	// shape is empty for an inherited worker.
	shape string
	since time.Time
	// spare is set while the worker holds one of Config.Spares.
	spare bool
	delay Delay
	loss  Loss

	// key is that of the worker's agent, once it has asked for work. request is set while it asks.
	key     string
	request chan protocol.Assignment
	// assigned is set once the worker has an attempt.
	assigned bool
	// busy is set while processes may run that no live attempt accounts for. No attempt begins
	// beside them.
	busy bool

	// failed is set when the worker is of no more use, and ended once none of its processes run.
	failed, ended *v1.Cause
	// removed is set, and onRemove closed, once the worker's removal has begun.
	removed  bool
	onRemove chan struct{}
}

func (w *worker) inherited() bool { return w.shape == "" }

// idle reports whether the worker can still be given an attempt.
func (w *worker) idle() bool {
	return !w.inherited() && !w.assigned && !w.removed && w.unusable() == nil && !w.lost()
}

// unusable says why the worker can do no more work, or is nil.
func (w *worker) unusable() *v1.Cause { return cmp.Or(w.failed, w.ended) }

func (w *worker) stuck() bool { return w.delay.Why != "" }

func (w *worker) lost() bool { return w.loss.Why != "" && w.ended == nil }

// New makes a pool that holds only the inherited workers.
func New(config Config) *Pool {
	p := &Pool{
		config: config, workers: map[string]*worker{}, starting: map[string]int{},
		earlyUpdates: map[string][]func(*worker){}, problems: map[string]*startProblem{}, declined: map[string]bool{},
	}
	for _, id := range config.Inherited {
		p.workers[id] = &worker{id: id, busy: true, onRemove: make(chan struct{})}
	}
	return p
}

// MarkEnded notes that none of a worker's processes run any more. The first cause is kept.
func (p *Pool) MarkEnded(id string, cause v1.Cause) {
	p.update(id, func(w *worker) {
		if w.ended == nil {
			w.ended = &cause
		}
	})
	p.config.Changed()
}

// MarkFailed notes that a worker is of no more use, although its processes may still run.
func (p *Pool) MarkFailed(id string, cause v1.Cause) {
	p.update(id, func(w *worker) { w.failed = cmp.Or(w.failed, &cause) })
	p.config.Changed()
}

// MarkStuck notes why a worker has not started, or that this has passed.
func (p *Pool) MarkStuck(id string, delay Delay) {
	p.update(id, func(w *worker) { w.delay = delay })
	p.config.Changed()
}

// MarkLost notes that a worker is out of reach, or that it is back. One without an attempt is replaced.
func (p *Pool) MarkLost(id string, loss Loss) {
	p.update(id, func(w *worker) { w.loss = loss })
	p.config.Changed()
}

// MarkBusy notes that a worker's processes may outlast its attempt. No worker is offered until it has ended.
func (p *Pool) MarkBusy(id string) {
	p.update(id, func(w *worker) { w.busy = true })
}

// MarkAssigned notes that a worker has an attempt, whose agent has the given key.
func (p *Pool) MarkAssigned(id, key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sparesOff = false
	if w := p.workers[id]; w != nil {
		w.assigned, w.busy, w.key = true, false, key
		p.releaseSpare(w)
		p.config.Nodes.Protect(id)
	}
}

func (p *Pool) update(id string, change func(*worker)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.workers[id]; w != nil {
		change(w)
	} else if len(p.starting) > 0 {
		p.earlyUpdates[id] = append(p.earlyUpdates[id], change)
	}
}

// EndOf says why a worker has failed or ended, or is nil.
func (p *Pool) EndOf(id string) *v1.Cause {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.workers[id]; w != nil {
		return w.unusable()
	}
	return &v1.Cause{Reason: v1.ReasonInterrupted, Message: "its worker is gone"}
}

// LossOf is zero unless a worker is out of reach, and not known to have ended.
func (p *Pool) LossOf(id string) Loss {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.workers[id]; w != nil && w.lost() {
		return w.loss
	}
	return Loss{}
}

// DropSpares has the next Reconcile remove the spares. None is started until an attempt begins.
func (p *Pool) DropSpares() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sparesOff = true
	p.config.Changed()
}

// Remove removes a worker in the background.
func (p *Pool) Remove(ctx context.Context, id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.workers[id]; w != nil {
		p.remove(ctx, w)
	}
}

// RemoveAll removes every worker, with or without an attempt.
func (p *Pool) RemoveAll(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.workers {
		w.busy = w.busy || w.assigned
		p.remove(ctx, w)
	}
}

// Close removes this pool's workers that have no attempt, and starts no more. The others are left
// for the next pool to inherit.
func (p *Pool) Close(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, w := range p.workers {
		if !w.inherited() && !w.assigned {
			p.remove(ctx, w)
		}
	}
}

// Wait returns when every call to the Launcher has.
func (p *Pool) Wait() { p.calls.Wait() }

// start starts a worker in the background. Like all the methods below, it is called with mu held.
func (p *Pool) start(ctx context.Context, shape program.Shape, spare bool) {
	p.starting[shape.Key]++
	p.calls.Go(func() {
		id, err := p.config.Launcher.Start(ctx, shape, spare)
		w := &worker{id: id, shape: shape.Key, since: p.config.Clock.Now(), spare: spare, onRemove: make(chan struct{})}

		defer p.config.Changed()
		p.mu.Lock()
		defer p.mu.Unlock()
		if err == nil {
			p.add(ctx, w)
		} else {
			p.startFailed(w, err)
		}
		p.starting[shape.Key]--
		if p.starting[shape.Key] == 0 {
			delete(p.starting, shape.Key)
		}
		if len(p.starting) == 0 {
			clear(p.earlyUpdates)
		}
	})
}

func (p *Pool) add(ctx context.Context, w *worker) {
	p.workers[w.id] = w
	for _, change := range p.earlyUpdates[w.id] {
		change(w)
	}
	if p.closed {
		p.remove(ctx, w)
	}
}

func (p *Pool) startFailed(w *worker, err error) {
	switch {
	case errors.Is(err, ErrNoSpare):
		p.declined[w.shape] = true
	case w.spare:
		p.config.Log.V(1).Info("Could not start a spare worker", "cause", err.Error())
		p.sparesOff = true
	default:
		p.problemOf(w.shape, w.since).noteRefusal(err, w.since)
		p.sparesOff = true
	}
	p.releaseSpare(w)
}

// remove keeps a busy worker in the pool until it has ended.
func (p *Pool) remove(ctx context.Context, w *worker) {
	if !w.busy || w.ended != nil {
		delete(p.workers, w.id)
	}
	if w.removed {
		return
	}
	w.removed = true
	close(w.onRemove)
	p.releaseSpare(w)
	if !w.busy {
		p.config.Nodes.Release(w.id)
	}
	p.calls.Go(func() {
		_ = p.config.Launcher.Remove(ctx, w.id) // What is left is removed by the next pool, or with the run.
	})
}

func (p *Pool) acquireSpare() bool {
	acquired := p.config.Spares.acquire(p.spares == 0)
	if acquired {
		p.spares++
	}
	return acquired
}

func (p *Pool) releaseSpare(w *worker) {
	if w.spare {
		p.spares--
		p.config.Spares.release()
	}
	w.spare = false
}
