package local

import (
	"context"
	"errors"
	"os/exec"
	"slices"

	"baton.dev/baton/internal/plan"
)

// ErrUncommitted refuses a run that would publish the user's own unfinished work.
var ErrUncommitted = errors.New("the workflow has a push step, which would publish your uncommitted changes " +
	"along with its own: commit or stash them first")

// checkWorkspace leaves a directory that is no repository to the push step, which says so.
func (h Host) checkWorkspace(ctx context.Context, p *plan.Plan, dir string) error {
	if !slices.ContainsFunc(p.Steps, func(step *plan.Step) bool { return step.Kind == plan.KindPush }) {
		return nil
	}
	status := exec.CommandContext(ctx, "git", "status", "--porcelain", "--untracked-files=normal")
	status.Dir, status.Env = dir, WithoutProviders(h.Env)
	if changes, _ := status.Output(); len(changes) > 0 {
		return ErrUncommitted
	}
	return nil
}
