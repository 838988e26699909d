package compile

import (
	"slices"

	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// checkSessions checks that each conversation has one writer at a time, and one kind of agent.
func (c *compiler) checkSessions() {
	sessions := map[string][]*node{}
	isPrompt := func(step *node) bool { return step.Kind == program.KindPrompt }
	for _, step := range c.nodes {
		session := step.spec.Session
		if session == "" {
			continue
		}
		at, earlier := step.at.In("session"), sessions[session]
		if i := slices.IndexFunc(earlier, func(other *node) bool { return sideBySide(other, step) }); i >= 0 {
			at.Errorf("%q is shared with step '%s', which runs at the same time", diag.Brief(session), earlier[i].Name).
				Hint("give each member of a parallel group its own session, or none")
		} else if i := slices.IndexFunc(earlier, isPrompt); i >= 0 && isPrompt(step) && earlier[i].role.Harness != step.role.Harness {
			at.Errorf("%q is shared with step '%s', which has another harness", diag.Brief(session), earlier[i].Name).
				Hint("a conversation cannot move between agent programs; pass the output instead")
		}
		sessions[session] = append(earlier, step)
	}
}

// checkAttempts refuses loops that cannot end within the limit on attempts.
func (c *compiler) checkAttempts() {
	if certainAttempts(c.root) > program.MaxAttempts {
		c.top.In("steps").Errorf("need more than the limit of %d attempts in a run", program.MaxAttempts).
			Hint("the passes of nested loops multiply; lower a loop.max, or add an until")
	}
}

// certainAttempts is a number of attempts that a successful visit of the step cannot go below.
func certainAttempts(step *node) int {
	spec := step.spec
	if spec.When != "" || spec.ForEach != nil || spec.ContinueOnError || spec.Parallel != nil && spec.Parallel.MinSuccess != nil {
		return 0
	}
	attempts := 0
	if step.IsLeaf() {
		attempts = 1
	}
	for _, member := range step.members {
		attempts += certainAttempts(member)
		if len(member.Next) > 0 || member.OnReject != nil {
			break
		}
	}
	if spec.Loop != nil && spec.Loop.Until == "" {
		attempts *= int(min(spec.Loop.Max, MaxPasses))
	}
	return min(attempts, program.MaxAttempts+1)
}
