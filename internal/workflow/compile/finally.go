package compile

import (
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
)

// finallyTimeout bounds a finally step that sets no timeout, so that a cancelled run ends.
const finallyTimeout = 5 * time.Minute

// checkFinallyDepth holds a finally step, as it is written, to what the CRDs have room to describe.
func checkFinallyDepth(at diag.Site, step v1.Step) {
	const hint = "move those steps to a workflow of their own, and name that in uses"
	if step.Finally != nil {
		at.In("finally").Errorf("cannot be used in a finally step").Hint("add those steps after this one, where they run even if it fails")
	}
	for i, member := range step.Steps {
		if member.Steps != nil {
			at.Element("steps", i).About("step", member.Name).Errorf("is a group inside a finally step, whose members must be leaves").Hint(hint)
		}
	}
}

// compileFinally follows the rest of what is compiled of a finally step.
func compileFinally(step *node) {
	written := step.parent.spec.Finally[step.position]
	if written.Timeout == "" && written.TotalTimeout == "" {
		step.VisitTimeout = finallyTimeout
	}
	if len(written.Next) > 0 {
		step.at.In("next").Errorf("cannot be used in a finally step").Hint("they all run, in order; give those that may be left out a when")
	}
	if written.Approval != nil && written.Approval.OnReject != nil {
		step.at.In("approval.onReject").Errorf("cannot be used in a finally step").Hint("they all run, in order")
	}
	if len(written.Needs) > 0 {
		step.at.In("needs").Errorf("cannot be used in a finally step").Hint("they run in order, after all the steps of their group")
	}
}

// precedesInFinally is precedes for two different steps of one group, of which at least one is in its finally.
func (f flow) precedesInFinally(target, reader *node) bool {
	return reader.IsFinally && (!target.IsFinally || target.position < reader.position) || f.revisited(target.parent)
}

// endsWith reports whether a step is one of the group's finally steps, or inside one.
func (n *node) endsWith(step *node) bool {
	member := n.memberHolding(step)
	return member != nil && member.IsFinally
}
