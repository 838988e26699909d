package gitlab

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// completePipeline finds out what failed, who is behind it, and its open merge request.
func (a *api) completePipeline(ctx context.Context, event *v1.Event, p *payload) error {
	pipeline := p.Object
	login, err := a.Login(ctx)
	if err != nil {
		return err
	}
	statuses, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.CommitStatus, *gl.Response, error) {
		return a.Commits.GetCommitStatuses(event.Repository, pipeline.SHA, &gl.GetCommitStatusesOptions{ListOptions: fullPages, PipelineID: &pipeline.ID}, gl.WithContext(ctx), page)
	})
	if err != nil {
		return err
	}
	isJob := event.Check != ""
	failed, isRepeat := latestFailure(statuses, login, pipeline.Finished.Time)
	switch {
	case isRepeat, isJob && !slices.ContainsFunc(statuses, hasFailed): // The job may have been retried since.
		return forge.ErrRedundant
	case failed != nil:
		event.Check, event.Author = failed.Name, failed.Author.Username
	case !isJob && slices.ContainsFunc(statuses, hasFailed):
		// Baton's own status has failed, which starts nothing.
		event.Check, event.Author = statuses[slices.IndexFunc(statuses, hasFailed)].Name, login
		return nil
	default:
		// The jobs are those of Baton's own push, or there are none, as when their file is invalid.
		event.Check, event.Author = cmp.Or(event.Check, "pipeline"), cmp.Or(event.Author, p.User.Username)
		isJob = true
	}
	if err := a.findHead(ctx, event, statuses); err != nil {
		return err
	}
	merge, err := a.findMergeRequest(ctx, event, pipeline.Ref)
	if merge == nil && err == nil {
		err = a.checkBranch(ctx, event)
	}
	if err != nil || isJob {
		return err
	}
	// A service outside GitLab reports under its own name.
	if event.Fork && merge != nil && merge.Author != nil {
		event.Author = merge.Author.Username
		return a.checkOwnsFork(ctx, event.Author, merge.SourceProjectID)
	}
	return a.findPusher(ctx, event)
}

func (a *api) checkOwnsFork(ctx context.Context, author string, project int64) error {
	fork, _, err := a.Projects.GetProject(project, nil, gl.WithContext(ctx))
	if errors.Is(err, gl.ErrNotFound) {
		return forge.ErrOthersFork
	} else if err != nil {
		return err
	}
	return forge.CheckOwnsFork(author, fork.PathWithNamespace)
}

func hasFailed(status *gl.CommitStatus) bool {
	return status.Status == "failed" && !status.AllowFailure
}

// latestFailure is that of any account but Baton's. A status that Baton adds to a pipeline which has
// ended makes it end again, and then the failure is a repeat.
func latestFailure(statuses []*gl.CommitStatus, login string, ended time.Time) (failed *gl.CommitStatus, isRepeat bool) {
	var othersEnded, added time.Time
	for _, status := range statuses {
		created, finished := timeOf(status.CreatedAt), timeOf(status.FinishedAt)
		if strings.EqualFold(status.Author.Username, login) {
			// The hook's time may be in whole seconds.
			if created.After(added) && !created.Truncate(time.Second).After(ended) {
				added = created
			}
			continue
		}
		if finished.After(othersEnded) {
			othersEnded = finished
		}
		if hasFailed(status) && (failed == nil || finished.After(timeOf(failed.FinishedAt))) {
			failed = status
		}
	}
	return failed, failed != nil && added.After(othersEnded)
}

// findHead replaces the commit that GitLab has made for a merged results pipeline with the one that it merges.
func (a *api) findHead(ctx context.Context, event *v1.Event, statuses []*gl.CommitStatus) error {
	if len(statuses) == 0 || !strings.HasPrefix(statuses[0].Ref, "refs/merge-requests/") || strings.HasSuffix(statuses[0].Ref, "/head") {
		return nil
	}
	merged, _, err := a.Commits.GetCommit(event.Repository, event.SHA, nil, gl.WithContext(ctx))
	if err == nil && len(merged.ParentIDs) == 2 {
		event.SHA = merged.ParentIDs[1]
	}
	return err
}

func (a *api) findMergeRequest(ctx context.Context, event *v1.Event, ref string) (*gl.BasicMergeRequest, error) {
	merges, err := a.mergesWith(ctx, event.Repository, event.SHA)
	for _, merge := range merges {
		isNamed := merge.IID == event.Number || event.Number == 0 && (merge.SourceBranch == ref || headRef(merge.IID) == ref)
		if isNamed && merge.State == "opened" && merge.SHA == event.SHA {
			event.Number, event.PullRequest, event.Title = merge.IID, true, merge.Title
			event.Branch, event.Base, event.Fork = merge.SourceBranch, merge.TargetBranch, merge.SourceProjectID != merge.TargetProjectID
			return merge, nil
		}
	}
	return nil, err
}

// checkBranch refuses a commit that is not the head of one of the project's own branches.
func (a *api) checkBranch(ctx context.Context, event *v1.Event) error {
	if event.Fork || event.PullRequest {
		return forge.ErrOutdated
	}
	branch, _, err := a.Branches.GetBranch(event.Repository, event.Branch, gl.WithContext(ctx))
	if errors.Is(err, gl.ErrNotFound) || err == nil && (branch.Commit == nil || branch.Commit.ID != event.SHA) {
		return forge.ErrOutdated
	}
	return err
}

// findPusher names whoever lately pushed the commit to its branch, if anyone did.
func (a *api) findPusher(ctx context.Context, event *v1.Event) error {
	pushes, _, err := a.Events.ListProjectVisibleEvents(event.Repository,
		&gl.ListProjectVisibleEventsOptions{ListOptions: fullPages, Action: new(gl.PushedEventType)}, gl.WithContext(ctx))
	for _, push := range pushes {
		if push.PushData.CommitTo == event.SHA && push.PushData.Ref == event.Branch {
			event.Author = push.AuthorUsername
			break
		}
	}
	return err
}
