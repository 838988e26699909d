package forge

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"k8s.io/utils/ptr"

	"baton.dev/baton/internal/clip"
)

// retryRequest makes a call until it succeeds, is refused for good, or has no time left. The call has to
// look first whether an earlier one took effect.
func retryRequest(ctx context.Context, call func() (string, error)) (string, error) {
	deadline, _ := ctx.Deadline()
	for pause := time.Second; ; pause = min(2*pause, maxPause) {
		result, err := call()
		wait, transient := retryAfter(err)
		if wait = max(wait, pause); !transient || time.Until(deadline) < wait+time.Second {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(wait):
		}
	}
}

// retryAfter reports whether an error may go away, and how long the forge has asked to wait.
func retryAfter(err error) (wait time.Duration, transient bool) {
	if limit, ok := errors.AsType[*github.AbuseRateLimitError](err); ok {
		return ptr.Deref(limit.RetryAfter, time.Minute), true
	}
	if limit, ok := errors.AsType[*github.RateLimitError](err); ok {
		return time.Until(limit.Rate.Reset.Time), true
	}
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return 0, IsBusy(refusal.Response.StatusCode) || strings.Contains(refusal.Error(), "pull request already exists")
	}
	if refusal, ok := errors.AsType[*gitlab.ErrorResponse](err); ok {
		// GitLab learns of a new branch some time after its push.
		unknownBranch := bytes.Contains(refusal.Body, []byte("source_branch")) && bytes.Contains(refusal.Body, []byte("does not exist"))
		return 0, IsBusy(refusal.Response.StatusCode) || refusal.Response.StatusCode == http.StatusConflict || unknownBranch
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return 0, !lookup.IsNotFound
	}
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return 0, isNetwork && failed.Op != "remote error" || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Request asks for a branch to be merged into a target.
type Request struct{ Branch, Target, Title, Body string }

// OpenRequest opens the request, or updates the branch's open one, and returns the address of its page.
func (p *Project) OpenRequest(ctx context.Context, request Request) (string, error) {
	request.Title, request.Body = clip.Line(request.Title, maxTitle), clip.Middle(request.Body, maxBody)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	open := p.openOnGitHub
	if p.Forge == GitLab {
		open = p.openOnGitLab
	}
	page, err := retryRequest(ctx, func() (string, error) { return open(ctx, request) })
	if err != nil {
		// A forge's error may repeat the token.
		return "", errors.New(clip.Line(clip.Redact(err.Error(), p.Token), maxErrorText))
	}
	return page, nil
}
