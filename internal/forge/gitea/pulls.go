package gitea

import (
	"cmp"
	"context"
	"iter"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

func (a *api) OpenPullRequest(ctx context.Context, request forge.PullRequest) (forge.Posted, error) {
	r := a.open(ctx, request.Repository)
	// The lookup by base and head may give a closed one.
	for pull, err := range r.openPulls() {
		if err != nil {
			return forge.Posted{}, err
		}
		if pull.Base.Name == request.Target && pull.Head.Name == request.Branch && pull.Head.Repository != nil &&
			strings.EqualFold(pull.Head.Repository.FullName, cmp.Or(request.Fork, request.Repository)) {
			return postedPull(r.EditPullRequest(r.owner, r.name, pull.Index, sdk.EditPullRequestOption{Title: request.Title, Body: &request.Body}))
		}
	}
	head := request.Branch
	if owner, _, isFork := strings.Cut(request.Fork, "/"); isFork {
		head = owner + ":" + head
	}
	return postedPull(r.CreatePullRequest(r.owner, r.name, sdk.CreatePullRequestOption{Head: head, Base: request.Target, Title: request.Title, Body: request.Body}))
}

func postedPull(pull *sdk.PullRequest, response *sdk.Response, err error) (forge.Posted, error) {
	if _, err := answer(pull, response, err); err != nil {
		return forge.Posted{}, err
	}
	return forge.Posted{ID: pull.Index, URL: pull.HTMLURL}, nil
}

func (r repo) openPulls() iter.Seq2[*sdk.PullRequest, error] {
	return func(yield func(*sdk.PullRequest, error) bool) {
		for pull, err := range pages(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
			return r.ListRepoPullRequests(r.owner, r.name, sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen})
		}) {
			// Gitea lists a pull request that it cannot read as null.
			if (err != nil || hasBranches(pull)) && !yield(pull, err) {
				return
			}
		}
	}
}

func hasBranches(pull *sdk.PullRequest) bool {
	return pull != nil && pull.Head != nil && pull.Base != nil
}

// isFork includes a deleted fork, whose id is -1, and AGit, with which any reader can open a pull
// request. That has the id of the base, but no branch.
func isFork(pull *sdk.PullRequest) bool {
	return pull.Head.RepoID != pull.Base.RepoID || pull.Head.Name == ""
}

// setPull makes an event one about a pull request.
func setPull(event *v1.Event, pull *sdk.PullRequest) {
	event.Number, event.PullRequest, event.Title = pull.Index, true, pull.Title
	event.Branch, event.Base, event.SHA, event.Fork = pull.Head.Name, pull.Base.Name, pull.Head.Sha, isFork(pull)
}
