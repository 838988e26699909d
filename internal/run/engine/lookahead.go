package engine

import "baton.dev/baton/internal/workflow/program"

// Demand counts workers, by the key of their shape.
type Demand map[string]Need

// Need is a number of workers of one shape.
type Need struct {
	Shape program.Shape
	Count int
}

// forecast is what may come next from some point of a workflow. It never looks past an approval.
type forecast struct {
	workers Demand
	// passes is set where the way may lead out of the part looked at without another attempt.
	passes bool
}

// or adds an alternative. Only one way is taken, so they can share their workers.
func (f forecast) or(other forecast) forecast {
	return forecast{f.workers.combine(other.workers, func(a, b int) int { return max(a, b) }), f.passes || other.passes}
}

// and adds something that happens at the same time.
func (f forecast) and(other forecast) forecast {
	return forecast{f.workers.combine(other.workers, func(a, b int) int { return a + b }), f.passes && other.passes}
}

// then adds what comes after, if it can be reached.
func (f forecast) then(after func() forecast) forecast {
	if !f.passes {
		return f
	}
	return forecast{workers: f.workers}.or(after())
}

func (d Demand) combine(other Demand, count func(a, b int) int) Demand {
	if d == nil {
		return other
	}
	for key, need := range other {
		d[key] = Need{need.Shape, count(d[key].Count, need.Count)}
	}
	return d
}

// lookAhead is what is needed once the attempts now running in a frame have ended. In a last wave,
// those that only lack a worker count too.
func (t tree) lookAhead(n *node, lastWave bool) forecast {
	switch {
	case n.isPreparing():
		return forecast{}
	case n.isInFinally():
		ahead := t.lookAheadToFinally(n, t.lookAhead(n.only(), lastWave))
		return forecast{ahead.workers, ahead.passes && n.Stop == nil}
	case n.Stop != nil:
		return t.lookAheadInStopped(n)
	case n.Leaf != nil:
		return forecast{passes: n.Leaf.Attempt != nil || (lastWave && t.isReady(n))}
	case n.Fan != nil && n.Fan.Graph != nil:
		return t.lookAheadInGraph(n, lastWave)
	case n.Fan != nil:
		return t.lookAheadInFan(n, lastWave)
	case len(n.Children) == 0:
		return forecast{}
	case n.Loop != nil && n.Loop.Pass < n.step.Loop.Max:
		return t.lookAhead(n.only(), lastWave).then(func() forecast {
			return workOf(n.step).or(forecast{passes: n.step.Loop.Until != nil})
		})
	case n.List != nil:
		return t.lookAhead(n.only(), lastWave).then(func() forecast { return after(n.step, n.List.At) })
	case t.owesFinally(n):
		return t.lookAheadToFinally(n, t.lookAhead(n.only(), lastWave))
	}
	return t.lookAhead(n.only(), lastWave)
}

// lookAheadInFan has what follows a join start with the last wave of branches, and not behind it.
func (t tree) lookAheadInFan(n *node, lastWave bool) forecast {
	next := n.Fan.Next
	begun := len(n.Children) < int(next) || len(liveIn(n.Frame)) > 0
	lastWave = lastWave || (begun && next == n.Fan.Total)
	all := forecast{passes: next == n.Fan.Total}
	for _, frame := range n.Children {
		branch := t.lookAhead(n.child(frame), lastWave)
		if branch.passes && next < n.Fan.Total && !n.settled() {
			if n.isParallel() {
				branch = branch.or(entryOf(n.step.Children[next]))
			} else {
				branch = branch.or(workOf(n.step))
			}
			next++
		}
		all = all.and(branch)
	}
	return all
}

// after is what may follow a member of a list.
func after(group *program.Step, at int32) forecast {
	var ways forecast
	for _, jump := range group.Children[at].Next {
		ways = ways.or(from(group, jump.To))
		if jump.When == nil {
			return ways
		}
	}
	return ways.or(from(group, at+1))
}

// from is what a list needs first when it goes on at a position.
func from(group *program.Step, at int32) forecast { return inOrder(group.Children[at:]) }

func inOrder(steps []*program.Step) forecast {
	way := forecast{passes: true}
	for _, member := range steps {
		way = way.then(func() forecast { return entryOf(member) })
		if !way.passes {
			break
		}
	}
	return way
}

// entryOf is what a step needs first. A forEach counts as one copy, since its list is not known yet.
func entryOf(step *program.Step) forecast {
	skipped := forecast{passes: step.When != nil}
	if step.Approval != nil {
		return skipped
	}
	return workOf(step).then(func() forecast { return inOrder(step.Finally) }).or(skipped)
}

func workOf(step *program.Step) forecast {
	if step.Kind != program.KindGroup {
		return forecast{workers: Demand{step.Shape.Key: {step.Shape, 1}}}
	}
	if step.Parallel == nil {
		return from(step, 0)
	}
	if graph := newGraph(step); graph != nil {
		return startsInGraph(step, []byte(graph.Members))
	}
	members := step.Children
	if limit := int(step.Parallel.Concurrency); limit > 0 {
		members = members[:min(limit, len(members))]
	}
	all := forecast{passes: true}
	for _, member := range members {
		all = all.and(entryOf(member))
	}
	return all
}
