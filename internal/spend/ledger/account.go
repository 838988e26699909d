// Package ledger keeps spend within its limits. A call reserves its worst case against every
// account that binds it, is made, and is then settled at its real cost.
//
// An Account is one limit. A Spender charges one attempt's calls to all its accounts. A durable account
// also holds a grant, which its owner stores before the money is spent, so that after a crash
// the stored figure is never below the provider's bill.
package ledger

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Kind says what an account limits. The narrower kinds come first.
type Kind int

// The kinds of account.
const (
	KindStep Kind = iota
	KindRun
	KindQuota
)

// AccountConfig describes an account.
type AccountConfig struct {
	// Name is used in messages, such as "the run's budget".
	Name string
	Kind Kind
	// Quota is the name of the SpendQuota, for an account of KindQuota.
	Quota string
	Limit v1.Limit
	// DefaultUSD says that nobody wrote the dollar limit, so models without a price may pass.
	DefaultUSD bool
	// Spent is the opening balance. After a crash it is the last stored grant.
	Spent v1.Amount
	// Flush has the owner do one write, between Propose and Confirm, and returns when that is
	// done or ctx ends. It may return ErrOutdated. The account is not durable if it is nil.
	Flush func(ctx context.Context) error
}

// Account is one limit, and what has been spent and reserved against it. It is safe for
// concurrent use.
type Account struct {
	name  string
	kind  Kind
	quota string
	// serial orders the locks of a spender's accounts.
	serial uint64
	flush  func(ctx context.Context) error
	// flushing is held around flush, so that calls which arrive together share a write.
	flushing chan struct{}

	mu sync.Mutex
	// limit is the largest int64 in a unit that has none.
	limit v1.Amount
	// needsPrice is set under a dollar limit that someone wrote.
	needsPrice      bool
	spent, reserved v1.Amount
	// others is the part of the limit that other writers have taken.
	others v1.Amount
	queue  queue
	grant  grant
}

// serials numbers accounts and waiting calls in the order in which they are created.
var serials atomic.Uint64

// NewAccount opens an account.
func NewAccount(config AccountConfig) *Account {
	a := &Account{
		name:     config.Name,
		kind:     config.Kind,
		quota:    config.Quota,
		serial:   serials.Add(1),
		flush:    config.Flush,
		flushing: make(chan struct{}, 1),
		spent:    config.Spent,
		grant:    grant{confirmed: config.Spent},
	}
	a.SetLimit(config.Limit, config.DefaultUSD)
	return a
}

// Ceiling is a limit as an amount, with the largest number in a unit that has none.
func Ceiling(limit v1.Limit) v1.Amount {
	ceiling := v1.Amount{USD: math.MaxInt64, Tokens: math.MaxInt64}
	if limit.USD != nil {
		ceiling.USD = *limit.USD
	}
	if limit.Tokens != nil {
		ceiling.Tokens = *limit.Tokens
	}
	return ceiling
}

// SetLimit replaces the limit. Calls that were already admitted go on.
func (a *Account) SetLimit(limit v1.Limit, defaultUSD bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.limit = Ceiling(limit)
	a.needsPrice = limit.USD != nil && !defaultUSD
	a.queue.wakeFirst()
}

// SetOthers says how much of the limit is taken by other writers, who keep accounts of their own.
func (a *Account) SetOthers(taken v1.Amount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.others = taken
	a.queue.wakeFirst()
}

// Left is what the account could give if no call were in flight.
func (a *Account) Left() v1.Amount {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.left()
}

// Balance returns what has been settled, and the worst case of the calls in flight.
func (a *Account) Balance() (spent, reserved v1.Amount) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.spent, a.reserved
}

func (a *Account) left() v1.Amount { return a.limit.Minus(a.spent.Plus(a.others)) }

func within(a, limit v1.Amount) bool { return a.USD <= limit.USD && a.Tokens <= limit.Tokens }

func lesser(a, b v1.Amount) v1.Amount {
	return v1.Amount{USD: min(a.USD, b.USD), Tokens: min(a.Tokens, b.Tokens)}
}

func greater(a, b v1.Amount) v1.Amount {
	return v1.Amount{USD: max(a.USD, b.USD), Tokens: max(a.Tokens, b.Tokens)}
}

// scaled returns a × times ÷ parts. It divides first, so a fraction of any amount is safe.
func scaled(a v1.Amount, times, parts int64) v1.Amount {
	return v1.Amount{USD: a.USD / v1.USD(parts) * v1.USD(times), Tokens: a.Tokens / parts * times}
}
