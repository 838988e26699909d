package compile

import (
	"cmp"
	"slices"

	"baton.dev/baton/internal/workflow/program"
)

// linkApprovals tells each approval of the push that follows it, and warns of a push that its
// nearest approval may not bind.
func (c *compiler) linkApprovals() {
	steps := inRunOrder(c.root)
	for i, step := range steps {
		if step.Approval != nil {
			step.Approval.Push = c.pushAfter(steps, i)
		}
		if step.OnReject != nil {
			c.warnOfRefusedPush(step)
		}
		if step.Kind == program.KindPush && step.Approval == nil {
			c.warnOfUnseenChanges(steps, i)
		}
	}
}

// pushAfter names the first push that can run after the step at a position has begun. One that is
// written earlier can follow only by a loop or a jump.
func (c *compiler) pushAfter(steps []*node, position int) string {
	gate := steps[position]
	for _, step := range slices.Concat(steps[position:], steps[:position]) {
		if step.Kind == program.KindPush && c.followsApproval(gate, step) {
			return step.Name
		}
	}
	return ""
}

func (c *compiler) followsApproval(gate, step *node) bool {
	return step == gate || gate.memberHolding(step) != nil || c.flow.precedes(gate, reader{step, duringWork})
}

// warnOfRefusedPush points out a push that a rejection leads to, since none is made while that holds.
func (c *compiler) warnOfRefusedPush(gate *node) {
	siblings := c.flow.afterRejection(gate)
	for _, push := range c.nodes {
		if push.Kind == program.KindPush && push.spec.When == "" && slices.Contains(siblings, gate.parent.memberHolding(push)) {
			gate.at.In("approval.onReject").Warnf("leads to step '%s', which is refused until this step has been approved", push.Name).
				Hint("put the push after this step, or give it a when")
			return
		}
	}
}

func (c *compiler) warnOfUnseenChanges(steps []*node, position int) {
	const hint = "put an approval on this step, which binds exactly what it shows"
	push, writer := steps[position], ""
	for _, step := range slices.Backward(steps[:position]) {
		if step.WritesWorkspace() {
			writer = step.Name
		}
		if step.Approval == nil || !c.followsApproval(step, push) {
			continue
		}
		writer = cmp.Or(writer, writerBeside(steps, step))
		if shown := step.Approval.Push; shown != push.Name {
			push.at.In("push").Warnf("goes to a branch that nobody has approved, since the approval of '%s' shows only step '%s'", step.Name, shown).
				Hint(hint)
		} else if writer != "" {
			push.at.In("push").Warnf("publishes files that nobody has approved if step '%s' changes any after the approval of '%s'", writer, step.Name).
				Hint(hint)
		}
		return
	}
}

// writerBeside names a step that can change files at the same time as another runs, if there is one.
func writerBeside(steps []*node, other *node) string {
	for _, step := range steps {
		if step.WritesWorkspace() && sideBySide(step, other) {
			return step.Name
		}
	}
	return ""
}
