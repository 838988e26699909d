package ledger

import (
	"context"
	"errors"
	"slices"
	"sort"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Call is a model call that is yet to be made.
type Call struct {
	// Model names it in messages.
	Model    string
	Unpriced bool
	// Cap is the number of output tokens that is asked for, and MinCap the least worth having.
	Cap, MinCap int64
	// Bound is the worst case under a cap. It never falls as the cap grows.
	Bound func(outputCap int64) v1.Amount
	// Loose says that the caller can find a closer Bound, before the cap is lowered or the call refused.
	Loose bool
	// Caveat ends the message of a refusal, to say why Bound is no closer.
	Caveat string
}

// Reservation is permission to make one call. It must be settled exactly once.
type Reservation struct {
	// Cap is the output cap that the call must carry, and Bound its worst case.
	Cap   int64
	Bound v1.Amount

	spender  *Spender
	accounts chain
	// lowered is the refusal that applies if the answer reaches a cap below the one asked for.
	lowered *Refusal
	// uncovered is how many accounts, from the narrowest, have yet to cover the call with a grant.
	uncovered int
}

// Reserve sets a call's worst case aside in every account, and returns when that is durable.
//
// Only money that is spent lowers the cap or refuses the call, with a *Refusal. Where others'
// reservations are in the way, the call waits for its turn.
func (s *Spender) Reserve(ctx context.Context, call Call) (*Reservation, error) {
	if !s.begin() {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	r, err := s.try(ctx, call)
	for errors.Is(err, ErrOutdated) {
		r, err = s.try(ctx, call)
	}
	if err == nil {
		return r, nil
	}
	refusal, _ := errors.AsType[*Refusal](err)
	s.end(v1.Usage{}, refusal)
	if s.open.Err() != nil {
		return nil, ErrClosed
	}
	return nil, err
}

func (s *Spender) try(ctx context.Context, call Call) (*Reservation, error) {
	accounts, err := s.chain(ctx)
	if err != nil {
		return nil, err
	}
	r, err := accounts.await(ctx, call)
	if err != nil {
		return nil, err
	}
	r.spender = s
	s.called.Store(true)
	err = r.cover(ctx)
	if err == nil {
		err = r.recheck(ctx)
	}
	if err != nil {
		r.release(v1.Amount{})
		return nil, err
	}
	return r, nil
}

// recheck finds out whether a period has ended, or a quota has come, while the call waited.
func (r *Reservation) recheck(ctx context.Context) error {
	accounts, err := r.spender.chain(ctx)
	if err == nil && !slices.Equal(accounts, r.accounts) {
		return ErrOutdated
	}
	return err
}

func (c chain) await(ctx context.Context, call Call) (*Reservation, error) {
	w := &waiter{serial: serials.Add(1), wake: make(chan struct{}, 1)}
	c.lock()
	defer func() {
		for _, a := range c {
			a.queue.leave(w)
		}
		c.unlock()
	}()
	for ctx.Err() == nil {
		r, err := c.quote(call)
		if err != nil {
			return nil, err
		}
		w.bound = r.Bound
		if c.hasTurn(w) {
			r.hold()
			return r, nil
		}
		c.unlock()
		select {
		case <-w.wake:
		case <-ctx.Done():
		}
		c.lock()
	}
	return nil, ctx.Err()
}

// quote finds the highest cap that every account can afford.
func (c chain) quote(call Call) (*Reservation, error) {
	r := &Reservation{Cap: call.Cap, Bound: call.Bound(call.Cap), accounts: c, uncovered: len(c)}
	least := min(call.MinCap, call.Cap)
	for _, a := range c {
		if call.Unpriced && a.needsPrice {
			return nil, a.refuseUnpriced(call.Model)
		}
	}
	for _, a := range c {
		if within(r.Bound, a.left()) {
			continue
		}
		if call.Loose {
			return nil, ErrLoose
		}
		if bound := call.Bound(least); !within(bound, a.left()) {
			return nil, a.refuseCall(call, bound)
		}
		r.Cap = int64(sort.Search(int(r.Cap), func(n int) bool { return !within(call.Bound(int64(n)), a.left()) })) - 1
		r.lowered = a.refuseRest(call, r.Cap, r.Bound)
		r.Bound = call.Bound(r.Cap)
	}
	return r, nil
}

// hasTurn reports whether the waiter can go now. If not, it queues at the accounts in its way.
func (c chain) hasTurn(w *waiter) bool {
	turn := true
	for _, a := range c {
		if a.queue.hasOlder(w) || !within(w.bound, a.left().Minus(a.reserved)) {
			a.queue.join(w)
			turn = false
		}
	}
	return turn
}

func (r *Reservation) hold() {
	for _, a := range r.accounts {
		a.reserved = a.reserved.Plus(r.Bound)
		a.grant.uncovered++
		a.grant.bound = decay(a.grant.bound, r.Bound)
		a.grant.peak = greater(a.grant.peak, a.reserved)
	}
}

// cover makes the reservation durable, in the widest account first.
func (r *Reservation) cover(ctx context.Context) error {
	for _, a := range slices.Backward(r.accounts) {
		if err := a.cover(ctx, r.Bound); err != nil {
			return err
		}
		r.uncovered--
	}
	return nil
}

// Lowered reports whether Cap is less than was asked for.
func (r *Reservation) Lowered() bool { return r.lowered != nil }

// Settle replaces the reservation with what the call used, which is nothing if it was not made.
// cutOff says that the answer stopped at its cap.
func (r *Reservation) Settle(usage v1.Usage, cutOff bool) {
	r.release(usage.Amount)
	var refusal *Refusal
	if cutOff {
		refusal = r.lowered
	}
	r.spender.end(usage, refusal)
}

func (r *Reservation) release(cost v1.Amount) {
	r.accounts.lock()
	defer r.accounts.unlock()
	for i, a := range r.accounts {
		if i < r.uncovered {
			a.grant.uncovered--
		} else {
			a.grant.covered = a.grant.covered.Minus(r.Bound)
		}
		a.reserved = a.reserved.Minus(r.Bound)
		a.spent = a.spent.Plus(cost)
		a.grant.cost = decay(a.grant.cost, cost)
		a.queue.wakeFirst()
	}
}
