package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
)

// advanceLoop repeats a step's work until its condition holds or its passes run out.
func (t *transition) advanceLoop(n *node) *result {
	loop := n.Loop
	for {
		if len(n.Children) == 0 {
			n.Failures = nil // The loop has got past those of the pass before.
			loop.Pass++
			t.summaries.of(n.step).Passes = loop.Pass
			n.Children = []*v1.Frame{workFrame(n.Path.Pass(loop.Pass), n.step)}
		}
		pass := t.advance(n.only())
		if pass == nil {
			return nil
		}
		n.Children = nil
		if pass.latest.Ran {
			loop.Latest = pass.latest
		}
		if ended := t.afterPass(n, pass.with(loop.Latest)); ended != nil {
			return ended
		}
	}
}

// afterPass returns the loop's result, or nil if there is to be another pass.
func (t *transition) afterPass(n *node, pass *result) *result {
	loop := n.step.Loop
	switch {
	case pass.phase == v1.PhaseSkipped && n.Loop.Ran:
		return success(n.Loop.Output)
	case pass.phase == v1.PhaseSkipped || pass.blocks(n):
		return pass
	}
	n.bind(*pass)
	// What a copy sees must not depend on how far the others are.
	if n.parent.Visit != nil && !n.program.JournalOfLatestVisits {
		n.parent.updateJournal(*pass)
	}
	if loop.Until != nil {
		done, err := loop.Until.Bool(t.view(n))
		if err != nil {
			return expressionFailure(n, "loop.until", err)
		}
		if done {
			return pass
		}
	}
	switch {
	case n.Loop.Pass < loop.Max:
		return nil
	case loop.Until == nil:
		return pass
	}
	exhausted := failuref(v1.ReasonLoopExhausted, "%s ran all %d passes, and its until never held", n.title(), loop.Max)
	if loop.OnExhausted != v1.ExhaustedContinue {
		return exhausted.with(pass.latest)
	}
	explain(t.summaries.of(n.step), exhausted.cause)
	return pass
}
