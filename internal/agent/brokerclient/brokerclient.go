// Package brokerclient is the agent's side of the protocol: its one connection to the broker.
package brokerclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"baton.dev/baton/internal/protocol"
)

// The leader may move at any time, so a dead connection has to be noticed within seconds.
const (
	dialTimeout      = 2 * time.Second
	handshakeTimeout = 5 * time.Second
	pingAfter        = 5 * time.Second
	pingTimeout      = 10 * time.Second
	firstPause       = 10 * time.Millisecond
	longestPause     = 500 * time.Millisecond
)

// idleTimeout is how long an agent without work keeps trying to reach the broker.
const idleTimeout = 10 * time.Minute

var (
	// ErrGone means that the broker has no work for this agent.
	ErrGone = errors.New("the broker has no work for this agent")
	// ErrTooLarge means that a result is over protocol.MaxResult.
	ErrTooLarge = fmt.Errorf("the result is larger than %d MiB", protocol.MaxResult>>20)
)

// Config says where the broker is and who is calling.
type Config struct {
	URL, CA, Run, IdentityFile string
	// OnUnreachable is called when a request first fails and will be retried.
	OnUnreachable func(error)
}

// Client talks to the broker for one attempt.
type Client struct {
	config   Config
	http     *http.Client
	secret   protocol.Secret
	identity string
	// transferring is held while a part is on its way.
	transferring sync.Mutex
}

// New returns a client that has not connected yet.
func New(config Config) (*Client, error) {
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSHandshakeTimeout: handshakeTimeout,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
	if config.CA != "" {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(config.CA)) {
			return nil, fmt.Errorf("%s holds no PEM certificate", protocol.EnvCA)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13}
	}
	config.URL = strings.TrimSuffix(config.URL, "/")
	return &Client{config: config, http: &http.Client{Transport: transport}, secret: protocol.NewSecret(config.Run)}, nil
}

// Gateway says where and how to call models.
type Gateway struct {
	URL   string
	Token protocol.ModelToken
	// Transport already holds an open connection.
	Transport http.RoundTripper
}

// Gateway shares the client's connection, so that no handshake precedes the first model call.
func (c *Client) Gateway() Gateway {
	return Gateway{URL: c.config.URL + protocol.GatewayPath, Token: c.secret.ModelToken(), Transport: c.http.Transport}
}

// RequestWork waits for an assignment.
func (c *Client) RequestWork(ctx context.Context) (*protocol.Assignment, error) {
	body, err := json.Marshal(protocol.WorkRequest{Version: protocol.Version, Secret: c.secret}) //nolint:gosec // The secret is meant for the broker.
	if err != nil {
		return nil, err
	}
	for {
		if err := c.readIdentity(); err != nil {
			return nil, err
		}
		requestCtx, cancel := context.WithTimeout(ctx, idleTimeout)
		reply, err := c.post(requestCtx, protocol.WorkPath, c.identity, body)
		cancel()
		if err != nil {
			return nil, fmt.Errorf("requesting work: %w", err)
		}
		if len(reply) == 0 {
			continue
		}
		var assignment protocol.Assignment
		if err := json.Unmarshal(reply, &assignment); err != nil {
			return nil, fmt.Errorf("reading the assignment: %w", err)
		}
		return &assignment, nil
	}
}

// readIdentity follows a token that the kubelet rotates, and keeps one that came through a pipe.
func (c *Client) readIdentity() error {
	token, err := os.ReadFile(c.config.IdentityFile)
	if err != nil {
		return fmt.Errorf("reading the worker's identity: %w", err)
	}
	token = bytes.TrimSpace(token)
	if len(token) > 0 {
		c.identity = string(token)
	}
	return nil
}

// AskToMerge returns once the attempt may apply its patch. It returns ErrGone if the attempt has been
// stopped, and a protocol.RefusedError if the result is going to fail the step.
func (c *Client) AskToMerge(ctx context.Context, result *protocol.Result) error {
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if _, err := c.post(ctx, protocol.MergePath, string(c.secret), body); err != nil {
		return fmt.Errorf("asking to apply the patch: %w", err)
	}
	return nil
}

// Post returns once the result is stored.
func (c *Client) Post(ctx context.Context, result *protocol.Result) error {
	body, err := json.Marshal(result)
	if err != nil {
		return err
	}
	if len(body) > protocol.MaxResult {
		return ErrTooLarge
	}
	if _, err := c.post(ctx, protocol.ResultPath, string(c.secret), body); err != nil {
		return fmt.Errorf("posting the result: %w", err)
	}
	return nil
}

// post repeats a request until it has a final answer.
func (c *Client) post(ctx context.Context, path, token string, body []byte) ([]byte, error) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		reply, retry, err := c.try(ctx, path, token, body)
		if !retry {
			return reply, err
		}
		if pause == firstPause && ctx.Err() == nil {
			c.config.OnUnreachable(err)
		}
		// A former leader may go on answering, and only a new connection reaches the new one.
		c.http.CloseIdleConnections()
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (c *Client) try(ctx context.Context, path, token string, body []byte) (reply []byte, retry bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.config.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, true, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	switch status := response.StatusCode; {
	case err != nil:
		return nil, true, err
	case status == http.StatusGone:
		return nil, false, ErrGone
	case status == http.StatusConflict:
		return nil, false, protocol.RefusedError(bytes.TrimSpace(reply))
	case status >= http.StatusMultipleChoices:
		return nil, status >= http.StatusInternalServerError, fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(reply))
	}
	return reply, false, nil
}
