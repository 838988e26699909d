// Package broker serves the agent protocol: it hands an attempt to a waiting agent, takes its
// result, and tells the gateway and the proxy of forges which attempt is calling.
package broker

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/spend/gateway"
)

// Run is a runner, as agents see it.
type Run interface {
	RequestWork(ctx context.Context, worker, key string) (protocol.Assignment, error)
	NeedsResult(ctx context.Context, key string) (bool, error)
	AllowMerge(ctx context.Context, key string, result *protocol.Result) error
	StorePart(ctx context.Context, key string, data []byte) error
	ReadCache(ctx context.Context, key, cache, name string) ([]byte, error)
	WriteCache(ctx context.Context, key, cache, name string, data []byte) error
	StoreTranscript(ctx context.Context, key string, part int32, packed []byte) error
	DraftTranscript(ctx context.Context, key string, parts int32, packed []byte) error
	Finish(ctx context.Context, key string, result protocol.Result) error
	Authorize(ctx context.Context, key string) (*gateway.Caller, error)
	ForgeCaller(ctx context.Context, key string) (runner.ForgeCaller, error)
}

// Config holds what differs between a cluster and a laptop.
type Config struct {
	// Identify says which worker a token belongs to. It wraps ErrUnidentified for a token that
	// is not valid; any other error is temporary.
	Identify func(ctx context.Context, token string) (worker string, err error)
	// Expects reports whether a run that has not been added may still be. Nil means none.
	Expects func(ctx context.Context, run string) bool
	// CABundle is passed on with each assignment.
	CABundle string
	Log      logr.Logger
}

// ErrUnidentified refuses a worker's token.
var ErrUnidentified = errors.New("the token is not that of a worker")

// errNotYet makes the agents of a run ask again until its runner has started.
var errNotYet = errors.New("the run is not being driven here yet")

// bufferSize is small because a result is copied about ten times on its way to the API server. A
// larger result takes the whole buffer.
const bufferSize = 4 << 20

// Broker routes agents to the runs that have been added to it.
type Broker struct {
	config Config
	// buffer bounds the bytes of the large results that are on their way into records.
	buffer *semaphore.Weighted
	// parts does the same for the parts of blobs.
	parts *semaphore.Weighted
	// posting holds the tokens whose result is being read, so that an attempt posts one at a time.
	posting sync.Map

	mu   sync.RWMutex
	runs map[string]Run
}

// New makes a broker with no runs.
func New(config Config) *Broker {
	return &Broker{config: config, buffer: semaphore.NewWeighted(bufferSize), parts: semaphore.NewWeighted(partsInMemory), runs: map[string]Run{}}
}

// Add serves a run's agents until remove is called.
func (b *Broker) Add(id string, run Run) (remove func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs[id] = run
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.runs[id] == run {
			delete(b.runs, id)
		}
	}
}

// Authorize implements gateway.Authorizer.
func (b *Broker) Authorize(ctx context.Context, token protocol.ModelToken) (*gateway.Caller, error) {
	run, err := b.find(ctx, token)
	if errors.Is(err, runner.ErrNoWork) {
		return nil, gateway.ErrUnknownToken
	} else if err != nil {
		return nil, err
	}
	return run.Authorize(ctx, token.Key())
}

// ForgeCaller says whose request to a Forge this is. It takes the Secret, which no tool of a step has.
func (b *Broker) ForgeCaller(request *http.Request) (runner.ForgeCaller, error) {
	token := protocol.Secret(bearer(request)).ModelToken()
	run, err := b.find(request.Context(), token)
	if err != nil {
		return runner.ForgeCaller{}, err
	}
	return run.ForgeCaller(request.Context(), token.Key())
}

func (b *Broker) find(ctx context.Context, token protocol.ModelToken) (Run, error) {
	b.mu.RLock()
	run := b.runs[token.Run()]
	b.mu.RUnlock()
	switch {
	case run != nil:
		return run, nil
	case b.config.Expects != nil && b.config.Expects(ctx, token.Run()):
		return nil, errNotYet
	}
	return nil, runner.ErrNoWork
}
