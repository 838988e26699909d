package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/clip"
)

// These leave room for the mark of a cut, and for a key, under the limits of GitLab's titles (255
// characters), and of GitHub's bodies (65,536) and descriptions of a status (140).
const (
	maxTitle       = 250
	maxBody        = 65_000
	maxDescription = 135
)

var commitID = regexp.MustCompile(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

// shared adds to an API what all types of forge have in common.
type shared struct {
	api   API
	token string
	// login is the latest answer of Login.
	login atomic.Pointer[string]
}

// NewClient makes a Client of an API. It waits out brief failures, keeps the token out of its
// errors, and makes all text that it posts inert and short enough.
func NewClient(api API, token string) Client {
	return &shared{api: api, token: token}
}

func (s *shared) Login(ctx context.Context) (string, error) {
	login, err := retry(ctx, s, s.api.Login)
	if err == nil {
		s.login.Store(&login)
	}
	return login, err
}

func (s *shared) DefaultBranch(ctx context.Context, repository string) (string, error) {
	return within(ctx, s, repository, func(ctx context.Context) (string, error) { return s.api.DefaultBranch(ctx, repository) })
}

func (s *shared) GitCredentials(ctx context.Context, repository string) (user, password string, err error) {
	user, err = within(ctx, s, repository, func(ctx context.Context) (name string, err error) {
		name, password, err = s.api.GitCredentials(ctx, repository)
		return name, err
	})
	return user, password, err
}

func (s *shared) CanWrite(ctx context.Context, repository, login string) (bool, error) {
	// A login becomes a part of an address.
	if strings.Trim(login, ".") == "" || strings.ContainsAny(login, `/\?#%`) {
		return false, nil
	}
	return within(ctx, s, repository, func(ctx context.Context) (bool, error) { return s.api.CanWrite(ctx, repository, login) })
}

func (s *shared) Complete(ctx context.Context, event *v1.Event) error {
	completed, err := within(ctx, s, event.Repository, func(ctx context.Context) (*v1.Event, error) {
		// A try that fails midway leaves nothing behind.
		completed := event.DeepCopy()
		return completed, s.api.Complete(ctx, completed)
	})
	if err == nil {
		*event = *completed
	}
	return err
}

func (s *shared) OpenPullRequest(ctx context.Context, request PullRequest) (Posted, error) {
	if err := checkRepository(cmp.Or(request.Fork, request.Repository)); err != nil {
		return Posted{}, err
	}
	request.Title, request.Body = fitLine(request.Title, maxTitle), fitBody(request.Body)
	if request.Title == "" {
		return Posted{}, errors.New("the title of the pull request is empty")
	}
	return within(ctx, s, request.Repository, func(ctx context.Context) (Posted, error) { return s.api.OpenPullRequest(ctx, request) })
}

func (s *shared) SetCommitStatus(ctx context.Context, status CommitStatus) error {
	if err := checkCommit(status.SHA); err != nil {
		return err
	}
	status.Description = fitLine(status.Description, maxDescription)
	_, err := within(ctx, s, status.Repository, func(ctx context.Context) (any, error) { return nil, s.api.SetCommitStatus(ctx, status) })
	return err
}

// within makes a call that is about a repository.
func within[T any](ctx context.Context, s *shared, repository string, call func(context.Context) (T, error)) (none T, err error) {
	if err := checkRepository(repository); err != nil {
		return none, err
	}
	return retry(ctx, s, call)
}

func checkRepository(repository string) error {
	if !IsRepository(repository) {
		return fmt.Errorf("%.100q is not the path of a repository, such as acme/app", repository)
	}
	return nil
}

func checkCommit(sha string) error {
	if !commitID.MatchString(sha) {
		return fmt.Errorf("%.100q is not the full id of a commit", sha)
	}
	return nil
}

func fitBody(text string) string { return fit(text, maxBody, clip.Middle, Inert) }

// fitLine is for a title, in which not every forge knows code.
func fitLine(text string, limit int) string { return fit(text, limit, clip.Line, inertProse) }

// fit cuts a text before it is made inert, since a cut can turn code into prose. It cuts more if
// that has taken the text past the limit.
func fit(text string, limit int, cut func(string, int) string, inert func(string) string) string {
	for room := limit; ; room -= room / 8 {
		short := cut(text, room)
		if fitted := inert(short); utf8.RuneCountInString(fitted) <= max(limit, utf8.RuneCountInString(short)) {
			return fitted
		}
	}
}
