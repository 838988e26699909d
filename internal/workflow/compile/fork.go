package compile

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// This file and program/fork.go hold all that a run for a fork's pull request is kept from.

// restrictWorkspace leaves a fork's run a new volume with the event's repository, or no files at all.
func restrictWorkspace(p *program.Program, repository protocol.Repository, ownClaim bool) {
	workspace := p.Workspace
	if workspace == nil {
		return
	}
	if name := workspace.ClaimName; name != "" && !ownClaim {
		workspace.ClaimName, p.LeftOut = "", append(p.LeftOut, "the claim "+name)
	}
	switch git := workspace.Git; {
	case git == nil:
	case !worksIn(workspace, repository):
		workspace.Git, p.LeftOut = &v1.GitSource{URL: repository.URL()}, append(p.LeftOut, "the repository of workspace.git")
	case git.SecretRef != nil:
		git.SecretRef, p.LeftOut = nil, append(p.LeftOut, "the git Secret "+git.SecretRef.Name)
	}
}

// restrictSteps is called before the program is linked, which restricts the Pods.
func restrictSteps(p *program.Program, steps []*node) {
	if len(p.Caches) > 0 {
		p.Caches, p.LeftOut = nil, append(p.LeftOut, "the caches of other runs")
	}
	// An approval that showed a push would fail the run, even where a condition skips that push.
	for _, step := range steps {
		if step.Approval != nil {
			step.Approval.Push = ""
		}
	}
}
