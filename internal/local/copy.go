package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/local/checkout"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/program"
)

// ErrUnpushedCommits refuses a run that would publish commits of its user's.
var ErrUnpushedCommits = errors.New("the workflow has a push step, which would publish commits of yours")

// copyPlan is a private copy that has been found safe to make.
type copyPlan struct {
	run  *Run
	from *checkout.Checkout
	git  git.Runner
}

// gitEnv has no more keys than a step gets, since git runs the repository's filters.
func (r *Run) gitEnv() Env {
	list, _ := r.header.Setup.providers(r.host.Env.Get) // Its problems are reported with the models'.
	return without(WithoutProviders(r.host.Env), providers.KeyVariables(list))
}

func (r *Run) planCopy(ctx context.Context) (*copyPlan, error) {
	setup, env := r.header.Setup, r.gitEnv()
	from, err := checkout.Find(ctx, setup.Dir, env)
	if err != nil {
		return nil, err
	}
	plan := &copyPlan{run: r, from: from, git: git.New(from.Top, env)}
	switch {
	case !r.workspace().ForPush:
	case !from.IsRepository():
		r.notices.add(from.Top + " is not in a git repository, so a push will fail.")
	default:
		err = plan.checkRemote(ctx)
	}
	return plan, err
}

// top keeps the checkout's name, which some tools take for the project's.
func (p *copyPlan) top() string { return filepath.Join(copyDir, filepath.Base(p.from.Top)) }

func (p *copyPlan) dir() string { return filepath.Join(p.top(), p.from.Subdir) }

// checkRemote says what a push is going to lack, and refuses one that would publish its user's commits.
func (p *copyPlan) checkRemote(ctx context.Context) error {
	repo, err := p.git.Locate(ctx)
	if err != nil {
		return err
	}
	settings, err := repo.Settings(ctx, p.git)
	if err != nil {
		return err
	}
	var url string
	if source := p.run.program.Git(); source != nil {
		url = source.URL
	}
	to := settings.Destination(url, "")
	if len(to.URLs) == 0 {
		p.run.notices.add("The repository has no remote and the workflow no workspace.git.url, so a push will fail.")
		return nil
	}
	// The compiler has warned of an address that the workflow gives, and an event tells what its forge is.
	if url == "" && p.run.program.Site.URL == "" &&
		slices.ContainsFunc(p.run.program.Steps, infersForge) && protocol.IsUnknownForge(to.Upstream) && protocol.IsUnknownForge(to.UpstreamAsWritten) {
		p.run.notices.add("The remote's host does not tell whether it is GitHub, GitLab or Gitea, so a pull request will fail: set pullRequest.forge.")
	}
	if p.run.header.Setup.IncludeChanges {
		return nil
	}
	commits, err := p.from.Unpushed(ctx, slices.Concat([]string{to.Upstream, to.UpstreamAsWritten}, to.URLs))
	if err != nil || len(commits) == 0 {
		return err
	}
	const room = 400
	return fmt.Errorf("%w that %s lacks: %s: push them first, or pass --include-changes",
		ErrUnpushedCommits, to, clip.Line(strings.Join(commits, ", "), room))
}

func infersForge(step *program.Step) bool {
	return step.Push != nil && step.Push.PullRequest != nil && step.Push.PullRequest.Forge == ""
}

// checkSize refuses a plain directory that could have no snapshots, before any of it is copied.
func (p *copyPlan) checkSize(ctx context.Context) error {
	if p.from.IsRepository() {
		return nil
	}
	defer os.RemoveAll(p.run.path(tempDir))
	store, err := snapshot.Open(p.run.path(tempDir), p.from.Top, snapshot.Options{Getenv: p.git.Env.Get})
	if err != nil {
		return err
	}
	defer store.Close()
	if err := store.CheckSize(ctx); err != nil {
		return fmt.Errorf("%s cannot have a private copy: %w", p.from.Top, err)
	}
	return nil
}

func (p *copyPlan) make(ctx context.Context) error {
	r, include := p.run, p.run.header.Setup.IncludeChanges
	if err := p.checkSize(ctx); err != nil {
		return err
	}
	changes, err := p.from.Uncommitted(ctx)
	if err != nil {
		return err
	}
	runs, err := filepath.EvalSymlinks(r.host.Dir)
	if err != nil {
		return err
	}
	top := filepath.Join(runs, workspacesDir, r.workspace().Name, p.top())
	remaining, err := p.from.Copy(ctx, top, checkout.CopyOptions{IncludeChanges: include, Exclude: runs})
	if err != nil {
		return err
	}
	if r.workspace().ForPush && p.from.IsRepository() {
		if err := git.RecordSettings(ctx, p.git, r.workspacePath(settingsDir)); err != nil {
			return err
		}
	}
	r.notify("The run works in a private copy, and leaves your files as they are: %s", r.Dir())
	switch {
	case len(changes) > 0 && include:
		r.notify("Your uncommitted changes are in the copy: %s", clip.List(changes))
	case len(changes) > 0:
		r.notify("Your uncommitted changes stay out of the copy (--include-changes brings them along): %s", clip.List(changes))
	}
	if len(remaining) > 0 {
		r.notify("These files of the copy name your own directory, and may lead a step there: %s", clip.List(remaining))
	}
	return r.noteStart(ctx, p.from.IsRepository())
}
