package gateway

import (
	"net/http"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/providers/wire"
)

// Report is a model call that has ended.
type Report struct {
	Model protocol.Model
	// Started is before any wait for money or for the provider's cache.
	Started, Finished time.Time
	// Usage is what the call was charged.
	Usage v1.Usage
	// Failure is the HTTP status with which the provider or the gateway refused the call, or zero.
	Failure int
}

// report tells the caller how a call ended. A count of tokens is no call of a model.
func (c *call) report(started time.Time, err error) {
	if c.caller.OnEnd == nil || c.path == wire.CountTokensPath {
		return
	}
	report := Report{Model: c.caller.Model, Started: started, Finished: time.Now(), Usage: c.charged}
	if err != nil {
		report.Failure = toWireError(err).Status
	} else if c.status >= http.StatusBadRequest {
		report.Failure = c.status
	}
	c.caller.OnEnd(report)
}
