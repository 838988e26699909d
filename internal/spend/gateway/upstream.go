package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/spend/providers/wire"
	"baton.dev/baton/internal/spend/scripted"
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		MaxIdleConnsPerHost: 256,
		// A call that meets a connection which the provider has just closed is charged its
		// bound, so idle ones are given up early.
		IdleConnTimeout: 30 * time.Second,
	}
}

// send passes the request on. It uses no http.Client, so no redirect can take the key elsewhere.
func (c *call) send(ctx context.Context) (*http.Response, error) {
	route, transport := c.request.route, c.gateway.config.Transport
	var connected atomic.Bool
	target, err := c.target()
	if err != nil {
		return nil, err
	}
	// A connection to a token server must not count as one to the provider.
	untraced := ctx
	if route.Script != nil {
		ctx, transport = scripted.WithCaller(ctx, c.scriptCaller()), route.Script
		connected.Store(true)
	} else {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	}
	//nolint:gosec // The host is the provider's, and the path one of the few that are served.
	out, err := http.NewRequestWithContext(ctx, http.MethodPost, target, nil)
	if err != nil {
		return nil, fmt.Errorf("making the request: %w", err)
	}
	out.Header = c.upstreamHeader()
	setBody(out, c.request.pieces())
	if err := c.authorize(untraced, out); err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(out)
	if err != nil {
		c.billable = connected.Load()
		return nil, err
	}
	c.billable = mayBeBilled(response.StatusCode)
	return response, nil
}

// setBody lets the transport read the pieces again, as it must when a connection turns out to be
// closing before the request is out.
func setBody(out *http.Request, pieces net.Buffers) {
	for _, piece := range pieces {
		out.ContentLength += int64(len(piece))
	}
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(slices.Clone(pieces))), nil }
	out.Body, _ = out.GetBody()
}

// statusProxyTimeout is Cloudflare's form of 504.
const statusProxyTimeout = 524

// mayBeBilled is false for a refusal. After a proxy's timeout, the model may well have run.
func mayBeBilled(status int) bool {
	return status < http.StatusMultipleChoices || status == http.StatusGatewayTimeout || status == statusProxyTimeout
}

func (c *call) target() (string, error) {
	route, path := c.request.route, c.path
	switch {
	case route.Script != nil:
		return path, nil
	case route.Protocol != v1.ProtocolAnthropic:
		path = strings.TrimPrefix(path, "/v1")
	case route.Auth == v1.AuthGoogle:
		return c.vertexTarget()
	}
	target := route.BaseURL.JoinPath(path)
	// Like its headers, a caller's query does not go along with a cloud's identity.
	if route.Auth == "" {
		target.RawQuery = strings.Trim(target.RawQuery+"&"+c.incoming.URL.RawQuery, "&")
	}
	return target.String(), nil
}

// passedOn returns the headers that belong to the message, and not to one hop of its way.
func passedOn(header http.Header, without ...string) http.Header {
	header = header.Clone()
	for _, list := range header.Values("Connection") {
		for name := range strings.SplitSeq(list, ",") {
			header.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range append(without, "Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Content-Length") {
		delete(header, name)
	}
	return header
}

func (c *call) upstreamHeader() http.Header {
	route := c.request.route
	// Whose bill a call goes on is for the ModelProvider to say. The reply's encoding is for the
	// transport, since the gateway has to read it.
	header := passedOn(c.incoming.Header,
		"Authorization", "X-Api-Key", "Api-Key", "Cookie", "Openai-Organization", "Openai-Project", "Accept-Encoding", "Expect")
	if route.Auth != "" {
		maps.DeleteFunc(header, func(name string, _ []string) bool { return !slices.Contains(cloudHeaders, name) })
	}
	header.Set("Content-Type", "application/json")
	addProviderHeaders(header, route, c.keyHeader)
	return header
}

// addProviderHeaders puts the key where the protocol has it, unless keyHeader names another place.
func addProviderHeaders(header http.Header, route *providers.Route, keyHeader string) {
	anthropic := route.Protocol == v1.ProtocolAnthropic
	if anthropic && header.Get("Anthropic-Version") == "" {
		header.Set("Anthropic-Version", "2023-06-01")
	}
	for name, value := range route.Headers {
		header.Set(name, value)
	}
	switch {
	case route.Key == "":
	case keyHeader != "":
		header.Set(keyHeader, route.Key)
	case anthropic:
		header.Set("X-Api-Key", route.Key)
	default:
		header.Set("Authorization", "Bearer "+route.Key)
	}
}

// upstreamError explains a call that ended before any of its reply was passed on.
func (c *call) upstreamError(ctx context.Context, err error) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return refuse(http.StatusGatewayTimeout, "%s did not answer within %s", c.caller.Model, c.gateway.config.CallTimeout)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, own := errors.AsType[*wire.Error](err); own {
		return err
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if errors.Is(err, syscall.ECONNREFUSED) {
		err = fmt.Errorf("%w: start the server, or correct its address", err)
	}
	// The error may quote a reply that could not be parsed.
	reason := c.redact.failure([]byte(err.Error()))
	return refuse(http.StatusBadGateway, "calling provider %s: %s", c.caller.Model.Provider, reason)
}
