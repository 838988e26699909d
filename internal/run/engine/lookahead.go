package engine

import (
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// A forecast goes past at most maxDepth steps in a row, and into a fan's backlog until it has maxBacklog workers.
const (
	maxDepth   = 16
	maxBacklog = 32
)

// Horizon says how far to look ahead. The zero value looks as far as the next attempts.
type Horizon struct {
	// Within is how soon after the running attempts another must begin to be counted too.
	Within time.Duration
	// Expect guesses how long an attempt at a leaf takes.
	Expect func(*program.Step) time.Duration

	used time.Duration
}

// Ahead is the workers that will be needed when the running tasks end, and soon after.
func (e Engine) Ahead(status *v1.WorkflowRunStatus, h Horizon) Demand {
	live := tree{e.Program, &status.State}
	root := live.root()
	if root == nil || status.State.Hold != nil {
		return nil
	}
	return live.lookAhead(root, h).then(h, live.savingAhead).workers
}

// lookAhead is what is needed once the attempts now running in a frame have ended.
func (t tree) lookAhead(n *node, h Horizon) forecast {
	switch {
	case n.isPreparing():
		return forecast{}
	case n.isInFinally():
		ahead := t.lookAheadToFinally(n, h)
		if n.Stop != nil {
			return ahead.ends()
		}
		return ahead
	case n.Stop != nil:
		return t.lookAheadInStopped(n, h)
	case n.Leaf != nil:
		// Nothing competes with a run's first worker, unless that only has to clone.
		begun := t.state.Attempts > 0 || n.step.Kind == program.KindClone
		return forecast{passes: n.Leaf.Attempt != nil || (begun && t.isReady(n))}
	case n.Fan != nil && n.Fan.Graph != nil:
		return t.lookAheadInGraph(n, h)
	case n.Fan != nil:
		return t.lookAheadInFan(n, h)
	case len(n.Children) == 0:
		return forecast{}
	case n.Loop != nil:
		return t.lookAhead(n.only(), h).then(h, func(h Horizon) forecast { return h.passesOf(n.step, n.step.Loop.Max-n.Loop.Pass) })
	case n.List != nil:
		return t.lookAhead(n.only(), h).then(h, func(h Horizon) forecast { return h.after(n.step, n.List.At) })
	case t.owesFinally(n):
		return t.lookAheadToFinally(n, h)
	}
	return t.lookAhead(n.only(), h)
}

// lookAheadInFan gives the place of each branch that ends to one from the backlog, round after round.
func (t tree) lookAheadInFan(n *node, h Horizon) forecast {
	places := make([]forecast, len(n.Children))
	for i, frame := range n.Children {
		places[i] = t.lookAhead(n.child(frame), h)
	}
	for next := n.Fan.Next; ; {
		before, all := next, forecast{passes: true}
		for i := range places {
			if places[i].passes && next < n.Fan.Total && !n.settled() {
				places[i] = places[i].then(h, func(h Horizon) forecast { return h.branchOf(n, next) })
				next++
			}
			all = all.and(places[i])
		}
		if next == n.Fan.Total {
			return all
		} else if next == before || next-n.Fan.Next >= maxBacklog {
			return all.ends()
		}
	}
}

func (h Horizon) branchOf(fan *node, index int32) forecast {
	if fan.isParallel() {
		return h.entryOf(fan.step.Children[index])
	}
	return h.firstPassOf(fan.step)
}

// passesOf is the rest of a loop that has so many passes left.
func (h Horizon) passesOf(step *program.Step, left int32) forecast {
	if left <= 0 {
		return forecast{passes: true}
	}
	pass := h.workOf(step)
	if pass.took > 0 {
		pass = pass.then(h, func(h Horizon) forecast { return h.passesOf(step, left-1) })
	}
	return pass.or(forecast{passes: step.Loop.Until != nil})
}

// after is what may follow a member of a list.
func (h Horizon) after(group *program.Step, at int32) forecast {
	var ways forecast
	for _, jump := range group.Children[at].Next {
		ways = ways.or(h.inOrder(group.Children[jump.To:]))
		if jump.When == nil {
			return ways
		}
	}
	return ways.or(h.inOrder(group.Children[at+1:]))
}

func (h Horizon) inOrder(steps []*program.Step) forecast {
	way := forecast{passes: true}
	for _, member := range steps {
		way = way.then(h, func(h Horizon) forecast { return h.entryOf(member) })
		if !way.passes {
			break
		}
	}
	return way
}

// entryOf is what a step needs first. A forEach counts as one copy, since its list is not known
// yet. Neither is where a step will jump.
func (h Horizon) entryOf(step *program.Step) forecast {
	skipped := forecast{passes: step.When != nil}
	if step.Approval != nil {
		return skipped
	}
	work := h.firstPassOf(step)
	if work.took > 0 && (step.ForEach != nil || len(step.Next) > 0) {
		work = work.ends()
	}
	return work.then(h, func(h Horizon) forecast { return h.inOrder(step.Finally) }).or(skipped)
}

// firstPassOf leaves a loop's other passes until it has begun, which keeps nested loops cheap.
func (h Horizon) firstPassOf(step *program.Step) forecast {
	work := h.workOf(step)
	if work.took > 0 && step.Loop != nil {
		return work.ends()
	}
	return work
}

func (h Horizon) workOf(step *program.Step) forecast {
	if step.Kind != program.KindGroup {
		return h.attemptAt(step)
	}
	if step.Parallel == nil {
		return h.inOrder(step.Children)
	}
	if graph := newGraph(step); graph != nil {
		return h.startsInGraph(step, []byte(graph.Members))
	}
	members := step.Children
	if limit := int(step.Parallel.Concurrency); limit > 0 {
		members = members[:min(limit, len(members))]
	}
	all := forecast{passes: true}
	for _, member := range members {
		all = all.and(h.entryOf(member))
	}
	if all.took > 0 && len(members) < len(step.Children) {
		return all.ends()
	}
	return all
}

func (h Horizon) attemptAt(leaf *program.Step) forecast {
	one := Demand{leaf.Shape.Key: {leaf.Shape, 1}}
	if left := h.Within - h.used; left > 0 {
		if takes := max(h.Expect(leaf), h.Within/maxDepth); takes < left {
			return forecast{workers: one, passes: true, used: one, took: takes}
		}
	}
	return forecast{workers: one}
}
