package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/clip"
	"baton.dev/baton/internal/agent/proc"
)

const (
	maxLastWords = 600
	// exitGrace is how long a server has to exit once its input is closed.
	exitGrace = 200 * time.Millisecond
)

// Expand fills in each $NAME of a server's variables and headers.
func Expand(spec v1.MCPServer, env proc.Env) v1.MCPServer {
	spec = *spec.DeepCopy()
	for _, values := range []map[string]string{spec.Env, spec.Headers} {
		for name, value := range values {
			values[name] = os.Expand(value, env.Get)
		}
	}
	return spec
}

// link is the way to one server.
type link struct {
	transport sdk.Transport
	// stop ends a command, and returns what it said on stderr.
	stop func() error
}

func open(ctx context.Context, spec v1.MCPServer, dir string, env proc.Env) (link, error) {
	if len(spec.Command) > 0 {
		for name, value := range spec.Env {
			env = env.With(name + "=" + value)
		}
		return launch(ctx, proc.Command{Args: spec.Command, Dir: dir, Env: env})
	}
	client := &http.Client{Transport: withHeaders(spec.Headers), CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(via) > 3 {
			return errors.New("its headers are not sent where it redirects: correct its url")
		}
		return nil
	}}
	transport := &sdk.StreamableClientTransport{Endpoint: spec.URL, HTTPClient: client, DisableStandaloneSSE: true}
	return link{transport, func() error { return nil }}, nil
}

type withHeaders map[string]string

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name, value := range h {
		request.Header.Set(name, value)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func launch(ctx context.Context, command proc.Command) (link, error) {
	serverIn, toServer, err := os.Pipe()
	if err != nil {
		return link{}, err
	}
	defer serverIn.Close()
	fromServer, serverOut, err := os.Pipe()
	if err != nil {
		return link{}, errors.Join(err, toServer.Close())
	}
	defer serverOut.Close()
	stderr := &clip.Ends{Limit: maxLastWords}
	command.Stdin, command.Stdout, command.Stderr = serverIn, serverOut, stderr
	// The server outlives the time that it has to start in.
	running, kill := context.WithCancel(context.WithoutCancel(ctx))
	process, err := command.Start(running)
	if err != nil {
		kill()
		return link{}, errors.Join(err, toServer.Close(), fromServer.Close())
	}
	stop := func() error {
		defer kill()
		_ = toServer.Close() // The session may have done so.
		defer time.AfterFunc(exitGrace, kill).Stop()
		_ = process.Wait() // Its last words say more.
		if words := stderr.String(); words != "" {
			return fmt.Errorf("it said: %s", clip.Line(words, 2*maxLastWords))
		}
		return nil
	}
	return link{&sdk.IOTransport{Reader: fromServer, Writer: toServer}, stop}, nil
}
