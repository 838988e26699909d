package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/history"
	"baton.dev/baton/internal/snapshot/object"
)

// preparedPush is a push that lacks only the remote's answer. A review and the push itself begin with one.
type preparedPush struct {
	// now is the workspace as it is.
	now     *history.Snapshot
	staging *git.StagingRepo
	request git.PushRequest
	// project is nil without a pull request.
	project *project
}

func (a *attempt) push(ctx context.Context) error {
	p, err := a.preparePush(ctx, a.Push, false)
	if err == nil {
		err = a.publish(ctx, p)
	}
	return failure.Or(v1.ReasonWorkspaceError, err)
}

func (a *attempt) publish(ctx context.Context, p *preparedPush) error {
	approved, branch := a.Push.Approved, p.request.Branch
	if err := refuseOutsideEdits(p.now, approved); err != nil {
		return err
	}
	present := p.request.Snapshot.Head
	if approved != nil {
		if remote := p.request.Destination.String(); remote != approved.Remote {
			return fmt.Errorf("the approval was for a push to %s, but it would now go to %s", approved.Remote, remote)
		}
		if approved.Branch != "" && approved.Branch != branch {
			return fmt.Errorf("the approval was for a push to the branch %s, but it would now go to %s", approved.Branch, branch)
		}
		p.request.Snapshot.Tree, p.request.Snapshot.Head = object.ID(approved.Snapshot), object.ID(approved.Head)
	}
	plan, err := p.staging.Plan(ctx, p.request)
	if err != nil {
		return err
	}
	if err := checkApproved(plan, approved); err != nil {
		return err
	}
	if err := a.refuseSecrets(ctx, plan, a.Push); err != nil {
		return err
	}
	if present != plan.Head {
		a.log.Remarkf("HEAD has moved since the approval, and the commits made since are left out")
	}
	a.result.Pushed = string(p.request.Snapshot.Tree)
	if plan.Commit == "" {
		a.log.Remarkf("there are no changes to push")
		return nil
	}
	if err := plan.Push(ctx); err != nil {
		return err
	}
	a.log.Remarkf("%s is at %.12s", branch, plan.Commit)
	a.result.Output = forge.Public(p.request.Destination.URLs[0]) + "#" + branch
	if p.project != nil {
		if a.result.Output, err = a.openPullRequest(ctx, p.project, branch, plan.Target()); err != nil {
			return fmt.Errorf("%s is pushed, but has no pull request: %w", branch, err)
		}
	}
	return nil
}

// refuseOutsideEdits keeps out what is neither a step's work nor has been shown to an approver.
func refuseOutsideEdits(now *history.Snapshot, approved *protocol.Approved) error {
	since, when := now.LastStep(), "the last step"
	if approved != nil {
		since, when = approved.Seq, "the diff was shown for approval"
	}
	switch edits, err := now.OutsideEdits(since); {
	case err != nil:
		return err
	case len(edits.Files) > 0:
		return fmt.Errorf("nothing was pushed, since these files were changed outside the run after %s: %s", when, clip.List(edits.Files))
	case edits.HeadMoved && approved == nil:
		return errors.New("nothing was pushed, since HEAD was moved outside the run after the last step")
	}
	return nil
}

// checkApproved refuses a plan that would publish anything that the approver was not shown. The
// snapshot is the approved one, but the index, git's rules and the remote may have changed.
func checkApproved(plan *git.Plan, approved *protocol.Approved) error {
	if approved == nil {
		return nil
	}
	if string(plan.Tree) != approved.Tree {
		return errors.New("nothing was pushed, since the repository's index or rules have changed, and the commit would not have the approved files")
	}
	shown := slices.Sorted(slices.Values(approved.Commits))
	for _, commit := range plan.NewCommits() {
		if _, found := slices.BinarySearch(shown, string(commit.ID)); commit.ID != "" && !found {
			return fmt.Errorf("nothing was pushed, since the remote has changed, and would now get a commit that was not approved: %.12s %q",
				commit.ID, clip.Line(commit.Subject(), maxCommitText))
		}
	}
	return nil
}

