package gateway

import (
	"context"
	"errors"
	"net/http"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/ledger"
)

// Authorizer finds the attempt that a model token belongs to.
type Authorizer interface {
	// Authorize returns ErrUnknownToken unless the attempt is live. Any other error is temporary.
	Authorize(ctx context.Context, token protocol.ModelToken) (*Caller, error)
}

// ErrUnknownToken refuses a token that was never valid, or whose attempt has ended.
var ErrUnknownToken = errors.New("the token belongs to no running attempt")

// Caller is a live attempt.
type Caller struct {
	// Revoked is closed when the attempt ends. Its calls in flight are then cut, and charged.
	Revoked <-chan struct{}
	// Namespace is the run's, and empty in a local run.
	Namespace string
	// Model and Fallback, which may be zero, are the only ones that the attempt may call.
	Model, Fallback protocol.Model
	// OnFallback is called before each call to Fallback.
	OnFallback func()
	// OnEnd, if it is set, is told of each call when that has ended.
	OnEnd func(Report)
	// Spender charges each call to all the budgets that bind the attempt.
	Spender *ledger.Spender
	// SessionCount is that of the conversation which the attempt was given, or nil. It serves where
	// the spender's is that of work which is being done over.
	SessionCount *v1.InputCount

	// The rest tells a scripted provider who is asking. Pass is 1 the first time that the step
	// runs, and grows with each loop pass, jump or copy. Try is 1 for a first attempt.
	Step, Path string
	Pass, Try  int32
}

// forRequest is the caller with Model set to the one that a request asks for.
func (c *Caller) forRequest(header http.Header) (*Caller, error) {
	if header.Get(protocol.FallbackHeader) == "" {
		return c, nil
	}
	if c.Fallback.ID == "" {
		return nil, invalid("the step has no fallback model")
	}
	c.OnFallback()
	other := *c
	other.Model = c.Fallback
	return &other, nil
}
