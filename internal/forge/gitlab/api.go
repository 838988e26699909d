// Package gitlab is the client and the hooks of GitLab.
package gitlab

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/oauth2"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// maxStatusURL is the longest link that a commit status can have.
const maxStatusURL = 255

// fullPages are the largest that GitLab allows.
var fullPages = gl.ListOptions{PerPage: 100}

type api struct {
	*gl.Client
	site, token string
}

// unlimited leaves rate limits to the retries. The library's own limiter is replaced without a lock
// after the first answer.
type unlimited struct{}

func (unlimited) Wait(context.Context) error { return nil }

// New makes no call.
func New(config forge.Config) (forge.API, error) {
	// As a bearer token, an access token and an OAuth token are both accepted.
	token := gl.OAuthTokenSource{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: config.Token})}
	client, err := gl.NewAuthSourceClient(token,
		gl.WithBaseURL(config.URL), gl.WithHTTPClient(config.HTTP), gl.WithoutRetries(), gl.WithCustomLimiter(unlimited{}))
	return &api{Client: client, site: config.URL, token: config.Token}, err
}

// named says what was not found, which the library leaves out.
func named(err error, what string) error {
	if errors.Is(err, gl.ErrNotFound) {
		return fmt.Errorf("%s was %w on GitLab", what, forge.ErrNotFound)
	}
	return err
}

// isBadRequest reports whether an error is such a refusal, and has these words.
func isBadRequest(err error, words ...string) bool {
	refusal, ok := errors.AsType[*gl.ErrorResponse](err)
	return ok && refusal.StatusCode == http.StatusBadRequest &&
		!slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(refusal.Body, []byte(word)) })
}

func (a *api) RetryAfter(err error) (wait time.Duration, transient bool) {
	refusal, ok := errors.AsType[*gl.ErrorResponse](err)
	if !ok || refusal.Response == nil {
		return 0, false
	}
	// GitLab learns of a new branch some time after its push.
	return forge.RetryAfter(refusal.Response.Header),
		forge.IsBusy(refusal.StatusCode) || refusal.StatusCode == http.StatusConflict || isBadRequest(err, "source_branch", "does not exist")
}

func (a *api) Login(ctx context.Context) (string, error) {
	user, _, err := a.Users.CurrentUser(gl.WithContext(ctx))
	if err != nil {
		return "", named(err, "the token's account")
	}
	return user.Username, nil
}

func (a *api) project(ctx context.Context, path string) (*gl.Project, error) {
	project, _, err := a.Projects.GetProject(path, nil, gl.WithContext(ctx))
	return project, named(err, path)
}

func (a *api) DefaultBranch(ctx context.Context, repository string) (string, error) {
	project, err := a.project(ctx, repository)
	if err != nil {
		return "", err
	}
	return project.DefaultBranch, nil
}

func (a *api) GitCredentials(context.Context, string) (user, password string, err error) {
	return "oauth2", a.token, nil
}

func (a *api) CanWrite(ctx context.Context, repository, login string) (bool, error) {
	users, _, err := a.Users.ListUsers(&gl.ListUsersOptions{Username: &login}, gl.WithContext(ctx))
	if err != nil || len(users) == 0 {
		return false, err
	}
	// This is the highest role from the project, the groups above it and those that are invited to either.
	member, _, err := a.ProjectMembers.GetInheritedProjectMember(repository, users[0].ID, gl.WithContext(ctx))
	if errors.Is(err, gl.ErrNotFound) {
		return false, nil
	}
	return err == nil && member.State == "active" && member.AccessLevel >= gl.DeveloperPermissions, err
}

func (a *api) OpenPullRequest(ctx context.Context, request forge.PullRequest) (forge.Posted, error) {
	merges, within := a.MergeRequests, gl.WithContext(ctx)
	filter := &gl.ListProjectMergeRequestsOptions{State: new("opened"), SourceBranch: &request.Branch, TargetBranch: &request.Target}
	open, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		return merges.ListProjectMergeRequests(request.Repository, filter, within, page)
	})
	if err != nil {
		return forge.Posted{}, named(err, request.Repository)
	}
	var forkID, targetID *int64
	if request.Fork != "" {
		fork, forkErr := a.project(ctx, request.Fork)
		target, targetErr := a.project(ctx, request.Repository)
		if err := cmp.Or(forkErr, targetErr); err != nil {
			return forge.Posted{}, err
		}
		forkID, targetID = &fork.ID, &target.ID
	}
	// Other forks may have a branch of the same name.
	open = slices.DeleteFunc(open, func(m *gl.BasicMergeRequest) bool {
		return m.SourceProjectID != *cmp.Or(forkID, &m.TargetProjectID)
	})

	var merge *gl.MergeRequest
	if len(open) > 0 {
		merge, _, err = merges.UpdateMergeRequest(request.Repository, open[0].IID, &gl.UpdateMergeRequestOptions{Title: &request.Title, Description: &request.Body}, within)
	} else {
		merge, _, err = merges.CreateMergeRequest(cmp.Or(request.Fork, request.Repository), &gl.CreateMergeRequestOptions{
			Title: &request.Title, Description: &request.Body, SourceBranch: &request.Branch, TargetBranch: &request.Target, TargetProjectID: targetID,
		}, within)
	}
	if err != nil {
		return forge.Posted{}, named(err, request.Repository)
	}
	return forge.Posted{ID: merge.IID, URL: merge.WebURL}, nil
}

var states = map[v1.Phase]gl.BuildStateValue{
	v1.PhaseRunning: gl.Running, v1.PhaseWaiting: gl.Running,
	v1.PhaseSucceeded: gl.Success, v1.PhaseSkipped: gl.Success, v1.PhaseFailed: gl.Failed, v1.PhaseCancelled: gl.Canceled,
}

func (a *api) SetCommitStatus(ctx context.Context, status forge.CommitStatus) error {
	body := &gl.SetCommitStatusOptions{Name: &status.Name, State: cmp.Or(states[status.Phase], gl.Pending), Description: &status.Description}
	if status.URL != "" && len(status.URL) <= maxStatusURL {
		body.TargetURL = &status.URL
	}
	_, _, err := a.Commits.SetCommitStatus(status.Repository, status.SHA, body, gl.WithContext(ctx))
	if errors.Is(err, gl.ErrNotFound) {
		// A status needs a ref, and a fork's commit is on no branch of the project.
		var merges []*gl.BasicMergeRequest
		if merges, err = a.mergesWith(ctx, status.Repository, status.SHA); err == nil && len(merges) == 0 {
			err = gl.ErrNotFound
		} else if err == nil {
			body.Ref = new(headRef(merges[0].IID))
			_, _, err = a.Commits.SetCommitStatus(status.Repository, status.SHA, body, gl.WithContext(ctx))
		}
	}
	// A status that has not ended can neither go back nor get the state that it has.
	if isBadRequest(err, "Cannot transition status") {
		return nil
	}
	return named(err, "commit "+status.SHA+" of "+status.Repository)
}

func (a *api) mergesWith(ctx context.Context, repository, sha string) ([]*gl.BasicMergeRequest, error) {
	return gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		return a.Commits.ListMergeRequestsByCommit(repository, sha, gl.WithContext(ctx), page)
	})
}

func headRef(number int64) string { return fmt.Sprintf("refs/merge-requests/%d/head", number) }