// preparePush takes a snapshot, and checks all that needs no remote.
func (a *attempt) preparePush(ctx context.Context, push *protocol.Push, branchIsTemplate bool) (*preparedPush, error) {
	access, err := a.access(ctx, push.URL)
	if err != nil {
		return nil, failure.Or(v1.ReasonSetupFailed, err)
	}
	p := &preparedPush{request: git.PushRequest{Message: push.Message.String(), Run: a.host.run, Job: push.Job}}
	if conversation.Blank(p.request.Message) || strings.ContainsRune(p.request.Message, 0) {
		return nil, errors.New("the commit message is empty, or has a NUL byte")
	}
	if !branchIsTemplate {
		p.request.Branch = a.PushBranch()
		p.request.FollowsUp = push.Open.HasBranch(p.request.Branch)
		if err := access.In(access.private).CheckBranch(ctx, p.request.Branch); err != nil {
			return nil, err
		}
	}
	if p.now, err = a.snapshot(ctx); err != nil {
		return nil, err
	}
	// An approved snapshot has passed this in its review.
	if push.Approved == nil {
		if err := refuseUnsearched(p.now); err != nil {
			return nil, err
		}
	}
	p.request.History = a.Files.History
	var settings git.Settings
	if p.staging, settings, err = a.openStaging(ctx, access, p.now.Store); err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, func() error { p.staging.Close(); return nil })
	if p.request.Destination = settings.Destination(push.URL, push.Base); len(p.request.Destination.URLs) == 0 {
		return nil, failure.Newf(v1.ReasonSetupFailed, "there is nowhere to push to: set workspace.git.url, or give the repository a remote named origin")
	}
	listed, err := a.host.listedAsIgnored()
	if err != nil {
		return nil, err
	}
	p.request.Snapshot = toPublish(p.now, p.staging.Head(ctx), listed)
	if push.PullRequest != nil {
		p.project, err = a.project(ctx, access, settings, p.request.Destination, push)
	}
	return p, failure.Or(v1.ReasonSetupFailed, err)
}

func (a *attempt) openStaging(ctx context.Context, access remoteAccess, store *snapshot.Store) (*git.StagingRepo, git.Settings, error) {
	format := store.Objects().Format()
	if a.host.inPod {
		staging, err := git.OpenStagingRepo(ctx, access.Runner, format, access.private)
		return staging, git.Settings{}, err
	}
	repo, err := access.Locate(ctx)
	if err == nil && repo.Top != store.Root() {
		err = fmt.Errorf("the files of %s are not part of the one in %s", store.Root(), repo.Top)
	}
	if err != nil {
		return nil, git.Settings{}, fmt.Errorf("a push needs a git repository: %w", err)
	}
	settings, err := git.RecordedSettings(a.host.gitSettings)
	if a.host.gitSettings == "" || errors.Is(err, fs.ErrNotExist) {
		settings, err = repo.Settings(ctx, access.Runner)
	}
	if err != nil {
		return nil, settings, err
	}
	staging, err := git.OpenLocalStagingRepo(ctx, access.Runner, repo, settings, format, access.private)
	return staging, settings, err
}

// toPublish describes a snapshot to the staging repository.
func toPublish(now *history.Snapshot, head object.ID, listed git.Ignored) git.Snapshot {
	return git.Snapshot{
		Objects: now.Store.Objects(), Tree: now.Tree, Baseline: now.Baseline,
		Head: head, StartHead: now.StartHead(), Nested: now.Store.NestedRepositories(),
		IgnoredAtStart: func(path string) bool { return now.Store.IgnoredAtStart(path) || listed.Covers(path) },
	}
}

// listedAsIgnored reads the list of a run that began without snapshots.
func (h *host) listedAsIgnored() (git.Ignored, error) {
	switch {
	case h.ignoredFile != "":
		return git.ReadIgnored(filepath.Split(h.ignoredFile))
	case h.inPod:
		return git.ReadIgnored(h.workspace, git.IgnoredFile)
	}
	return nil, nil
}
