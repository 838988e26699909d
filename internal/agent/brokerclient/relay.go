package brokerclient

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"baton.dev/baton/internal/protocol"
)

const (
	// A forge that fails is tried for about half a minute. The broker is tried for as long as it takes.
	forgeTries      = 6
	firstForgePause = time.Second
	maxReason       = 4 << 10
)

// GitRelay lets git reach the run's repository over the agent's connection, from a port on loopback.
// So git needs no token, a dead leader is noticed as soon as it is for any other request, and the
// cause of a failure is known, which git would keep to itself.
type GitRelay struct {
	client *Client
	server *http.Server
	// path cannot be guessed, since a sidecar could reach the port.
	host, path string
	// fault is the first of the present command.
	fault atomic.Pointer[fault]
}

// fault is why a request has failed.
type fault struct {
	error
	// status is the broker's, or stands for a connection that has failed.
	status int
}

// NewGitRelay starts a relay, which serves one command at a time.
func (c *Client) NewGitRelay(ctx context.Context) (*GitRelay, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &GitRelay{client: c, host: listener.Addr().String(), path: "/" + rand.Text()}
	r.server = &http.Server{Handler: http.StripPrefix(r.path, http.HandlerFunc(r.serve)), ReadHeaderTimeout: handshakeTimeout}
	go func() { _ = r.server.Serve(listener) }() // Git reports a port that is closed.
	return r, nil
}

// URL is the repository's address for git.
func (r *GitRelay) URL() string { return "http://" + r.host + r.path }

// Close ends all requests.
func (r *GitRelay) Close() error { return r.server.Close() }

// Retry runs a git command, and runs it again if its connection was cut. It returns the broker's
// reason for a refusal in place of git's error.
func (r *GitRelay) Retry(ctx context.Context, command func() error) error {
	for failures, waited := 0, false; ; {
		r.fault.Store(nil)
		err := command()
		cause, pause := r.fault.Load(), longestPause
		switch {
		case err == nil || cause == nil || ctx.Err() != nil:
			return err
		case cause.status == http.StatusBadGateway:
			pause = firstForgePause << failures
			if failures++; failures == forgeTries {
				return cause.error
			}
		case cause.status < http.StatusInternalServerError:
			return cause.error
		case !waited:
			waited = true
			r.client.config.OnUnreachable(cause.error)
		}
		// A former leader may go on answering, and only a new connection reaches the new one.
		r.client.http.CloseIdleConnections()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (r *GitRelay) serve(w http.ResponseWriter, in *http.Request) {
	if cause := r.forward(w, in); cause != nil {
		// Git's own hanging up is no cause.
		if in.Context().Err() == nil {
			r.fault.CompareAndSwap(nil, cause)
		}
		panic(http.ErrAbortHandler)
	}
}

func (r *GitRelay) forward(w http.ResponseWriter, in *http.Request) *fault {
	out, err := http.NewRequestWithContext(in.Context(), in.Method, r.client.config.URL+protocol.GitPath+in.URL.RequestURI(), in.Body) //nolint:gosec // It goes to the broker.
	if err != nil {
		return &fault{err, http.StatusBadRequest}
	}
	out.ContentLength, out.Header = in.ContentLength, in.Header.Clone()
	out.Header.Set("Authorization", "Bearer "+string(r.client.secret))
	response, err := r.client.http.Transport.RoundTrip(out)
	if err != nil {
		return &fault{err, http.StatusServiceUnavailable}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxReason))
		return &fault{errors.New(strings.ToValidUTF8(string(bytes.TrimSpace(reason)), "")), response.StatusCode}
	}
	// A forge may answer a push before it has read all of it.
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
	if _, err := io.Copy(w, response.Body); err != nil {
		// It may have been the forge, which could cut each try.
		return &fault{fmt.Errorf("the transfer was cut short: %w", err), http.StatusBadGateway}
	}
	return nil
}
