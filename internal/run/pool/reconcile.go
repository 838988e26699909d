package pool

import (
	"cmp"
	"context"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/deadline"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// maxSpares, of one shape, keeps a wide group from filling a node with idle workers.
	maxSpares = 32
	// maxSurplus spares are kept beyond a forecast that has grown shorter, since later steps will use them.
	maxSurplus = 4
)

// Demand is the tasks of a run, by the key of their shape.
type Demand map[string]Tasks

// Tasks counts the tasks of one shape.
type Tasks struct {
	Shape program.Shape
	// Ready tasks need a worker now, Running ones have theirs, and those Ahead may come next.
	Ready, Running, Ahead int
}

// Reconcile starts and removes workers until there is one for each ready task, and a spare for
// each task ahead. It starts no spare before sparesFrom, and returns when to call it again, or zero.
func (p *Pool) Reconcile(ctx context.Context, demand Demand, now, sparesFrom time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return time.Time{}
	}
	p.removeUnusable(ctx, now)
	idle := p.idleByShape()
	again := deadline.Earliest(p.reviewProblems(demand, idle, now), p.expireSpares(demand, idle, now))
	p.removeSurplus(ctx, demand, idle)
	// A spare could take the room that a needed worker is about to be refused.
	if short := p.startNeeded(ctx, demand, idle, now); short || p.sparesOff {
		return again
	}
	if now.Before(sparesFrom) {
		return deadline.Earliest(again, sparesFrom)
	}
	p.startSpares(ctx, demand, idle)
	return again
}

// removeUnusable removes the workers without an attempt that have ended, are lost or were inherited.
// Only a worker that this pool made, or that has an attempt, is trusted.
func (p *Pool) removeUnusable(ctx context.Context, now time.Time) {
	for _, w := range p.workers {
		switch {
		case w.removed || (!w.assigned && w.inherited()):
			p.remove(ctx, w)
		case !w.assigned && !w.idle():
			cause := cmp.Or(w.unusable(), &v1.Cause{Reason: v1.ReasonInterrupted, Message: w.loss.Why})
			p.problemOf(w.shape, now).noteEarlyEnd(*cause, now)
			p.config.Changed()
			p.remove(ctx, w)
		}
	}
}

// expireSpares turns spares off when one has been unused for too long, and returns when the next will be.
func (p *Pool) expireSpares(demand Demand, idle map[string][]*worker, now time.Time) (next time.Time) {
	for shape, workers := range idle {
		for _, w := range workers[min(demand[shape].Ready, len(workers)):] {
			expiry := w.since.Add(p.config.SpareIdle)
			p.sparesOff = p.sparesOff || !now.Before(expiry)
			next = deadline.Earliest(next, expiry)
		}
	}
	return next
}

func (p *Pool) removeSurplus(ctx context.Context, demand Demand, idle map[string][]*worker) {
	for shape, workers := range idle {
		tasks := demand[shape]
		kept := tasks.Ready
		if !p.sparesOff && tasks.Ready+tasks.Ahead > 0 {
			kept += tasks.Ahead + p.config.Reserve
		}
		if !p.sparesOff && tasks.Ahead > 0 {
			kept += maxSurplus
		}
		for _, w := range workers[min(kept, len(workers)):] {
			p.remove(ctx, w)
		}
	}
}

// startNeeded reports whether any ready task still lacks a worker.
func (p *Pool) startNeeded(ctx context.Context, demand Demand, idle map[string][]*worker, now time.Time) (short bool) {
	for shape, tasks := range demand {
		short = short || len(idle[shape]) < tasks.Ready
		missing := tasks.Ready - len(idle[shape]) - p.starting[shape]
		if problem := p.problems[shape]; problem != nil {
			missing = problem.limitStarts(missing, p.starting[shape], now)
		}
		for range missing {
			p.start(ctx, tasks.Shape, false)
		}
	}
	return short
}

func (p *Pool) startSpares(ctx context.Context, demand Demand, idle map[string][]*worker) {
	for shape, tasks := range demand {
		if tasks.Ahead == 0 || p.problems[shape] != nil || p.declined[shape] {
			continue
		}
		wanted := tasks.Ready + min(tasks.Ahead+p.config.Reserve, maxSpares)
		for range wanted - len(idle[shape]) - p.starting[shape] {
			if !p.acquireSpare() {
				return
			}
			p.start(ctx, tasks.Shape, true)
		}
	}
}

// idleByShape lists the idle workers: first those that have asked for work, last those that are
// stuck, and otherwise the oldest first.
func (p *Pool) idleByShape() map[string][]*worker {
	rank := func(w *worker) int {
		switch {
		case w.key != "":
			return 0
		case !w.stuck():
			return 1
		}
		return 2
	}
	idle := map[string][]*worker{}
	for _, w := range p.workers {
		if w.idle() {
			idle[w.shape] = append(idle[w.shape], w)
		}
	}
	for _, workers := range idle {
		slices.SortFunc(workers, func(a, b *worker) int {
			return cmp.Or(rank(a)-rank(b), a.since.Compare(b.since), cmp.Compare(a.id, b.id))
		})
	}
	return idle
}

// reviewProblems forgets the problems that are over, notes needed workers that are stuck, and
// returns when a problem next calls for action.
func (p *Pool) reviewProblems(demand Demand, idle map[string][]*worker, now time.Time) (next time.Time) {
	for shape, problem := range p.problems {
		over := !problem.backsOff() && !slices.ContainsFunc(idle[shape], (*worker).stuck)
		if over || demand[shape].Ready+demand[shape].Ahead == 0 {
			delete(p.problems, shape)
			p.config.Changed()
		}
	}
	for shape, workers := range idle {
		delay := worstDelay(workers[:min(demand[shape].Ready, len(workers))])
		if delay.Why == "" {
			continue
		}
		// Spares may hold the room, or the workspace's node, that this worker waits for.
		p.sparesOff = true
		if problem := p.problemOf(shape, now); problem.message != delay.Why || problem.queued() != delay.Queued {
			problem.noteDelay(delay, now)
			p.config.Changed()
		}
	}
	busy := p.firstBusy()
	for shape, problem := range p.problems {
		// The run's own attempts may be what is in the way.
		problem.pauseGrace(demand[shape].Ready == 0 || demand[shape].Running > 0 || (busy != nil && busy.lost()), now)
		next = deadline.Earliest(next, problem.nextChange(now, p.config.StartGrace))
	}
	return next
}

// worstDelay is the first that is more than a wait for a turn, or else the first.
func worstDelay(workers []*worker) (worst Delay) {
	for _, w := range workers {
		if w.stuck() && !w.delay.Queued {
			return w.delay
		}
		worst = cmp.Or(worst, w.delay)
	}
	return worst
}

func (p *Pool) problemOf(shape string, now time.Time) *startProblem {
	if p.problems[shape] == nil {
		p.problems[shape] = &startProblem{since: now}
	}
	return p.problems[shape]
}
