package compile

import (
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// This file warns of what is valid and cannot do what it was written for, which a run would show
// only after it has been paid for.

// warnIfNothingPrecedes is for a variable that tells of earlier steps.
func (v visibility) warnIfNothingPrecedes(at diag.Site, variable string) {
	precedes := func(step *node) bool { return v.compiler.flow.precedes(step, v.reader) }
	// A followUp is sent only after its own step has run.
	if v.step.parent != nil && !strings.HasSuffix(at.Field(), ".followUp") && !slices.ContainsFunc(v.compiler.nodes, precedes) {
		at.Warnf("reads %s, and no step runs earlier", variable).Hint("the text that the run was started with is input")
	}
}

// warnIfFailureIsNeverSeen is for a test of whether a step has succeeded or failed.
func (v visibility) warnIfFailureIsNeverSeen(at diag.Site, target *node, field string) {
	if v.step.InFinally() {
		return
	}
	for step := range target.outward {
		if step.toleratesFailure() {
			return
		}
	}
	if field == "failed" || v.hasCertainlyRun(target) {
		at.Warnf("tests whether step '%s' has %s, but a failure of that step ends the run first", target.Name, field).
			Hint("give that step continueOnError: true")
	}
}

// hasCertainlyRun is false where a test of the target's success may only ask whether it has run.
func (v visibility) hasCertainlyRun(target *node) bool {
	if v.compiler.flow.skipsPrompts {
		return false
	}
	for step := range target.outward {
		if step == v.step {
			return v.moment >= afterPass
		}
		group := step.parent
		if step.spec.When != "" || group.MaxTransitions > 0 {
			return false
		}
		if holder := group.memberHolding(v.step); holder != nil {
			return group.spec.Parallel == nil && step.position < holder.position
		}
	}
	return false
}

// toleratesFailure reports whether the run can go on after a failure in the step.
func (n *node) toleratesFailure() bool {
	spec := n.spec
	return spec.ContinueOnError || n.KeepGoing || n.OnReject != nil ||
		spec.ForEach != nil && spec.ForEach.MinSuccess != nil || spec.Parallel != nil && spec.Parallel.MinSuccess != nil
}

// warnOfUnknownForge is for a pull request.
func (c *compiler) warnOfUnknownForge(at diag.Site, request *program.PullRequest) {
	git := c.program.Git()
	// Without a Secret, only a Forge can open one on a cluster, and that has a type.
	if git != nil && request != nil && request.Forge == "" && protocol.IsUnknownForge(git.URL) && (git.SecretRef != nil || !c.opts.Cluster) {
		at.Warnf("will fail, since the host of workspace.git.url does not tell whether it is GitHub, GitLab or Gitea").
			Hint("set forge to GitHub, GitLab or Gitea; on any other forge, push the branch without a pullRequest")
	}
}
