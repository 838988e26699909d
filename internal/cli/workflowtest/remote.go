package workflowtest

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/workflow/program"
)

// pushToScratch makes a case's workspace a repository, and has its program push to a remote beside
// that. No pull request is opened, so that nothing leaves the machine.
func pushToScratch(ctx context.Context, p *program.Program, env local.Env, workspace string) error {
	remote := filepath.Join(filepath.Dir(workspace), "remote.git")
	p.Workspace = cmp.Or(p.Workspace, &v1.Workspace{})
	p.Workspace.Git = &v1.GitSource{URL: remote}
	for _, step := range p.Steps {
		if step.Push != nil {
			step.Push.PullRequest = nil
		}
	}
	for _, args := range [][]string{
		{"init", "--bare", "--initial-branch=main", remote},
		{"init", "--initial-branch=main"},
		{"config", "user.name", "Baton"},
		{"config", "user.email", "test@baton.invalid"},
		{"add", "--all"},
		{"commit", "--allow-empty", "--message=Start the test case"},
		{"push", remote, "HEAD:refs/heads/main"},
	} {
		git := exec.CommandContext(ctx, "git", args...)
		// Of the user's environment, GIT_DIR could name their own repository, and their settings could sign or run hooks.
		git.Dir, git.Env = workspace, []string{"PATH=" + env.Get("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := git.CombinedOutput(); err != nil {
			return fmt.Errorf("making a remote for the push: git %s: %w: %s", args[0], err, output)
		}
	}
	return nil
}
