package compile

import (
	"cmp"
	"regexp"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Forges are those of a cluster. An error says why the run's namespace cannot use a repository.
type Forges interface {
	// Named finds a repository by its Forge's name and its path.
	Named(forge, path string) (protocol.Repository, error)
	// At finds one by its address. It is nil unless it is granted, and the error too if it is on no Forge.
	At(address string) (*protocol.Repository, error)
}

// chooseRepository settles what a run on a cluster clones, and whether that is through a Forge. It
// returns why a repository on a Forge is left to be cloned without credentials.
func chooseRepository(top diag.Site, p *program.Program, run *RunRequest, forges Forges) (anonymous error) {
	event := p.Run.Event
	p.Repository, p.Checkout, p.Fork = nil, nil, p.Fork || run.Fork
	if event != nil {
		repository, err := forges.Named(event.Forge, event.Repository)
		if err != nil {
			top.WithSubject("the run").Errorf("has an event that it cannot act on: %v", err).Hint("it starts once the Forge allows that")
			return nil
		}
		if event.Fork {
			restrictWorkspace(p, repository, run.OwnClaim)
		}
		if worksIn(p.Workspace, repository) {
			useEventsRepository(top.WithSubject("the run's event"), p, repository)
			return nil
		}
	}
	if git := p.Git(); git != nil && git.SecretRef == nil {
		if p.Repository, anonymous = forges.At(git.URL); p.Repository != nil && anonymous != nil {
			refuseAnonymous(top.In("workspace.git"), anonymous)
			return nil
		}
	}
	return anonymous
}

func refuseAnonymous(at diag.Site, cause error) {
	at.Errorf("has no credentials: %v", cause).Hint("the run starts once the Forge allows it; or else set workspace.git.secretRef")
}

// worksIn reports whether the workspace is to be a clone of an event's repository.
func worksIn(workspace *v1.Workspace, repository protocol.Repository) bool {
	if workspace == nil || workspace.Git == nil {
		return isOpenToEvent(workspace)
	}
	return strings.EqualFold(repository.Site.PathOf(workspace.Git.URL), repository.Path)
}

// isOpenToEvent reports whether a workspace without a repository would get that of an event.
func isOpenToEvent(workspace *v1.Workspace) bool {
	return workspace == nil || workspace.Type != v1.WorkspaceNone && workspace.ClaimName == ""
}

func useEventsRepository(at diag.Site, p *program.Program, repository protocol.Repository) {
	event := p.Run.Event
	p.Workspace = cmp.Or(p.Workspace, &v1.Workspace{})
	p.Workspace.Git = cmp.Or(p.Workspace.Git, &v1.GitSource{URL: repository.URL()})
	git := p.Workspace.Git
	if git.SecretRef == nil {
		p.Repository = &repository
	}
	if event.SHA == "" && !event.Fork {
		return
	}
	if !commitID.MatchString(event.SHA) {
		at.Errorf("has the sha %q, which is not the whole id of a commit", diag.Brief(event.SHA))
	}
	git.Ref, p.Checkout = event.Branch, &protocol.Checkout{Commit: event.SHA}
	if event.PullRequest {
		p.Checkout.From = repository.PullRequestRef(event.Number)
	}
	if event.Fork {
		git.Ref, p.Checkout.Base = "", cmp.Or(event.Base, "HEAD")
	}
	checkGitRef(at.WithSubject("the branch of the run's event"), cmp.Or(git.Ref, p.Checkout.Base))
}

// awaitsEvent reports whether a workflow is checked without the event that will give it a repository.
func (c *compiler) awaitsEvent() bool {
	if c.call != nil {
		return c.call.step.owner.awaitsEvent()
	}
	if !isOpenToEvent(c.program.Workspace) {
		return false
	}
	return c.program.Run.Event != nil || c.opts.Run == nil && len(c.spec.Triggers) > 0
}
