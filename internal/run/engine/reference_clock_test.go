package engine_test

import "time"

// clock is the reference's time, counted from the start of the run.
type clock struct {
	now time.Duration
	// undecided says that the engine cannot be judged by this run, as when two things were due at
	// once and either could rightly have come first.
	undecided bool
}

// pause is a stretch of time in which a step does not change.
type pause struct {
	until time.Duration
	// working is false while the step only waits for people.
	working bool
}

// waiter returns true at the end of the pause, or false as soon as the step is stopped. It tells of
// each stop once, so a finally step can go on waiting.
type waiter func(pause) bool

// sleep is the waiter of the workflow itself, which nothing stops.
func (c *clock) sleep(p pause) bool {
	c.now = p.until
	return true
}

// limit is a timeout. What it covers must wait through it.
type limit struct {
	*clock
	outer waiter
	// left is zero if there is no timeout.
	left    time.Duration
	expired bool
}

func (c *clock) limit(timeout time.Duration, outer waiter) *limit {
	return &limit{clock: c, outer: outer, left: timeout}
}

func (l *limit) wait(p pause) bool {
	deadline := l.now + l.left
	runs := l.left > 0 && p.working
	due := runs && p.until >= deadline
	if due {
		l.undecided = l.undecided || p.until == deadline
		p.until = deadline
	}
	switch {
	case !l.outer(p):
		// Work that has timed out, and is stopped during a finally inside it, has two ways to end.
		l.left, l.undecided = 0, l.undecided || l.expired
		return false
	case due:
		l.left, l.expired = 0, true
		return false
	case runs:
		l.left = deadline - p.until
	}
	return true
}
