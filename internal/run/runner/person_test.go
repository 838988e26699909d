package runner_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine/enginetest"
)

// decide gives a leader the answer to each open wait: a rejection where that jumps, and otherwise an
// approval. One that gets lost is given again, as a Decision is.
func (w *world) decide(l *leader) {
	for _, wait := range w.stored().Waits {
		decision := v1.DecisionSpec{Wait: wait.ID, Action: v1.ActionApprove, Message: "on " + string(wait.Path)}
		if wait.OnReject != "" {
			decision.Action = v1.ActionReject
		}
		w.goroutines.Go(func() { _ = l.DecideOnce(l.crashed, fmt.Sprint(wait.ID), decision) })
	}
}

func TestDecisionsAndResultsOutlastFaults(t *testing.T) {
	g, p := NewWithT(t), enginetest.Compile(t, `
steps:
- {name: each, prompt: "{{item}}", forEach: {items: '["x", "y"]', minSuccess: 0}}
- {name: gate, approval: {onReject: {goto: redo}}}
- {name: passed, run: passed}
- {name: redo, prompt: "${{ steps.gate.decision.comment }}"}
- {name: last, approval: {}}
output: ${{ [steps.each.results.map(r, r.item), steps.gate.decision.comment, steps.passed.visits, steps.last.decision.approved] }}`)
	succeeded := 0
	for seed := range *seeds / 10 {
		run := simulate(t, p, seed, frequentFaults)
		g.Expect(run.violations).To(BeEmpty(), "seed %d", seed)
		if run.phase == v1.PhaseSucceeded {
			succeeded++
			g.Expect(run.output).To(Equal(`[["x","y"],"on gate",0,true]`), "seed %d", seed)
		}
	}
	g.Expect(succeeded).To(BeNumerically(">", *seeds/20))
}
