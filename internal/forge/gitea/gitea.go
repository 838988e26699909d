// Package gitea is the API and the webhooks of Gitea and Forgejo.
package gitea

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"sync"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// pageSize is the most that a server gives by default.
const pageSize = 50

type api struct {
	config forge.Config
	// reviewing is held while a review is made, since an account has one draft for a pull request.
	reviewing sync.Mutex
}

// New makes no call.
func New(config forge.Config) (forge.API, error) {
	if config.Token == "" {
		return nil, errors.New("a forge of the type Gitea needs a token")
	}
	return &api{config: config}, nil
}

// repo makes the calls of one method. The SDK keeps the context in its client, so none is shared.
type repo struct {
	*sdk.Client
	owner, name string
}

func (a *api) open(ctx context.Context, repository string) repo {
	// Only the check of the server's version can fail, and an empty one turns that off.
	client, _ := sdk.NewClient(a.config.URL, sdk.SetGiteaVersion(""), sdk.SetContext(ctx), sdk.SetToken(a.config.Token), sdk.SetHTTPClient(a.config.HTTP))
	owner, name, _ := strings.Cut(repository, "/")
	return repo{client, owner, name}
}

// refusal is an answer that is no success. The SDK's own errors lack the status.
type refusal struct {
	*http.Response
	cause error
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s %s: %d %v", r.Request.Method, r.Request.URL.Path, r.StatusCode, r.cause)
}

func (r *refusal) Is(target error) bool {
	return target == forge.ErrNotFound && r.StatusCode == http.StatusNotFound
}

// answer takes the results of a call of the SDK.
func answer[T any](value T, response *sdk.Response, err error) (T, error) {
	if err != nil && response != nil && response.StatusCode >= http.StatusMultipleChoices {
		err = &refusal{response.Response, err}
	}
	return value, err
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.StatusCode
	}
	return 0
}

// pages yields the items of a list. A server may give fewer than it is asked for, and not every
// list links to its next page, so only an empty page is sure to be the end.
func pages[T any](list func(sdk.ListOptions) ([]T, *sdk.Response, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := 1; ; page++ {
			items, err := answer(list(sdk.ListOptions{Page: page, PageSize: pageSize}))
			if err != nil {
				var none T
				yield(none, err)
			}
			if err != nil || len(items) == 0 {
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func loginOf(user *sdk.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}

// RetryAfter follows the header of a proxy, since Gitea itself limits no rate.
func (a *api) RetryAfter(err error) (time.Duration, bool) {
	if refused, ok := errors.AsType[*refusal](err); ok {
		// A conflict is a pull request that was opened meanwhile, which the next try finds.
		return forge.RetryAfter(refused.Header), forge.IsBusy(refused.StatusCode) || refused.StatusCode == http.StatusConflict
	}
	return 0, false
}

func (a *api) Login(ctx context.Context) (string, error) {
	user, err := answer(a.open(ctx, "").GetMyUserInfo())
	return loginOf(user), err
}

func (a *api) DefaultBranch(ctx context.Context, repository string) (string, error) {
	r := a.open(ctx, repository)
	found, err := answer(r.GetRepo(r.owner, r.name))
	if err != nil {
		return "", err
	}
	return found.DefaultBranch, nil
}

// GitCredentials makes no call, since Gitea takes any name with a token.
func (a *api) GitCredentials(context.Context, string) (user, password string, err error) {
	return "baton", a.config.Token, nil
}

func (a *api) SetCommitStatus(ctx context.Context, status forge.CommitStatus) error {
	state := sdk.StatusPending
	if status.Phase == v1.PhaseSucceeded {
		state = sdk.StatusSuccess
	} else if status.Phase.Final() {
		state = sdk.StatusFailure
	}
	r := a.open(ctx, status.Repository)
	_, err := answer(r.CreateStatus(r.owner, r.name, status.SHA, sdk.CreateStatusOption{
		State: state, Context: status.Name, Description: status.Description, TargetURL: status.URL,
	}))
	if statusOf(err) == http.StatusInternalServerError {
		// That is also its answer for a commit that does not exist, for which no wait helps.
		if _, missing := answer(r.GetSingleCommit(r.owner, r.name, status.SHA)); missing != nil {
			return missing
		}
	}
	return err
}
