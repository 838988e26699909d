package compile

import (
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// readsField checks the field of a step that the reader can see.
func (v visibility) readsField(at diag.Site, target *node, field string) {
	switch spec := target.spec; field {
	case "results":
		target.KeepsResults = true
		if spec.ForEach == nil && spec.Parallel == nil {
			at.Errorf("reads the results of step '%s', which has neither forEach nor parallel", target.Name).
				Hint("read its output, or whether it has succeeded")
		}
	case "output":
		if target.Kind == program.KindApproval && spec.Output == "" {
			at.Warnf("reads the output of step '%s', which only asks and has none", target.Name).Hint("read its decision.comment")
		}
	case "succeeded", "failed":
		v.warnIfFailureIsNeverSeen(at, target, field)
	case "decision":
		if spec.Approval == nil {
			at.Errorf("reads the decision of step '%s', which has no approval", target.Name).Hint("name the step that asks")
		}
	}
}
