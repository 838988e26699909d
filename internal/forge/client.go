package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Config says where a forge is, and how to sign in there.
type Config struct {
	Type v1.ForgeType
	// URL is the address of the forge's pages.
	URL   string
	Token string
	// AppID and AppKey sign in as a GitHub App, in place of Token.
	AppID  int64
	AppKey []byte
	// HTTP is nil for the default client.
	HTTP *http.Client
}

// Client is a forge's API, as Baton's account. A repository is a path such as acme/app. A call that
// is made again has the effect of one.
type Client interface {
	Calls
	// PutComment posts a comment, or edits the one of Baton's account that has the same key.
	PutComment(ctx context.Context, comment Comment) (Posted, error)
}

// Calls are those that a Client passes on to an API.
type Calls interface {
	// Login is the name of Baton's account, as events have it.
	Login(ctx context.Context) (string, error)
	// DefaultBranch is that of a repository.
	DefaultBranch(ctx context.Context, repository string) (string, error)
	// GitCredentials are a user and a password for git over HTTP.
	GitCredentials(ctx context.Context, repository string) (user, password string, err error)
	// CanWrite reports whether someone may push to a repository.
	CanWrite(ctx context.Context, repository, login string) (bool, error)
	// Complete adds to an event what its payload lacks, such as the head of a pull request that was
	// commented on, or the line comments of a review. It may correct the body of a Review, and the
	// author and the check of a CheckFailed, so those are judged only afterwards. Its error wraps
	// ErrMoved, ErrOthersFork or ErrRedundant if the event is to start nothing.
	Complete(ctx context.Context, event *v1.Event) error
	// OpenPullRequest opens one, or updates the branch's open one.
	OpenPullRequest(ctx context.Context, request PullRequest) (Posted, error)
	// SetCommitStatus replaces the commit's status of the same name.
	SetCommitStatus(ctx context.Context, status CommitStatus) error
}

// Hooks reads what a forge sends. It makes no call.
type Hooks interface {
	// Verify returns ErrSignature unless the delivery was made with the secret.
	Verify(header http.Header, body []byte, secret string) error
	// Events are those of a delivery, without the name of a Forge: none if Baton has no type for it,
	// and one for each label that was added.
	Events(header http.Header, body []byte) ([]v1.Event, error)
}

// EventTime is a payload's time as an event has it, which is nil if the payload has none.
func EventTime(at time.Time) *metav1.Time {
	if at.IsZero() {
		return nil
	}
	return new(metav1.NewTime(at.UTC().Truncate(time.Second)))
}

// ErrSignature refuses a delivery.
var ErrSignature = errors.New("the delivery is not signed with the webhook's secret")

var (
	// ErrMoved refuses a comment on a fork's pull request whose author may not have seen its head.
	ErrMoved = errors.New("the fork has been pushed to since the comment was written")
	// ErrOthersFork refuses a failed check for which nobody answers.
	ErrOthersFork = errors.New("the fork is not that of the pull request's author, so anyone may have pushed the commit")
	// ErrRedundant marks an event that nobody needs to hear of. GitLab sends one for each note of a
	// review, and repeats a pipeline's failure whenever a commit status is added.
	ErrRedundant = errors.New("another event stands for this one")
	// ErrOutdated is the ErrRedundant of a failed check that a later push has overtaken.
	ErrOutdated = fmt.Errorf("the commit is no longer the head of a branch, so %w", ErrRedundant)
)

// CheckOwnsFork says whether the author of a pull request can stand in for whoever pushed to the fork with a path.
func CheckOwnsFork(author, fork string) error {
	if author == "" || !strings.EqualFold(path.Dir(fork), author) {
		return ErrOthersFork
	}
	return nil
}

// PullRequest asks for a branch to be merged into a target.
type PullRequest struct {
	Repository string `json:"repository"`
	// Fork is the repository that has the branch, if that is another.
	Fork   string `json:"fork,omitempty"`
	Branch string `json:"branch"`
	Target string `json:"target"`
	Title  string `json:"title"`
	Body   string `json:"body,omitempty"`
}

// Comment is text for an issue or a pull request.
type Comment struct {
	Subject v1.Subject `json:"subject"`
	// Key tells it from the other comments of Baton's account on the subject.
	Key string `json:"key"`
	// ID is that of an earlier Posted, if it is known. It saves the search for Key, and is trusted.
	ID   int64  `json:"id,omitempty"`
	Body string `json:"body"`
	// Lines are comments on the pull request as of the commit SHA.
	Lines []v1.LineComment `json:"lines,omitempty"`
	SHA   string           `json:"sha,omitempty"`
}

// Posted is a comment or a pull request on a forge.
type Posted struct {
	// ID is the id of a comment, or the number of a pull request.
	ID  int64  `json:"id"`
	URL string `json:"url"`
}

// CommitStatus is the state of a run, as a check of a commit.
type CommitStatus struct {
	Repository, SHA string
	Name            string
	Phase           v1.Phase
	Description     string
	// URL may be empty.
	URL string
}

// Payload is a delivery that was read from a file, without its headers.
type Payload struct {
	Type v1.ForgeType
	// URL is the address of the forge's pages, or is empty if the payload does not tell.
	URL    string
	Events []v1.Event
}
