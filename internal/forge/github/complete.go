package github

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// maxPulls bounds the search for the pull request of a fork's commit, for which GitHub has no index.
const maxPulls = 3 * pageSize

// details are what a payload has, and an event has no field for.
type details struct {
	Comment struct {
		Created time.Time `json:"created_at"`
	}
	Review      struct{ ID int64 }
	CheckRun    *struct{}               `json:"check_run"`
	WorkflowRun *struct{ Event string } `json:"workflow_run"`
}

func (a *api) Complete(ctx context.Context, event *v1.Event) error {
	var complete func(repository, context.Context, *v1.Event, details) error
	switch {
	case event.Type == v1.EventComment && event.PullRequest:
		complete = repository.completeComment
	case event.Type == v1.EventReview:
		complete = repository.completeReview
	case event.Type == v1.EventCheckFailed:
		// Baton's own status keeps its author, and so starts nothing.
		if login, err := a.Login(ctx); err != nil || strings.EqualFold(login, event.Author) {
			return err
		}
		complete = repository.completeCheck
	default:
		return nil
	}
	var payload details
	if err := json.Unmarshal([]byte(cmp.Or(event.Payload, "{}")), &payload); err != nil {
		return fmt.Errorf("reading the event's payload: %w", err)
	}
	_, err := in(ctx, a, event.Repository, func(r repository) (any, error) { return nil, complete(r, ctx, event, payload) })
	return err
}

// completeComment adds the head. GitHub does not tell which one the commenter saw, so a fork's is
// taken only if nothing in the fork was pushed to since. A commit's own dates prove nothing.
func (r repository) completeComment(ctx context.Context, event *v1.Event, payload details) error {
	pull, _, err := r.PullRequests.Get(ctx, r.owner, r.name, int(event.Number))
	if err != nil {
		return err
	}
	setPullRequest(event, pull)
	written := payload.Comment.Created
	// Times are in whole seconds, so a push in the comment's own second may have come after it.
	fork := pull.GetHead().GetRepo()
	moved := fork.GetPushedAt().IsZero() || !fork.GetPushedAt().Before(written)
	if fork == nil {
		// The fork is gone, and so is the time of its last push.
		moved = pull.GetUpdatedAt().After(written)
	}
	if event.Fork && moved {
		return forge.ErrMoved
	}
	return nil
}

// completeReview reads all of the pull request's line comments, since a review's own list lacks their lines.
func (r repository) completeReview(ctx context.Context, event *v1.Event, payload details) error {
	event.Comments = nil
	for comment, err := range r.lineComments(ctx, event.Number) {
		if err != nil {
			return err
		}
		if comment.GetPullRequestReviewID() != payload.Review.ID {
			continue
		}
		line := v1.LineComment{Path: comment.GetPath(), Body: comment.GetBody()}
		if comment.GetSide() != "LEFT" {
			line.Line = int32(cmp.Or(comment.GetLine(), comment.GetOriginalLine()))
		}
		event.Comments = append(event.Comments, line)
	}
	// A single comment or a reply is a review without a text of its own.
	if event.Body == "" && len(event.Comments) == 1 {
		event.Body = event.Comments[0].Body
	}
	return nil
}

// completeCheck finds out who pushed the commit, and the open pull request whose head it is.
func (r repository) completeCheck(ctx context.Context, event *v1.Event, payload details) error {
	pusher, err := r.pusher(ctx, event)
	if err != nil {
		return err
	}
	run := payload.WorkflowRun
	if pusher == "" && payload.CheckRun != nil {
		// The branch that it names may be a fork's.
		event.Fork = true
	}
	if pusher == "" && run != nil && (run.Event == "push" || run.Event == "release") {
		// What it calls a branch is a tag.
		event.Branch = ""
		return nil
	}
	pull, err := r.pullAt(ctx, event)
	if pull == nil && event.Fork {
		return cmp.Or(err, forge.ErrOutdated)
	}
	if pull != nil {
		setPullRequest(event, pull)
		pusher = cmp.Or(pusher, pull.GetUser().GetLogin())
	}
	// A workflow's run names whoever started it.
	if run != nil {
		return err
	}
	event.Author = cmp.Or(pusher, event.Author)
	if event.Fork && err == nil {
		return forge.CheckOwnsFork(event.Author, pull.GetHead().GetRepo().GetFullName())
	}
	return err
}

// pusher is whoever pushed the event's commit to the repository's own branch, or else empty.
func (r repository) pusher(ctx context.Context, event *v1.Event) (string, error) {
	if event.Fork {
		return "", nil
	}
	pushes, _, err := r.Repositories.ListRepositoryActivities(ctx, r.owner, r.name, &gh.ListRepositoryActivityOptions{Ref: "refs/heads/" + event.Branch, PerPage: pageSize})
	switch i := slices.IndexFunc(pushes, func(push *gh.RepositoryActivity) bool { return push.After == event.SHA }); {
	case i < 0:
		return "", err
	case i > 0:
		return "", forge.ErrOutdated
	}
	return pushes[0].GetActor().GetLogin(), nil
}

func (r repository) pullAt(ctx context.Context, event *v1.Event) (*gh.PullRequest, error) {
	filter := &gh.PullRequestListOptions{State: "open", Sort: "updated", Direction: "desc", ListOptions: gh.ListOptions{PerPage: pageSize}}
	if !event.Fork {
		filter.Head = r.owner + ":" + event.Branch
	}
	seen := 0
	for pull, err := range r.PullRequests.ListIter(ctx, r.owner, r.name, filter) {
		if err != nil || pull.GetHead().GetSHA() == event.SHA {
			return pull, err
		}
		if seen++; seen == maxPulls {
			break
		}
	}
	return nil, nil
}
