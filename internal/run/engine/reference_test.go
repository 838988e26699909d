package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	v1 "baton.dev/baton/api/v1alpha1"
)

// The reference interpreter says what docs/steps.md means in the plainest way: by recursion, with
// every value in memory. It shares no code with the engine. This file has visits, loops, lists and
// leaves. Copies and parallel members, the clock, and what a step can see have files of their own.

type state int

const (
	succeeded state = iota + 1
	failed
	skipped
	// stopped is the state of a step that was ended from outside.
	stopped
)

// ending is how a step, a pass or a copy has ended.
type ending struct {
	state  state
	output string
	// ran is false if there is no output, not even an empty one.
	ran bool
	// cause is set for a failure.
	cause cause
	// copies is set by a forEach.
	copies *score
	// sentBack is set by a rejection that jumps.
	sentBack bool
	// unreported is the prompt of an attempt that was stopped.
	unreported string
}

type cause struct {
	reason v1.Reason
	// step is empty for the workflow itself.
	step  string
	fatal bool
}

func (e ending) failing(s *shape, reason v1.Reason) ending {
	e.state, e.ran, e.cause = failed, true, cause{reason: reason, step: s.name}
	return e
}

// blocks reports whether the workflow cannot go on past the step.
func (e ending) blocks(s *shape) bool {
	return e.state == failed && !e.sentBack && (e.cause.fatal || !s.tolerated)
}

const (
	referenceTransitions = 6
	referenceBackOff     = 2 * time.Second
)

type reference struct {
	clock
	environment
	attempts []attempt
	// fatalAt is when a failure that nothing tolerates first came.
	fatalAt *time.Duration
}

// interpret runs a workflow to its end.
func interpret(workflow *shape, env environment) (*reference, ending) {
	r := &reference{environment: env}
	return r, r.visit(workflow, "", newScope(), r.sleep)
}

func (r *reference) visit(s *shape, path string, in *scope, wait waiter) ending {
	if !s.when.holdsOr(true, in) {
		in.learn(s.name, ending{state: skipped})
		return ending{state: skipped}
	}
	e := r.approval(s, path, in, wait)
	began := e.state == succeeded && !s.onlyAsks
	if began {
		e = r.limited(s, path, in, wait)
	} else if e.state == failed {
		in.change(s.name, func(k *known) { k.results = "" })
	}
	in.learn(s.name, e)
	if e.state == succeeded && s.failWhen.holdsOr(false, in) {
		e = e.failing(s, v1.ReasonFailWhen)
		in.learn(s.name, e)
	}
	if began && s.finally != nil {
		e = r.finally(s, path, in, wait, e)
		in.learn(s.name, e)
	}
	if e.state != stopped {
		in.change(s.name, func(k *known) { k.visits++ })
	}
	return e
}

// finally runs a group's finally steps, which no stop reaches, and returns how the group ends.
func (r *reference) finally(s *shape, path string, in *scope, wait waiter, e ending) ending {
	prev, wasStopped := in.prev, false
	steadily := func(p pause) bool {
		for !wait(p) {
			wasStopped = true
		}
		return true
	}
	for _, step := range s.finally {
		in.phase = map[state]v1.Phase{succeeded: v1.PhaseSucceeded, failed: v1.PhaseFailed, stopped: v1.PhaseCancelled}[e.state]
		if own := r.visit(step, memberOf(path, step), in, steadily); own.blocks(step) && (e.state == succeeded || own.cause.fatal) {
			e.state, e.ran, e.cause, e.copies = failed, true, own.cause, nil
			in.change(s.name, func(k *known) { k.state = failed })
		}
	}
	in.prev = prev
	if !wasStopped {
		return e
	}
	// A group that has timed out, and is then stopped, has two ways to end.
	r.undecided = r.undecided || e.cause == cause{reason: v1.ReasonTimeout, step: s.name}
	return ending{state: stopped}
}

func (r *reference) approval(s *shape, path string, in *scope, wait waiter) ending {
	if !s.approval {
		return ending{state: succeeded}
	}
	decision := r.person(path, fmt.Sprint("after ", utf8.RuneCountInString(in.prev)))
	late := s.approvalTimeout > 0 && decision.after > s.approvalTimeout
	if late {
		decision.after = s.approvalTimeout
	}
	if !wait(pause{until: r.now + decision.after}) {
		return ending{state: stopped}
	}
	if late {
		decision.approves, decision.comment = false, ""
	}
	in.change(s.name, func(k *known) { k.decision = decision })
	switch {
	case late:
		return ending{}.failing(s, v1.ReasonTimeout)
	case decision.approves:
		return ending{state: succeeded}
	case s.onReject != "":
		return ending{state: failed, sentBack: true}
	}
	return ending{}.failing(s, v1.ReasonRejected)
}

// limited is the part of a visit that a group's timeout or a leaf's totalTimeout covers.
func (r *reference) limited(s *shape, path string, in *scope, wait waiter) (e ending) {
	limit := r.limit(s.visitTimeout, wait)
	if s.isFinally && s.visitTimeout == 0 && s.attemptTimeout == 0 {
		limit.left = 5 * time.Minute
	}
	if s.items >= 0 {
		e = r.copies(s, path, in, limit.wait)
	} else {
		e = r.passes(s, path, in, limit.wait)
	}
	if !limit.expired {
		return e
	}
	// The agent keeps a totalTimeout that no passes or copies share, so it reports its attempt.
	if s.members == nil && s.passes == 0 && e.unreported != "" {
		in.remember(s.session, e.unreported)
	}
	return ending{}.failing(s, v1.ReasonTimeout)
}

