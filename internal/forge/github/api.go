// Package github is the client and the hooks of github.com, ghe.com and GitHub Enterprise Server.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/forge"
)

const (
	// pageSize is the most that GitHub allows.
	pageSize = 100
	// secondaryWait is what GitHub asks for after a secondary rate limit that names no time.
	secondaryWait = time.Minute
)

type api struct {
	account
}

// repository is one that a client has signed in to.
type repository struct {
	*gh.Client
	owner, name string
}

// New makes no call.
func New(config forge.Config) (forge.API, error) {
	site, err := url.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	to := endpoint{http: config.HTTP, rest: config.URL + "/api/v3/", graphQL: config.URL + "/api/graphql"}
	if host := strings.ToLower(site.Host); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		to.rest, to.graphQL = "https://api."+host+"/", "https://api."+host+"/graphql"
	}
	var signedIn account
	if config.AppID != 0 {
		signedIn, err = newApp(to, config.AppID, config.AppKey)
	} else {
		signedIn, err = newUser(to, config.Token)
	}
	return &api{signedIn}, err
}

// in makes calls about a repository.
func in[T any](ctx context.Context, a *api, path string, call func(repository) (T, error)) (none T, _ error) {
	owner, name, _ := strings.Cut(path, "/")
	if strings.Contains(name, "/") {
		return none, fmt.Errorf("%s is not the path of a repository on GitHub, which has two parts", path)
	}
	access, err := a.access(ctx, owner, name)
	if err != nil {
		return none, err
	}
	result, err := call(repository{access.client, owner, name})
	if err == nil {
		return result, nil
	}
	if statusOf(err) == http.StatusUnauthorized {
		access.revoked.Store(true)
	}
	return none, &callError{error: err, token: access.token}
}

// callError is that of a call about a repository.
type callError struct {
	error
	token string
}

func (e *callError) Error() string { return clip.Redact(e.error.Error(), e.token) }

func (e *callError) Unwrap() error { return e.error }

func (e *callError) Is(target error) bool {
	return target == forge.ErrNotFound && statusOf(e.error) == http.StatusNotFound
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*gh.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

func (a *api) RetryAfter(err error) (wait time.Duration, transient bool) {
	if limit, ok := errors.AsType[*gh.RateLimitError](err); ok {
		return time.Until(limit.Rate.Reset.Time), true
	}
	if limit, ok := errors.AsType[*gh.AbuseRateLimitError](err); ok {
		return max(forge.RetryAfter(limit.Response.Header), ptr.Deref(limit.RetryAfter, secondaryWait)), true
	}
	refusal, ok := errors.AsType[*gh.ErrorResponse](err)
	if !ok {
		return 0, false
	}
	wait = forge.RetryAfter(refusal.Response.Header)
	if strings.Contains(refusal.Message, "secondary rate limit") {
		return cmp.Or(wait, secondaryWait), true
	}
	_, isApp := a.account.(*app)
	_, inRepository := errors.AsType[*callError](err)
	return wait, wait > 0 || forge.IsBusy(refusal.Response.StatusCode) ||
		strings.Contains(refusal.Error(), "pull request already exists") ||
		// The next try gets a new token.
		isApp && inRepository && refusal.Response.StatusCode == http.StatusUnauthorized
}

func (a *api) DefaultBranch(ctx context.Context, path string) (string, error) {
	return in(ctx, a, path, func(r repository) (string, error) {
		found, _, err := r.Repositories.Get(ctx, r.owner, r.name)
		return found.GetDefaultBranch(), err
	})
}

func (a *api) GitCredentials(ctx context.Context, path string) (user, password string, err error) {
	owner, name, _ := strings.Cut(path, "/")
	access, err := a.access(ctx, owner, name)
	if err != nil {
		return "", "", err
	}
	return "x-access-token", access.token, nil
}

func (a *api) CanWrite(ctx context.Context, path, login string) (bool, error) {
	return in(ctx, a, path, func(r repository) (bool, error) {
		level, _, err := r.Repositories.GetPermissionLevel(ctx, r.owner, r.name, url.PathEscape(login))
		if statusOf(err) == http.StatusNotFound {
			return false, nil
		}
		// This is the base of a role: read for triage, write for maintain, and likewise for a custom one.
		return level.GetPermission() == "write" || level.GetPermission() == "admin", err
	})
}

func (a *api) OpenPullRequest(ctx context.Context, request forge.PullRequest) (forge.Posted, error) {
	return in(ctx, a, request.Repository, func(r repository) (forge.Posted, error) {
		headOwner, _, _ := strings.Cut(cmp.Or(request.Fork, request.Repository), "/")
		// Without its owner, the head filter is ignored.
		filter := &gh.PullRequestListOptions{State: "open", Head: headOwner + ":" + request.Branch, Base: request.Target}
		open, _, err := r.PullRequests.List(ctx, r.owner, r.name, filter)
		if err != nil {
			return forge.Posted{}, err
		}
		var pull *gh.PullRequest
		if len(open) > 0 {
			pull, _, err = r.PullRequests.Edit(ctx, r.owner, r.name, open[0].GetNumber(), &gh.PullRequest{Title: &request.Title, Body: &request.Body})
		} else {
			create := gh.CreatePullRequest{Title: &request.Title, Body: &request.Body, Head: request.Branch, Base: request.Target}
			if request.Fork != "" {
				create.Head = filter.Head
			}
			if request.Fork != "" && headOwner == r.owner {
				create.HeadRepo = &request.Fork
			}
			pull, _, err = r.PullRequests.Create(ctx, r.owner, r.name, create)
		}
		return forge.Posted{ID: int64(pull.GetNumber()), URL: pull.GetHTMLURL()}, err
	})
}

var states = map[v1.Phase]string{v1.PhaseSucceeded: "success", v1.PhaseSkipped: "success", v1.PhaseFailed: "failure", v1.PhaseCancelled: "error"}

func (a *api) SetCommitStatus(ctx context.Context, status forge.CommitStatus) error {
	// GitHub refuses a description with a character of four bytes, as most emoji are.
	description := strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '\uFFFD'
		}
		return r
	}, status.Description)
	body := gh.RepoStatus{Context: &status.Name, State: new(cmp.Or(states[status.Phase], "pending")), Description: &description}
	if status.URL != "" {
		body.TargetURL = &status.URL
	}
	_, err := in(ctx, a, status.Repository, func(r repository) (*gh.RepoStatus, error) {
		created, _, err := r.Repositories.CreateStatus(ctx, r.owner, r.name, status.SHA, body)
		return created, err
	})
	return err
}
