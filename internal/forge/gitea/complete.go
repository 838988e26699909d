package gitea

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// maxActivities bounds the search for a push among all that has happened in a repository.
const maxActivities = 6 * pageSize

func (a *api) Complete(ctx context.Context, event *v1.Event) error {
	p, err := parse([]byte(cmp.Or(event.Payload, "{}")))
	if err != nil {
		return err
	}
	r := a.open(ctx, event.Repository)
	if event.PullRequest && event.SHA == "" {
		if err := r.completeHead(event); err != nil {
			return err
		}
	}
	switch event.Type {
	case v1.EventIssueLabeled:
		return a.completeLabel(ctx, event, p)
	case v1.EventReview:
		return r.completeReview(event, p.changedAt())
	case v1.EventCheckFailed:
		// A run of the forge's own CI names whoever started it.
		if err := r.completeCheck(event); err != nil || event.Fork || p.WorkflowRun != nil || p.Run != nil {
			return err
		}
		return r.findPusher(event)
	default:
		return nil
	}
}

// changedAt is the time of the event, to the second. It is zero without a payload.
func (p *payload) changedAt() time.Time {
	if p.PullRequest != nil && p.PullRequest.Updated != nil {
		return *p.PullRequest.Updated
	} else if p.Issue != nil {
		return p.Issue.Updated
	}
	return time.Time{}
}

// completeHead is for an older server, which sends a comment without its pull request.
func (r repo) completeHead(event *v1.Event) error {
	pull, err := answer(r.GetPullRequest(r.owner, r.name, event.Number))
	switch {
	case err != nil:
		return err
	case !hasBranches(pull):
		return fmt.Errorf("the server cannot read pull request %d", event.Number)
	case isFork(pull):
		return fmt.Errorf("the payload names no commit, so it may be that %w", forge.ErrMoved)
	}
	setPull(event, pull)
	return nil
}

// completeReview adds the line comments. The payload lacks the review's id, so it is the latest
// that its author had begun by then, and that has the same text.
func (r repo) completeReview(event *v1.Event, at time.Time) error {
	reviews, err := r.reviewsBy(event.Number, event.Author)
	if err != nil {
		return err
	}
	reviews = slices.DeleteFunc(reviews, func(review *sdk.PullReview) bool {
		return review.State == sdk.ReviewStatePending || review.State == sdk.ReviewStateRequestReview ||
			review.Body != event.Body || !at.IsZero() && review.Submitted.After(at)
	})
	if len(reviews) == 0 {
		return fmt.Errorf("the review has been edited or deleted, or %w", forge.ErrRedundant)
	}
	review := reviews[len(reviews)-1]
	if event.Fork && review.CommitID != "" && review.CommitID != event.SHA {
		return forge.ErrMoved
	}
	comments, err := answer(r.ListPullReviewComments(r.owner, r.name, event.Number, review.ID))
	if err != nil {
		return err
	}
	slices.SortFunc(comments, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	event.URL, event.Comments = cmp.Or(review.HTMLURL, event.URL), nil
	for _, comment := range comments {
		// A comment on a removed line has the line zero.
		event.Comments = append(event.Comments, v1.LineComment{Path: comment.Path, Line: int32(comment.LineNum), Body: comment.Body})
	}
	return nil
}

// completeCheck finds what the commit is the head of. A fork comes last, since anyone can give
// theirs a commit of the repository's own.
func (r repo) completeCheck(event *v1.Event) error {
	var fork *sdk.PullRequest
	for pull, err := range r.openPulls() {
		switch {
		case err != nil:
			return err
		case pull.Head.Sha != event.SHA:
		case isFork(pull):
			fork = pull
		default:
			setPull(event, pull)
			return nil
		}
	}
	for branch, err := range pages(func(page sdk.ListOptions) ([]*sdk.Branch, *sdk.Response, error) {
		return r.ListRepoBranches(r.owner, r.name, sdk.ListRepoBranchesOptions{ListOptions: page})
	}) {
		if err != nil {
			return err
		}
		if branch.Commit != nil && branch.Commit.ID == event.SHA {
			event.Branch = branch.Name
			return nil
		}
	}
	if fork == nil {
		return forge.ErrOutdated
	}
	// The account that reports a check may write, but it is the fork's owner who has made it fail.
	setPull(event, fork)
	event.Author = loginOf(fork.Poster)
	switch {
	case fork.Head.RepoID == fork.Base.RepoID: // With AGit, only its author pushes.
		return nil
	case fork.Head.Repository == nil:
		return forge.ErrOthersFork
	}
	return forge.CheckOwnsFork(event.Author, fork.Head.Repository.FullName)
}

// findPusher names whoever lately pushed the commit to its branch, if anyone did. The account that
// reports a check may write, so each failure of Baton's own push would otherwise start another run.
func (r repo) findPusher(event *v1.Event) error {
	seen := 0
	for activity, err := range pages(func(page sdk.ListOptions) ([]*sdk.Activity, *sdk.Response, error) {
		return r.ListRepoActivityFeeds(r.owner, r.name, sdk.ListRepoActivityFeedsOptions{ListOptions: page})
	}) {
		if seen++; err != nil || seen > maxActivities {
			return err
		}
		var push struct{ HeadCommit struct{ SHA1 string } }
		if activity.OpType == "commit_repo" && activity.RefName == "refs/heads/"+event.Branch &&
			json.Unmarshal([]byte(activity.Content), &push) == nil && push.HeadCommit.SHA1 == event.SHA {
			event.Author = loginOf(activity.ActUser)
			break
		}
	}
	return nil
}
