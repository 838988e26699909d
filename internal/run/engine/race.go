package engine

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// stopsAtSuccesses reports whether n is a fan that stops the rest once enough branches have succeeded.
func (n *node) stopsAtSuccesses() bool {
	return n.Fan != nil && n.rules().StopEarly && n.rules().MinSuccess != nil
}

// isRace reports whether n is a fan that takes its first success.
func (n *node) isRace() bool { return n.stopsAtSuccesses() && *n.rules().MinSuccess == 1 }

// canBeOvertaken reports whether n would be stopped if other branches that are live succeeded first.
func (n *node) canBeOvertaken() bool {
	for at := range n.outward() {
		if at.stopsAtSuccesses() && len(at.Children) > 1 {
			return true
		}
	}
	return false
}

// isHalted reports whether n is a race that a halt has ended.
func (n *node) isHalted() bool {
	return n.isRace() && n.Fan.Failure != nil && n.Fan.Failure.Reason == v1.ReasonHalted
}

// winByAsking makes a racer with a question the winner, so that a person is asked only once.
func (n *node) winByAsking() {
	for at := n; at.step == n.step; at = at.parent {
		at.Placed = at.Placed || at.parent.isRace()
	}
}

// hasLostRace reports whether n is in a branch that was stopped because its fan had succeeded without it.
// A finally step there has lost nothing, since no stop reaches it.
func (n *node) hasLostRace() bool {
	if n.Stop == nil {
		return false
	}
	for at := range n.outward() {
		if fan := at.parent; at.Stop != nil && !at.Placed && fan != nil && fan.Fan != nil && fan.hasEnoughSuccesses() {
			return true
		}
	}
	return false
}

func (n *node) hasEnoughSuccesses() bool {
	return n.stopsAtSuccesses() && n.Fan.Succeeded+n.placed() >= *n.rules().MinSuccess
}

func (n *node) decidedEarly() bool {
	rules, fan := n.rules(), n.Fan
	switch {
	case !rules.StopEarly:
		return false
	case rules.MinSuccess == nil:
		return fan.Failure != nil
	case n.hasEnoughSuccesses() || n.isHalted():
		return true
	case n.isParallel() && slices.ContainsFunc(n.step.Children, func(s *program.Step) bool { return s.ForEach != nil }):
		return false // How many copies are still to come is not known.
	}
	return fan.Succeeded+count(n.Children)+fan.Total-fan.Next < *rules.MinSuccess
}

func (n *node) placed() (branches int32) {
	for _, frame := range n.Children {
		if frame.Placed {
			branches++
		}
	}
	return branches
}

// stopTheRest stops the live branches once the outcome is certain, and reports whether it stopped any.
func (n *node) stopTheRest() (stoppedAny bool) {
	if !n.decidedEarly() {
		return false
	}
	for _, frame := range n.Children {
		if frame.Stop == nil && !frame.Placed && !isMerging(frame) {
			stop(frame, v1.Cause{Reason: v1.ReasonCancelled, Message: n.alreadyCertain()})
			stoppedAny = true
		}
	}
	return stoppedAny
}

func (n *node) alreadyCertain() string { return "the outcome of " + n.title() + " was already certain" }

func isMerging(branch *v1.Frame) bool {
	for frame := range Frames(branch) {
		if frame.Leaf != nil && frame.Leaf.Merging {
			return true
		}
	}
	return false
}
