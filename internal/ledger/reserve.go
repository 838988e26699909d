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
}

// Reservation is leave to make one call. It must be settled exactly once.
type Reservation struct {
	// Cap is the output cap that the call must carry, and Bound its worst case.
	Cap   int64
	Bound v1.Amount

	tab *Tab
	// lowered is the refusal that applies if the answer reaches a cap below the one asked for.
	lowered *Refusal
	// uncovered is how many accounts, from the narrowest, have yet to cover the call with a grant.
	uncovered int
}

// Reserve sets a call's worst case aside in every account, and returns when that is durable.
//
// Only money that is spent lowers the cap or refuses the call, with a *Refusal. Where others'
// reservations are in the way, the call waits for its turn.
func (t *Tab) Reserve(ctx context.Context, call Call) (*Reservation, error) {
	if !t.begin() {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.open, cancel)()

	r, err := t.await(ctx, call)
	if err != nil {
		refusal, _ := errors.AsType[*Refusal](err)
		t.end(v1.Usage{}, refusal)
	} else if err = r.cover(ctx); err != nil {
		r.Settle(v1.Usage{}, false)
	}
	switch {
	case err == nil:
		return r, nil
	case t.open.Err() != nil:
		return nil, ErrClosed
	default:
		return nil, err
	}
}

func (t *Tab) await(ctx context.Context, call Call) (*Reservation, error) {
	w := &waiter{serial: serials.Add(1), wake: make(chan struct{}, 1)}
	t.lockAccounts()
	defer func() {
		for _, a := range t.accounts {
			a.queue.leave(w)
		}
		t.unlockAccounts()
	}()
	for ctx.Err() == nil {
		r, err := t.quote(call)
		if err != nil {
			return nil, err
		}
		if w.bound = r.Bound; t.hasTurn(w) {
			r.hold()
			return r, nil
		}
		t.unlockAccounts()
		select {
		case <-w.wake:
		case <-ctx.Done():
		}
		t.lockAccounts()
	}
	return nil, ctx.Err()
}

// quote finds the highest cap that every account can afford.
func (t *Tab) quote(call Call) (*Reservation, error) {
	r := &Reservation{Cap: call.Cap, Bound: call.Bound(call.Cap), tab: t, uncovered: len(t.accounts)}
	least := min(call.MinCap, call.Cap)
	for _, a := range t.accounts {
		if call.Unpriced && a.needsPrice {
			return nil, a.refuseUnpriced(call.Model)
		}
	}
	for _, a := range t.accounts {
		if within(r.Bound, a.left()) {
			continue
		}
		if bound := call.Bound(least); !within(bound, a.left()) {
			return nil, a.refuseCall(call.Model, bound)
		}
		r.Cap = int64(sort.Search(int(r.Cap), func(n int) bool { return !within(call.Bound(int64(n)), a.left()) })) - 1
		r.lowered = a.refuseRest(call.Model, r.Cap, r.Bound)
		r.Bound = call.Bound(r.Cap)
	}
	return r, nil
}

// hasTurn reports whether the waiter can go now. If not, it queues at the accounts in its way.
func (t *Tab) hasTurn(w *waiter) bool {
	turn := true
	for _, a := range t.accounts {
		if a.queue.hasOlder(w) || !within(w.bound, a.left().Minus(a.reserved)) {
			a.queue.join(w)
			turn = false
		}
	}
	return turn
}

func (r *Reservation) hold() {
	for _, a := range r.tab.accounts {
		a.reserved = a.reserved.Plus(r.Bound)
		a.grant.uncovered++
		a.grant.bound = fade(a.grant.bound, r.Bound)
		a.grant.peak = greater(a.grant.peak, a.reserved)
	}
}

// cover makes the reservation durable, in the widest account first.
func (r *Reservation) cover(ctx context.Context) error {
	for _, a := range slices.Backward(r.tab.accounts) {
		if err := a.cover(ctx, r.Bound); err != nil {
			return err
		}
		r.uncovered--
	}
	return nil
}

// Settle replaces the reservation with what the call used, which is nothing if it was not made.
// cutOff says that the answer stopped at its cap.
func (r *Reservation) Settle(usage v1.Usage, cutOff bool) {
	r.tab.lockAccounts()
	for i, a := range r.tab.accounts {
		if i < r.uncovered {
			a.grant.uncovered--
		} else {
			a.grant.covered = a.grant.covered.Minus(r.Bound)
		}
		a.reserved = a.reserved.Minus(r.Bound)
		a.spent = a.spent.Plus(usage.Amount)
		a.grant.cost = fade(a.grant.cost, usage.Amount)
		a.queue.wakeFirst()
	}
	r.tab.unlockAccounts()

	var refusal *Refusal
	if cutOff {
		refusal = r.lowered
	}
	r.tab.end(usage, refusal)
}
