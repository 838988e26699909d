package engine_test

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
)

// branch is a copy or a parallel member. It runs as a coroutine, from one pause to the next.
type branch struct {
	heading string
	// tolerated is set for a member with continueOnError.
	tolerated bool
	needs     []*branch
	run       func(waiter) ending

	// ending has no state until the branch has ended.
	ending ending
	pause  pause
	next   func() (pause, bool)
	// interrupted is set to have the branch's pause end as a stop.
	interrupted bool
}

func (b *branch) canStart() bool {
	return b.next == nil && !slices.ContainsFunc(b.needs, func(needed *branch) bool { return needed.ending.state == 0 })
}

type score struct{ successes, failures int }

func (r *reference) copies(s *shape, path string, in *scope, wait waiter) ending {
	f := &fan{shape: s, clock: &r.clock}
	for i := range s.items {
		f.branches = append(f.branches, &branch{
			heading: fmt.Sprintf("%s #%d", s.name, i+1),
			run:     func(wait waiter) ending { return r.passes(s, fmt.Sprintf("%s[%d]", path, i), in.fork(), wait) },
		})
	}
	e := f.run(wait)
	in.change(s.name, func(k *known) { k.results = f.results() })
	e.copies = &f.score
	return e
}

func (r *reference) members(s *shape, path string, in *scope, wait waiter) ending {
	f, before := &fan{shape: s, clock: &r.clock, countsCopies: s.hasForEachMember()}, in.fork()
	// began and ended are what each member saw at those times, and unmet has those that skip what needs them.
	began, ended, unmet := map[*shape]*scope{}, map[*shape]*scope{}, map[*shape]bool{}
	for _, member := range s.members {
		f.branches = append(f.branches, &branch{heading: member.name, tolerated: member.tolerated, run: func(wait waiter) (e ending) {
			own := before.fork()
			for _, needed := range member.upstream() {
				own.merge(began[needed], ended[needed])
			}
			for _, needed := range member.needs {
				own.prev, unmet[member] = ended[needed].prev, unmet[member] || unmet[needed]
			}
			began[member], ended[member] = own.fork(), own
			if unmet[member] {
				e = ending{state: skipped}
				own.learn(member.name, e)
			} else {
				e = r.visit(member, memberOf(path, member), own, wait)
				unmet[member] = e.blocks(member)
			}
			in.merge(began[member], own)
			return e
		}})
	}
	for i, member := range s.members {
		for _, needed := range member.needs {
			f.branches[i].needs = append(f.branches[i].needs, f.branches[slices.Index(s.members, needed)])
		}
	}
	e := f.run(wait)
	in.change(s.name, func(k *known) { k.results = f.results() })
	// A group whose members were all skipped leaves prev as it was.
	e.ran = e.ran && (f.score != score{} || e.state == failed)
	return e
}

// fan runs branches side by side.
type fan struct {
	*shape
	*clock
	// branches are in written order. Some have been started, and some of those are live.
	branches, live []*branch
	started        int
	// countsCopies is set for a parallel group with a forEach member.
	countsCopies bool

	score score
	// failure is the first that was not tolerated, or else the first fatal one.
	failure *cause
	// last is the branch that last succeeded or failed.
	last *branch
}

func (f *fan) run(wait waiter) ending {
	for decided, fromOutside := false, false; ; {
		for slices.ContainsFunc(f.branches, (*branch).canStart) && !fromOutside && !f.isCertain() && (f.concurrency == 0 || len(f.live) < f.concurrency) {
			f.start(f.branches[slices.IndexFunc(f.branches, (*branch).canStart)])
		}
		if f.isCertain() && !decided {
			decided = true
			f.stopAll()
		}
		switch {
		case len(f.live) > 0:
		case fromOutside:
			return ending{state: stopped}
		default:
			return f.join()
		}
		first := slices.MinFunc(f.live, func(a, b *branch) int { return cmp.Compare(a.pause.until, b.pause.until) })
		working := slices.ContainsFunc(f.live, func(b *branch) bool { return b.pause.working })
		if !wait(pause{until: first.pause.until, working: working}) {
			fromOutside = true
			f.stopAll()
			continue
		}
		due := slices.DeleteFunc(slices.Clone(f.live), func(b *branch) bool { return b.pause.until > f.now })
		// Which of two branches is first can decide what stopEarly stops.
		f.undecided = f.undecided || (len(due) > 1 && f.stopEarly)
		for _, b := range due {
			f.advance(b)
		}
	}
}

func (f *fan) start(b *branch) {
	b.next, _ = iter.Pull(func(yield func(pause) bool) {
		b.ending = b.run(func(p pause) bool {
			b.interrupted = false
			return yield(p) && !b.interrupted
		})
	})
	f.started++
	f.live = append(f.live, b)
	f.advance(b)
}

func (f *fan) advance(b *branch) {
	var paused bool
	b.pause, paused = b.next()
	if !paused {
		f.live = slices.DeleteFunc(f.live, func(other *branch) bool { return other == b })
		f.count(b)
	}
}

// stopAll leaves live only the branches that have finally steps to run.
func (f *fan) stopAll() {
	for _, b := range slices.Clone(f.live) {
		b.interrupted = true
		f.advance(b)
	}
}

func (f *fan) count(b *branch) {
	e := b.ending
	switch {
	case e.state == skipped || e.state == stopped:
		return
	case e.copies != nil:
		f.score.successes += e.copies.successes
		f.score.failures += e.copies.failures
	case e.state == succeeded:
		f.score.successes++
	default:
		f.score.failures++
	}
	f.last = b
	if e.state == failed && ((f.failure == nil && !b.tolerated) || (e.cause.fatal && !f.isFatal())) {
		f.failure = &e.cause
	}
}

func (f *fan) isFatal() bool { return f.failure != nil && f.failure.fatal }

// isCertain reports whether stopEarly ends the fan.
func (f *fan) isCertain() bool {
	if !f.stopEarly {
		return false
	}
	if f.minSuccess < 0 {
		return f.failure != nil
	}
	open := len(f.live) + len(f.branches) - f.started
	return f.score.successes >= f.minSuccess || (!f.countsCopies && f.score.successes+open < f.minSuccess)
}

func (f *fan) join() ending {
	all := ending{state: succeeded, output: f.output(), ran: true}
	switch {
	case f.isFatal() || (f.minSuccess < 0 && f.failure != nil):
		all.state, all.cause = failed, *f.failure
	case f.score.successes < f.minSuccess:
		all = all.failing(f.shape, v1.ReasonTooFewSuccesses)
	}
	return all
}

func (f *fan) results() (all string) {
	for _, b := range f.branches {
		all += map[bool]string{true: "+", false: "-"}[b.ending.state == succeeded] + b.ending.output
	}
	return all
}

func (f *fan) output() string {
	race := f.stopEarly && f.minSuccess == 1
	var parts []string
	for _, b := range f.branches {
		switch {
		case b.ending.output == "" || (race && b != f.last):
		case f.plain:
			parts = append(parts, b.ending.output)
		default:
			parts = append(parts, "── "+b.heading+" ──\n"+b.ending.output)
		}
	}
	return strings.Join(parts, "\n\n")
}
