// Package proxy is an attempt's way to a Forge. It adds the credentials, which no Pod has, to the few
// requests that the attempt's step needs, and checks the grant for each.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
)

// Config is all that a proxy needs.
type Config struct {
	// Caller says which attempt a request comes from.
	Caller func(*http.Request) (runner.ForgeCaller, error)
	// Open is Registry.OpenFor.
	Open func(ctx context.Context, forge, namespace, repository string) (forges.Connection, error)
	// Cache finds a run, and Live labels it.
	Cache client.Reader
	Live  client.Writer
	Log   logr.Logger
}

type proxy struct {
	Config
	transport http.RoundTripper
}

// handler serves one request of an attempt. It returns an error only before it has begun to answer.
type handler func(http.ResponseWriter, *http.Request, runner.ForgeCaller) error

// New serves protocol.ForgePath.
func New(config Config) http.Handler {
	p := &proxy{Config: config, transport: newTransport()}
	mux := http.NewServeMux()
	mux.Handle("GET "+protocol.GitPath+refsPath, p.serve(p.listRefs))
	mux.Handle("POST "+protocol.GitPath+"/"+uploadPack, p.serve(p.fetch))
	mux.Handle("POST "+protocol.GitPath+"/"+receivePack, p.serve(p.push))
	mux.Handle("POST "+protocol.PullRequestPath, p.serve(p.openPullRequest))
	mux.Handle("POST "+protocol.CommentPath, p.serve(p.putComment))
	return mux
}

// unavailableError is a failure of the forge that may go away.
type unavailableError struct{ error }

func refuse(format string, args ...any) error {
	return protocol.RefusedError(fmt.Sprintf(format, args...))
}

// serve turns errors into the statuses that the protocol gives a meaning.
func (p *proxy) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		err := p.whileAttemptLives(w, request, handle)
		status := http.StatusServiceUnavailable
		switch {
		case err == nil:
			return
		case errors.Is(err, runner.ErrNoWork):
			status = http.StatusGone
		case errors.As(err, new(protocol.RefusedError)):
			status = http.StatusConflict
		case errors.As(err, new(unavailableError)):
			status = http.StatusBadGateway
		}
		p.Log.V(1).Info("Refused an agent's request", "path", request.URL.Path, "status", status, "cause", err.Error())
		http.Error(w, err.Error(), status)
	}
}

func (p *proxy) whileAttemptLives(w http.ResponseWriter, request *http.Request, handle handler) error {
	caller, err := p.Caller(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	go func() {
		select {
		case <-caller.Revoked:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err = handle(w, request.WithContext(ctx), caller); err != nil && ctx.Err() != nil {
		return runner.ErrStopped // The next leader may have the attempt.
	}
	return err
}

// open checks the grant, and connects.
func (p *proxy) open(ctx context.Context, caller runner.ForgeCaller, name, repository string) (forges.Connection, error) {
	connection, err := p.Open(ctx, name, caller.Namespace, repository)
	switch {
	case errors.Is(err, forges.ErrNotGranted):
		return connection, refuse("%v", err)
	case err != nil:
		return connection, refuse("Forge %s cannot be used: %v", name, err)
	}
	return connection, nil
}
