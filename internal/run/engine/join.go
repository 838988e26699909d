package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// count adds an ended branch to the successes or the failures of its fan.
func (n *node) count(branch *node, ended *result) {
	fan := n.Fan
	switch {
	case ended.copies != nil:
		fan.Succeeded += ended.copies.Succeeded
		fan.Failed += ended.copies.Failed
	case ended.phase == v1.PhaseSucceeded:
		fan.Succeeded++
	case ended.phase == v1.PhaseFailed:
		fan.Failed++
	}
	// A copy shares its continueOnError with the step as a whole, which is where that applies.
	counts := ended.blocks(branch) || (n.isForEach() && ended.phase == v1.PhaseFailed)
	outweighs := ended.cause.Fatal || (n.isRace() && ended.cause.Reason == v1.ReasonHalted)
	if counts && (fan.Failure == nil || (outweighs && !fan.Failure.Fatal)) {
		fan.Failure = &ended.cause
	}
}

// join is the result of a fan whose branches have all ended.
func (n *node) join(store *store) *result {
	fan := n.Fan
	join := &records.Join{Parts: fan.Parts, Earlier: fan.Earlier, Total: fan.Total, Style: n.step.Join, Step: n.step.Heading(), Race: n.isRace()}
	if n.isParallel() {
		for _, member := range n.step.Children {
			join.Members = append(join.Members, member.Heading())
		}
	}
	ended := success(store.add(&records.Record{Join: join}))
	switch need := n.rules().MinSuccess; {
	case fan.Failure != nil && (need == nil || fan.Failure.Fatal || n.isHalted()):
		ended = failure(*fan.Failure).with(ended.latest)
	case need != nil && fan.Succeeded < *need:
		ended = failuref(v1.ReasonTooFewSuccesses, "%s had %d of the %d successes that it needs", n.title(), fan.Succeeded, *need).with(ended.latest)
		if fan.Failure != nil {
			ended.cause.Message += ": " + fan.Failure.Message
		}
	}
	if n.isForEach() {
		if ended.phase == v1.PhaseSucceeded && n.step.ForEach.AgreeOn != "" {
			return n.vote(store, join, ended.latest)
		}
		ended.copies = &v1.FanOut{Total: fan.Total, Succeeded: fan.Succeeded, Failed: fan.Failed}
	} else if fan.Succeeded+fan.Failed == 0 && ended.phase == v1.PhaseSucceeded {
		ended.latest.Ran = false
	}
	return ended
}
