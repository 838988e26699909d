package engine_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
)

func TestEachPushIsBoundByTheApprovalThatShowedIt(t *testing.T) {
	const ship = `
workflows:
  ship:
    inputs: {branch: {}}
    steps: [{name: gate, when: 'inputs.branch != "unasked"', approval: {}}, {name: ask, prompt: look, signals: {ask: 'ASK:'}}, {name: p, push: {branch: "{{inputs.branch}}", message: m}}]
`
	for name, c := range map[string]struct {
		step string
		// bound has the branch that was approved for each that is pushed.
		bound   map[string]string
		warning v1.Reason
	}{
		"copies": {step: `{name: u, uses: ship, forEach: {items: "['x', 'z']"}, with: {branch: "{{item}}"}}`, bound: map[string]string{"x": "x", "z": "z"}},
		"members": {
			step:  `{name: g, parallel: {}, steps: [{name: u, uses: ship, with: {branch: x}}, {name: v, uses: ship, with: {branch: z}}]}`,
			bound: map[string]string{"x": "x", "z": "z"},
		},
		"a copy that did not ask": {
			step:  `{name: u, uses: ship, forEach: {items: "['x', 'unasked']"}, with: {branch: "{{item}}"}}`,
			bound: map[string]string{"x": "x", "unasked": ""}, warning: v1.ReasonUnapproved,
		},
	} {
		t.Run(name, func(t *testing.T) {
			asks := []reply{says("ASK: now?")}
			g := NewWithT(t)
			run := startEditing(t, ship+"steps: ["+editStep+", "+c.step+"]", script{"u.ask": asks, "v.ask": asks})
			// The questions hold every push back until all approvals are given.
			for _, answer := range []struct {
				reason v1.Reason
				action v1.DecisionAction
			}{{v1.ReasonApproval, v1.ActionApprove}, {v1.ReasonQuestion, v1.ActionAnswer}} {
				for _, wait := range slices.Clone(run.Status.Waits) {
					if wait.Reason == answer.reason {
						g.Expect(run.Go(engine.Decided{DecisionSpec: v1.DecisionSpec{Wait: wait.ID, Action: answer.action, Message: "yes"}})).To(Succeed())
					}
				}
			}

			bound := map[string]string{}
			for _, push := range pushes(run) {
				bound[push.Branch.String()] = push.Approved.Branch
			}
			g.Expect(bound).To(Equal(c.bound))
			g.Expect(run.Step("u.p").Reason).To(Equal(c.warning))
		})
	}
}