func (r *reference) passes(s *shape, path string, in *scope, wait waiter) (e ending) {
	if s.passes == 0 {
		return r.work(s, path, in, wait)
	}
	for pass := 1; pass <= s.passes; pass++ {
		last := e
		e = r.work(s, fmt.Sprintf("%s#%d", path, pass), in, wait)
		if e.state == stopped || e.blocks(s) {
			return e
		}
		if !e.ran {
			e.ran, e.output = last.ran, last.output
		}
		in.learn(s.name, e)
		if s.until.holdsOr(false, in) {
			return e
		}
	}
	if s.until.isSet() && !s.exhaustedOK {
		return e.failing(s, v1.ReasonLoopExhausted)
	}
	return e
}

func (r *reference) work(s *shape, path string, in *scope, wait waiter) ending {
	switch {
	case s.uses:
		own := newScope()
		own.input = in.prev
		return r.visit(s.members[0], path+".", own, wait)
	case s.parallel:
		return r.members(s, path, in, wait)
	case s.members != nil:
		return r.inOrder(s, path, in, wait)
	}
	return r.leaf(s, path, in, wait)
}

func (r *reference) inOrder(s *shape, path string, in *scope, wait waiter) ending {
	all := ending{state: succeeded}
	for at, taken := 0, 0; at < len(s.members); {
		member := s.members[at]
		if s.hasJumps() && taken == referenceTransitions && member.when.holdsOr(true, in) {
			return r.fatal(s)
		}
		e := r.visit(member, memberOf(path, member), in, wait)
		if e.state == stopped {
			return e
		}
		if e.state == skipped {
			at++
			continue
		}
		if e.ran {
			all.ran, all.output = true, e.output
		}
		if e.blocks(member) && (all.state != failed || e.cause.fatal) {
			all.state, all.cause = failed, e.cause
		}
		if all.state == failed && (!s.keepGoing || all.cause.fatal) {
			break
		}
		taken++
		if e.sentBack {
			at = s.positionOf(member.onReject)
		} else {
			at = s.after(at, in)
		}
	}
	return all
}

// after is the position of the member that follows the one at a position.
func (s *shape) after(at int, in *scope) int {
	for _, j := range s.members[at].jumps {
		if j.when.holdsOr(true, in) {
			return s.positionOf(j.to)
		}
	}
	return at + 1
}

func (s *shape) positionOf(target string) int {
	if target == v1.End {
		return len(s.members)
	}
	return slices.IndexFunc(s.members, func(member *shape) bool { return member.name == target })
}

func (r *reference) fatal(s *shape) ending {
	if r.fatalAt == nil {
		r.fatalAt = new(r.now)
	}
	e := ending{}.failing(s, v1.ReasonLimitExceeded)
	e.cause.fatal = true
	return e
}

func memberOf(path string, member *shape) string {
	if path == "" || strings.HasSuffix(path, ".") {
		return path + member.name
	}
	return path + "/" + member.name
}

func (r *reference) leaf(s *shape, path string, in *scope, wait waiter) ending {
	prompt := fmt.Sprintf("%s|%s|", in.prev, in.steps[s.reads].output)
	if s.readsInput {
		prompt += in.input
	}
	if s.readsResults != "" {
		prompt += in.steps[s.readsResults].results
	}
	if s.readsDecision != "" {
		decision := in.steps[s.readsDecision].decision
		prompt += fmt.Sprint(decision.approves) + decision.comment
	}
	if s.readsPhase {
		prompt += string(in.phase)
	}
	if s.followUp && in.steps[s.name].answered {
		prompt = "again " + prompt
	}
	for try := 1; ; try++ {
		e := r.try(s, request{Path: path, Try: try, Prompt: prompt, Earlier: in.sessions[s.session]}, in, wait)
		if e.state != failed || try > s.retries || (s.transient && e.cause.reason != v1.ReasonTimeout) {
			return e
		}
		if s.transient && !wait(pause{until: r.now + referenceBackOff<<(try-1), working: true}) {
			return ending{state: stopped}
		}
	}
}

func (r *reference) try(s *shape, asked request, in *scope, wait waiter) ending {
	answer, began := r.model(asked), r.now
	limit := r.limit(s.attemptTimeout, wait)
	inTime := limit.wait(pause{until: r.now + answer.takes, working: true})
	r.attempts = append(r.attempts, attempt{Request: asked, Began: began, Ended: r.now, Succeeded: inTime && answer.succeeds})

	// An attempt that is stopped from outside reports nothing, so its session does not have it.
	if !inTime && !limit.expired {
		return ending{state: stopped, unreported: asked.Prompt}
	}
	in.remember(s.session, asked.Prompt)
	switch {
	case limit.expired:
		return ending{}.failing(s, v1.ReasonTimeout)
	case !answer.succeeds:
		return ending{}.failing(s, v1.ReasonModelError)
	}
	in.change(s.name, func(k *known) { k.answered = true })
	return ending{state: succeeded, output: answer.output, ran: true}
}
