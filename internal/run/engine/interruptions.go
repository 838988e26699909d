package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// ResetInterruptions is for a run that its own user has stopped, and now lets go on. Such a stop is
// no outcome of a step: each live attempt is made again, even a command's, any number of times. Only a
// command in a finally counts as lost, since it starts once.
func ResetInterruptions(p *program.Program, status *v1.WorkflowRunStatus) {
	for n := range (tree{p, &status.State}).nodes() {
		if leaf := n.Leaf; leaf != nil {
			leaf.Interrupted = 0
			if leaf.Attempt != nil {
				leaf.Attempt.Stopped = n.step.Kind != program.KindRun || !n.step.InFinally()
			}
		}
	}
}
