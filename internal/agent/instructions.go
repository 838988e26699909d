package agent

import (
	"context"
	"fmt"
	"path/filepath"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/agent/instructions"
	"baton.dev/baton/internal/snapshot/history"
)

// withInstructions adds the project's instructions to a system prompt. A step in a copy gets those
// of the workspace, and a fork's run those of the base branch.
func (a *attempt) withInstructions(ctx context.Context, system string) (string, error) {
	h, err := a.history()
	if h == nil || err != nil {
		return system, err
	}
	dir := filepath.Join(a.host.workspace, a.Workdir)
	if filepath.IsAbs(a.Workdir) {
		dir, _ = filepath.EvalSymlinks(a.Workdir) // The step has entered it.
	}
	var files instructions.Files
	err = h.ReadStart(ctx, func(start history.Start) (err error) {
		if a.Fork {
			files, err = instructions.FindInBase(start, git.Base(a.host.workspace), dir)
		} else {
			files, err = instructions.Find(start, dir)
		}
		return err
	})
	if err != nil {
		return "", failure.Or(v1.ReasonWorkspaceError, fmt.Errorf("reading the project's instructions: %w", err))
	}
	return files.AddTo(system, a.Prompt.Model.ContextWindow, a.log), nil
}
