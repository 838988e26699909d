package engine_test

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	v1 "baton.dev/baton/api/v1alpha1"
)

// generator makes valid workflows. Each of its choices shrinks toward leaving a feature out.
type generator struct {
	*rapid.T
	// timed workflows have what depends on when each attempt starts: stopEarly, and timeouts that
	// span attempts. The others have the one thing whose timing the manual leaves open: copies that
	// share a parallel group's concurrency with its other members.
	timed bool
	made  int
	// byName holds the steps that have been made.
	byName map[string]*shape
}

// place is what a step may use where it stands.
type place struct {
	depth   int
	visible []string
	session string
	// used is set inside a used workflow, and inFinally inside a finally step.
	used, inFinally bool
}

func (p place) after(s *shape) place {
	p.visible = slices.Concat(p.visible, s.names())
	return p
}

func (g *generator) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(g.T, "dice") == n }
func (g *generator) upTo(n int) int   { return rapid.IntRange(0, n).Draw(g.T, "count") }

func (g *generator) workflow() *shape {
	g.byName = map[string]*shape{}
	return g.root(place{depth: 1, session: "main"})
}

// root makes the workflow itself, or one that a step uses.
func (g *generator) root(top place) *shape {
	s := &shape{items: -1, minSuccess: -1}
	if g.oneIn(5) {
		g.parallel(s, top)
		g.fan(s)
		s.plain = false // A workflow has no join.
	} else {
		s.members, s.keepGoing = g.list(top), g.oneIn(3)
	}
	if g.timed && g.oneIn(8) {
		s.visitTimeout = g.timeout(40)
	}
	for _, member := range s.members {
		top = top.after(member)
	}
	g.finally(s, top)
	return s
}

// timeout is up to about so many seconds. No two are the same, so that few run out at once.
func (g *generator) timeout(seconds int) time.Duration {
	g.made++
	return time.Duration(2+g.upTo(seconds))*time.Second + time.Duration(g.made*g.made%1000)*time.Millisecond
}

// list makes steps that run in order.
func (g *generator) list(at place) (steps []*shape) {
	for range 1 + g.upTo(2) {
		step := g.step(at)
		steps, at = append(steps, step), at.after(step)
		if g.oneIn(5) {
			// A jump does not see the finally steps of its own group.
			seen := at
			seen.visible = slices.DeleteFunc(slices.Clone(at.visible), step.endsWith)
			step.jumps = []jump{{when: g.condition(seen), to: v1.End}}
		}
	}
	for i, step := range steps {
		if step.approval && g.oneIn(2) {
			g.sendBack(steps, i)
		}
		for i := range step.jumps {
			if to := g.upTo(len(steps)); to < len(steps) {
				step.jumps[i].to = steps[to].name
			}
		}
	}
	return steps
}

// sendBack has a rejection of the step at a position jump, and the step that it goes back to read it.
func (g *generator) sendBack(steps []*shape, position int) {
	gate, to := steps[position], g.upTo(len(steps))
	gate.onReject = v1.End
	if to < len(steps) {
		gate.onReject = steps[to].name
	}
	if to <= position && !slices.ContainsFunc(steps, func(s *shape) bool { return s.jumps != nil }) {
		steps[to].readsDecision = gate.name
	}
}

func (g *generator) step(at place) *shape {
	g.made++
	s := &shape{name: fmt.Sprint("s", g.made), items: -1, minSuccess: -1, tolerated: g.oneIn(2)}
	g.byName[s.name] = s
	if g.oneIn(4) {
		s.when = g.condition(at)
	}
	s.approval = !at.inFinally && g.oneIn(5)
	if s.approval && g.oneIn(2) {
		s.approvalTimeout = g.timeout(12)
	}
	s.onlyAsks = s.approval && g.oneIn(3)
	if s.onlyAsks {
		s.readsInput = at.used // It becomes a leaf if its approval is dropped.
		return s
	}
	if g.timed && g.oneIn(4) {
		s.visitTimeout = g.timeout(15)
	}
	g.work(s, at)
	if g.oneIn(4) {
		s.passes, s.exhaustedOK = 1+g.upTo(2), g.oneIn(2)
		if g.oneIn(2) {
			s.until = g.condition(at.after(s))
		}
	}
	if g.oneIn(4) {
		s.items = g.upTo(3)
	}
	if s.parallel || s.items >= 0 {
		g.fan(s)
	}
	if g.oneIn(8) {
		s.failWhen = g.condition(at.after(s))
	}
	if s.members != nil && !s.uses && !at.inFinally {
		at.depth++
		g.finally(s, at.after(s))
	}
	return s
}

