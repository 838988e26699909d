package main

import (
	"context"

	v1 "baton.dev/baton/api/v1alpha1"
)

// baton runs a workflow whose prompts call the clock.
func (c *cluster) baton(spec v1.WorkflowSpec) launcher {
	return func(ctx context.Context, _ *trial) error {
		_, err := c.submit(ctx, spec)
		return err
	}
}

// batonFanOut runs the same commands as bareFanOut, in a workspace of the given type. An atOnce of zero is the default.
func (c *cluster) batonFanOut(workspace v1.WorkspaceType, atOnce int) launcher {
	return func(ctx context.Context, t *trial) error {
		steps := []v1.Step{fanOf(v1.Step{Name: "fan", Run: c.clock.command(t)}, fanWidth, atOnce)}
		_, err := c.submit(ctx, v1.WorkflowSpec{Workspace: &v1.Workspace{Type: workspace}, Steps: steps})
		return err
	}
}
