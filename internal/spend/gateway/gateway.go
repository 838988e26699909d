// Package gateway sits between the steps and the model providers. It holds the keys, and makes
// no call that a budget could not pay for.
//
// A request is read once (value.go, document.go), checked for what cannot be priced (inspect.go), bounded
// (sections.go, digest.go, bound.go, count.go) and reserved. It may wait for another call to fill the
// provider's cache (cache.go), and is sent on with its model and cap in place (request.go,
// upstream.go, cloud.go). The reply is passed back as it comes (relay.go), and its usage settles the
// reservation (meter.go, usage.go, charge.go).
package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/lru"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/identity"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/spend/providers/wire"
)

// uploadTime bounds how long a request's body may take to arrive.
const uploadTime = 2 * time.Minute

// Config describes a Gateway.
type Config struct {
	Authorizer Authorizer
	// Providers returns those that a namespace may use. It is asked for every call.
	Providers func(ctx context.Context, namespace string) (*providers.Set, error)
	Log       logr.Logger
	// Transport reaches the providers. The default honours HTTPS_PROXY and NO_PROXY.
	Transport http.RoundTripper
	// CallTimeout ends a call that takes longer in all. The default is an hour.
	CallTimeout time.Duration
	// IdleTimeout ends a call whose provider sends nothing for that long, on top of the time that
	// its output cap allows for thinking. The default is five minutes.
	IdleTimeout time.Duration
	// WriteTimeout ends a call whose caller reads nothing for that long. The default is a minute.
	WriteTimeout time.Duration
}

// Gateway is an http.Handler for the providers' own paths, such as /v1/messages.
type Gateway struct {
	config Config
	gates  gates

	memory      memoryLimiter
	surcharges  surcharges
	cacheWrites cacheWrites
	identities  identity.Cache
}

// New makes a gateway.
func New(config Config) *Gateway {
	if config.Transport == nil {
		config.Transport = newTransport()
	}
	config.CallTimeout = cmp.Or(config.CallTimeout, time.Hour)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, 5*time.Minute)
	config.WriteTimeout = cmp.Or(config.WriteTimeout, time.Minute)
	g := &Gateway{config: config, memory: memoryLimiter{open: map[protocol.ModelToken]int64{}}}
	g.identities.Transport, g.identities.Now = config.Transport, time.Now
	g.surcharges.seen = lru.New(maxSurcharges)
	g.gates.byRun = map[string]*gate{}
	g.cacheWrites.byPrefix = lru.New(maxCachedPrefixes)
	return g
}

// ServeHTTP makes one model call.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := g.serve(w, r); errors.Is(err, errReplyBroken) {
		// The caller must not take half a reply for a whole one.
		panic(http.ErrAbortHandler)
	} else if err != nil {
		dialect, _ := wire.ProtocolOf(r.URL.Path)
		writeError(w, dialect, err)
	}
}

func (g *Gateway) serve(w http.ResponseWriter, r *http.Request) error {
	if _, known := wire.ProtocolOf(r.URL.Path); !known || r.Method != http.MethodPost {
		return refuse(http.StatusNotFound, "the gateway serves only POST %s, %s and %s", wire.ChatPath, wire.ResponsesPath, wire.MessagesPath)
	}
	token := tokenOf(r.Header)
	caller, err := g.config.Authorizer.Authorize(r.Context(), token)
	if err != nil {
		return err
	}
	caller, err = caller.forRequest(r.Header)
	if err != nil {
		return err
	}
	release, err := g.memory.take(token, bodyMemory(r.ContentLength))
	if err != nil {
		return err
	}
	defer release()
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	d, err := parseDocument(body)
	if err != nil {
		return err
	}
	releaseOutline, err := g.memory.take(token, outlineMemory(d, r.ContentLength))
	if err != nil {
		return err
	}
	defer releaseOutline()
	admitting, err := g.gates.enter(token.Run())
	if err != nil {
		return err
	}
	defer g.gates.leave(token.Run())
	ctx, stop := callContext(r.Context(), caller)
	defer stop()

	c := &call{gateway: g, caller: caller, run: token.Run(), incoming: r, admitting: admitting, path: r.URL.Path}
	started := time.Now()
	if err = c.prepare(ctx, d); err == nil {
		err = c.make(ctx, w)
	}
	c.report(started, err)
	if err != nil {
		g.config.Log.V(1).Info("A model call failed", "run", c.run, "path", caller.Path, "model", caller.Model.String(), "reason", err.Error())
	}
	return err
}

// callContext ends, with the cause, when the call has to stop.
func callContext(parent context.Context, caller *Caller) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		select {
		case <-caller.Revoked:
			cancel(errRevoked)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func tokenOf(header http.Header) protocol.ModelToken {
	return protocol.ModelToken(cmp.Or(header.Get("X-Api-Key"), strings.TrimPrefix(header.Get("Authorization"), "Bearer ")))
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the request is larger than the limit of %d MiB", wire.MaxRequest>>20)
	if r.ContentLength > wire.MaxRequest {
		return nil, tooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(uploadTime))
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	// A stated length is trusted with only so much memory.
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, wire.MaxRequest))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	return body.Bytes(), nil
}