// finally may give a group such steps. They are leaves or groups of leaves, and ask nobody.
func (g *generator) finally(s *shape, at place) {
	if !g.oneIn(3) {
		return
	}
	at.depth, at.inFinally = max(at.depth, 3), true
	for range 1 + g.upTo(1) {
		step := g.step(at)
		step.isFinally = true
		if !g.timed {
			step.visitTimeout = 1000 * time.Hour
		}
		s.finally, at = append(s.finally, step), at.after(step)
	}
}

func (g *generator) work(s *shape, at place) {
	inside := at
	inside.depth++
	switch {
	case at.depth == 4 || !g.oneIn(2):
		g.leaf(s, at)
	case !at.inFinally && g.oneIn(4):
		s.uses, s.members = true, []*shape{g.root(place{depth: inside.depth, session: at.session, used: true})}
	case g.oneIn(2):
		g.parallel(s, inside)
	default:
		s.members = g.list(inside)
	}
}

// parallel makes members, some of which need others, and writes them in any order.
func (g *generator) parallel(s *shape, inside place) {
	s.parallel = true
	// Members may share a session only if one needs the other. This is the latest that has the group's.
	var inSession *shape
	size := 1 + g.upTo(2)
	if inside.depth == 1 {
		size += g.upTo(2)
	}
	for i := range size {
		waiting, at := &shape{}, inside
		for _, earlier := range s.members {
			if g.oneIn(2) {
				waiting.needs = slices.Insert(waiting.needs, g.upTo(len(waiting.needs)), earlier)
			}
		}
		for _, needed := range waiting.upstream() {
			at = at.after(needed)
		}
		shares := inSession == nil || slices.Contains(waiting.upstream(), inSession)
		if !shares {
			at.session = fmt.Sprintf("%d-%d", g.made, i)
		}
		member := g.step(at)
		member.needs = waiting.needs
		if shares {
			inSession = member
		}
		s.members = slices.Insert(s.members, len(s.members)-g.upTo(len(s.members)), member)
	}
}

func (g *generator) leaf(s *shape, at place) {
	s.retries, s.readsInput, s.readsPhase = g.upTo(2), at.used, at.inFinally
	if s.visitTimeout > 0 {
		s.retries++ // Only several attempts tell a totalTimeout from a timeout.
	}
	s.transient = s.retries > 0 && g.oneIn(3)
	if len(at.visible) > 0 {
		s.reads = rapid.SampledFrom(at.visible).Draw(g.T, "reads")
	}
	s.readsResults = g.oneOf(at, func(other *shape) bool { return other.parallel || other.items >= 0 })
	s.readsDecision = g.oneOf(at, func(other *shape) bool { return other.approval })
	if g.oneIn(4) {
		s.attemptTimeout = g.timeout(6)
	}
	if g.oneIn(2) {
		s.session, s.followUp = at.session, g.oneIn(2)
	}
}

// oneOf names a visible step that fits, or none.
func (g *generator) oneOf(at place, fits func(*shape) bool) string {
	names := slices.DeleteFunc(slices.Clone(at.visible), func(name string) bool { return !fits(g.byName[name]) })
	return rapid.SampledFrom(append([]string{""}, names...)).Draw(g.T, "step")
}

func (g *generator) fan(s *shape) {
	s.plain, s.concurrency, s.stopEarly = g.oneIn(2), g.upTo(2), g.timed && g.oneIn(2)
	if g.oneIn(2) {
		most := 2
		if s.parallel {
			most = min(most, len(s.members))
		}
		s.minSuccess = g.upTo(most)
	}
	if s.stopEarly && g.oneIn(2) {
		s.minSuccess = 1 // A race.
	}
	if g.timed && s.parallel && s.hasForEachMember() {
		s.concurrency = 0
	}
}

func (g *generator) condition(at place) condition {
	if len(at.visible) == 0 || g.oneIn(3) {
		return condition{kind: "even"}
	}
	return condition{
		rapid.SampledFrom([]string{"succeeded", "failed", "skipped", "fresh"}).Draw(g.T, "test"),
		rapid.SampledFrom(at.visible).Draw(g.T, "of"),
	}
}
