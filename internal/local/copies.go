package local

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// idleCopiesDir is inside the temporary folder, and goes with it.
const idleCopiesDir = "idle"

// reuseCopies has workers hand their copies on, unless the program makes them all at once. An idle copy
// is removed only when the run stops, which would then be a wait for nothing.
func (r *Run) reuseCopies(env Env, p *program.Program) Env {
	if !makesCopiesInTurn(p) || !canReuseCopies(r.host.Dir) {
		return env.Without(protocol.EnvIdleCopies + "=")
	}
	return env.With(protocol.EnvIdleCopies + "=" + r.workspacePath(tempDir, idleCopiesDir))
}

// makesCopiesInTurn errs towards yes, but does not reckon with retries.
func makesCopiesInTurn(p *program.Program) bool {
	jumps := slices.ContainsFunc(p.Steps, func(step *program.Step) bool { return len(step.Next) > 0 })
	var earlier *program.Step
	for _, step := range p.Steps {
		if step.Isolation != v1.IsolationScratch && step.Isolation != v1.IsolationMerge {
			continue
		}
		if jumps || isRepeated(step) || earlier != nil && !startTogether(earlier, step) {
			return true
		}
		earlier = step
	}
	return false
}

func isRepeated(step *program.Step) bool {
	return step != nil && (step.Loop != nil || step.ForEach != nil || isRepeated(step.Parent))
}

func startTogether(a, b *program.Step) bool {
	group := a.Parent
	if group != b.Parent || group.Parallel == nil || len(a.Needs)+len(b.Needs) > 0 {
		return false
	}
	return group.Parallel.Concurrency == 0 || int(group.Parallel.Concurrency) >= len(group.Children)
}
