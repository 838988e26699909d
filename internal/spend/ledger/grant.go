package ledger

import (
	"context"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
)

// firstCall is the guess at a call's worst case before any has been seen: the default output cap
// and a short prompt, on a large model.
var firstCall = v1.Amount{USD: 60 * v1.Dollar / 100, Tokens: 64_000}

// callsAhead is how many calls of the recent size one write should pay for.
const callsAhead = 12

// grant is the durable side of an account.
type grant struct {
	// confirmed is certain to be stored. Spent plus covered stays within it.
	confirmed v1.Amount
	// covered is the part of the reservations that has been let through.
	covered v1.Amount
	// uncovered counts the reservations that wait for a write.
	uncovered int

	// bound and cost are the decaying maxima of recent calls.
	bound, cost v1.Amount
	// peak is the most that was reserved at once since the last proposal.
	peak v1.Amount
	// firstCalls is what Expect was told last.
	firstCalls int
}

func decay(recent, latest v1.Amount) v1.Amount { return greater(scaled(recent, 3, 4), latest) }

// Expect says how many steps have yet to make their first call, so that a grant has room for each.
func (a *Account) Expect(firstCalls int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.grant.firstCalls = firstCalls
}

// Propose returns the grant for the owner's next write. It covers what is spent and reserved and
// the calls that wait, and with ahead it leaves room for calls to come. Only money that is spent, or
// that an earlier grant has let through, takes it above the limit.
//
// A lower grant takes effect at once, since a write that fails may still have been stored. The
// owner makes one write at a time.
func (a *Account) Propose(ahead bool) v1.Amount {
	a.mu.Lock()
	defer a.mu.Unlock()
	open := a.reserved.Plus(a.queue.total())
	if ahead {
		open = a.withHeadroom(open)
	}
	proposal := a.spent.Plus(greater(a.grant.covered, lesser(open, a.left())))
	a.grant.confirmed = lesser(a.grant.confirmed, proposal)
	a.grant.peak = a.reserved
	return proposal
}

// withHeadroom adds room for calls to come. A crash forfeits all of it, so each guess is held to
// a share of the limit.
func (a *Account) withHeadroom(open v1.Amount) v1.Amount {
	g, share := &a.grant, scaled(a.limit, 1, 4)
	together := open.Plus(lesser(scaled(g.bound, int64(g.firstCalls), 1), share))
	// A call that asked for this write leaves its room to the next one. Any other write may be
	// starting a step, whose first call needs room of its own.
	if g.uncovered == 0 {
		next := g.bound
		if next == (v1.Amount{}) {
			next = lesser(firstCall, scaled(a.limit, 1, 3))
		}
		open = open.Plus(next)
	}
	spending := greater(scaled(g.cost, callsAhead, 1), scaled(g.bound, 1, 4))
	return greater(greater(open, g.peak).Plus(lesser(spending, share)), together)
}

// Confirm says that the latest proposal has been stored.
func (a *Account) Confirm(grant v1.Amount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.grant.confirmed = grant
}

// cover returns once a stored grant has room for a reservation.
func (a *Account) cover(ctx context.Context, bound v1.Amount) error {
	if a.tryCover(bound) {
		return nil
	}
	select {
	case a.flushing <- struct{}{}:
		defer func() { <-a.flushing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for !a.tryCover(bound) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !a.coverable(bound) {
			return ErrOutdated
		}
		if err := a.flush(ctx); err != nil {
			return fmt.Errorf("storing a reservation against %s: %w", a.name, err)
		}
	}
	return nil
}

// coverable is false once a lower limit, or another writer, has taken the room of a reservation.
func (a *Account) coverable(bound v1.Amount) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return within(bound, a.left().Minus(a.grant.covered))
}

func (a *Account) tryCover(bound v1.Amount) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	covered := a.grant.covered.Plus(bound)
	if a.flush != nil && !within(a.spent.Plus(covered), a.grant.confirmed) {
		return false
	}
	a.grant.covered = covered
	a.grant.uncovered--
	return true
}
