package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/spend/ledger"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/spend/providers/wire"
	"baton.dev/baton/internal/spend/scripted"
)

// call is one request on its way through the gateway.
type call struct {
	gateway  *Gateway
	caller   *Caller
	run      string
	incoming *http.Request
	// admitting ends when the run is drained.
	admitting context.Context
	// path is the protocol's own, or else relative to the provider's base URL.
	path string
	// keyHeader is set where the key does not go into the protocol's usual header.
	keyHeader string

	request *request
	meter   meter
	redact  redactor
	// reservation is nil before it is made and after it is settled, and for a call that is free.
	reservation *ledger.Reservation
	// counted is the most input that the provider's count allows for, or zero if it gave none.
	counted int64
	// cacheWritten tells other calls whether what this one marks is in the provider's cache.
	cacheWritten func(bool)
	// billable is set while the provider may be charging for the call.
	billable bool
	// status is that of the provider's reply, and charged what the call was settled at.
	status  int
	charged v1.Usage
}

// prepare finds the route, and checks and measures the request.
func (c *call) prepare(ctx context.Context, d *document) error {
	set, err := c.gateway.config.Providers(ctx, c.caller.Namespace)
	if err != nil {
		return fmt.Errorf("finding the providers: %w", err)
	}
	route, err := set.Route(ctx, c.caller.Model)
	if errors.Is(err, providers.ErrNoKey) {
		return err
	} else if err != nil {
		return refuse(http.StatusFailedDependency, "%v", err)
	}
	spoken, _ := wire.ProtocolOf(c.path)
	// OpenAI's two protocols share a base URL, and a script speaks all three.
	if route.Script == nil && (spoken == v1.ProtocolAnthropic) != (route.Protocol == v1.ProtocolAnthropic) {
		return invalid("%s speaks the protocol %s, and the gateway does not translate from %s", c.caller.Model, route.Protocol, spoken)
	}
	c.redact = newRedactor(route.Key)
	d.set(upstreamModel(c.caller.Model.ID, route.Auth), "model")
	if c.request, err = newRequest(d, dialects[spoken], c.caller, route); err != nil {
		return err
	}
	if route.Script != nil {
		c.request.input = max(c.request.input, route.Script.InputTokens(c.scriptCaller(), spoken, d.bytes()))
	}
	c.meter = meter{dialect: dialects[spoken], unfinished: c.request.choices}
	return nil
}

func (c *call) scriptCaller() scripted.Caller {
	return scripted.Caller{
		Run: c.run, Step: c.caller.Step, Path: c.caller.Path, Pass: c.caller.Pass, Try: c.caller.Try,
		ContextWindow: c.caller.Model.ContextWindow,
	}
}

// make reserves, calls and settles.
func (c *call) make(ctx context.Context, w http.ResponseWriter) error {
	c.cacheWritten = func(bool) {}
	defer func() { c.cacheWritten(false) }()
	if c.path != wire.CountTokensPath {
		if err := c.awaitTurn(ctx); err != nil {
			return err
		}
		defer c.settle()
		c.request.finish(c.reservation.Cap)
		if c.reservation.Lowered() {
			w.Header().Set(protocol.CapLoweredHeader, "1")
		}
	}
	ctx, cancel := context.WithTimeout(ctx, c.gateway.config.CallTimeout)
	defer cancel()
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	limit := c.maxSilence()
	timer := time.AfterFunc(limit, func() {
		abandon(refuse(http.StatusGatewayTimeout, "%s sent nothing for %s", c.caller.Model, limit.Round(time.Second)))
	})
	response, err := c.send(ctx)
	timer.Stop()
	if err != nil {
		return c.upstreamError(ctx, err)
	}
	defer response.Body.Close()
	c.status = response.StatusCode
	c.meter.readHeader(response.Header)
	response.Body = watchdog{response.Body, timer, limit}
	return c.relay(ctx, w, response)
}

// awaitTurn waits for the provider's cache, and then for money.
func (c *call) awaitTurn(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.admitting, func() { cancel(errDraining) })()
	if c.request.route.Caches() && len(c.request.marked) > 0 {
		c.cacheWritten = c.gateway.cacheWrites.await(ctx, c.run, c.request.marked, c.request.asksForStream())
	}
	err := c.reserve(ctx)
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// reserve has the provider count the input only where its bytes cannot be paid for.
func (c *call) reserve(ctx context.Context) (err error) {
	seen := c.gateway.surcharges.of(c.surchargeKey())
	quote := c.request.quote(seen)
	quote.Loose = c.request.guessed > baseMargin
	if c.reservation, err = c.caller.Spender.Reserve(ctx, quote); !errors.Is(err, ledger.ErrLoose) {
		return err
	}
	caveat := c.boundByCount(ctx, seen)
	quote = c.request.quote(seen)
	quote.Caveat = caveat
	c.reservation, err = c.caller.Spender.Reserve(ctx, quote)
	return err
}

// settle charges the call, unless that has been done. It comes before the end of the reply is
// passed on, so whoever has read a reply finds it in the spender's usage.
func (c *call) settle() {
	reservation := c.reservation
	if reservation == nil {
		return
	}
	c.reservation = nil
	var usage v1.Usage
	if tokens, ok := c.meter.tokens(); ok {
		usage = c.price(tokens)
		if tokens.AllInput() > 0 {
			c.caller.Spender.Count.Store(c.request.countedAs(tokens.AllInput()))
		}
	} else if c.billable {
		usage = v1.Usage{
			Amount: reservation.Bound, InputTokens: c.request.input, OutputTokens: reservation.Bound.Tokens - c.request.input,
			Calls: 1, Estimated: true, Unpriced: c.request.route.Unpriced,
		}
		usage.USD = max(usage.USD, c.meter.charge)
	}
	if usage.Minus(reservation.Bound) != (v1.Amount{}) {
		c.gateway.config.Log.Info("A provider charged more than a call's upper bound",
			"run", c.run, "model", c.caller.Model.String(), "charged", usage.Amount, "bound", reservation.Bound)
	}
	c.charged = usage
	reservation.Settle(usage, c.meter.cutOff)
}
