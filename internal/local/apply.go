package local

import (
	"context"
	"fmt"

	"baton.dev/baton/internal/agent/git"
)

// Apply applies a run's patch to the files around a directory, and returns their top. Below that, a
// plain "git apply" would skip the files outside the directory without a word.
func Apply(ctx context.Context, env Env, dir, patch string) (top string, err error) {
	top = snapshotRoot(dir, env)
	if err := git.New(top, WithoutProviders(env)).Apply(ctx, patch); err != nil {
		return top, fmt.Errorf("the change does not apply to %s: %w", top, err)
	}
	return top, nil
}

// StartedIn is the directory in which the run was started.
func (r *Run) StartedIn() string { return r.header.Setup.Dir }
