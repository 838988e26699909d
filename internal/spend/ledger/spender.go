package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	v1 "baton.dev/baton/api/v1alpha1"
)

// ErrClosed refuses a call on a spender that has been closed.
var ErrClosed = errors.New("the attempt has ended")

// ErrOutdated makes a call start again, since the accounts that bind it have changed.
var ErrOutdated = errors.New("the limits have changed")

// ErrLoose turns back a Loose call that cannot be paid for in full. It is no refusal.
var ErrLoose = errors.New("the call needs a closer bound")

// Spender charges one attempt's calls to all the accounts that bind it. It is safe for concurrent use.
type Spender struct {
	// Count is the latest that a provider gave for the attempt's conversation, or nil.
	Count atomic.Pointer[v1.InputCount]

	fixed  []*Account
	shared Shared
	// open ends when the spender is closed.
	open  context.Context
	close context.CancelFunc
	calls sync.WaitGroup
	// called is set once the accounts hold a reservation.
	called atomic.Bool

	mu      sync.Mutex
	usage   v1.Usage
	refusal *Refusal
}

// Shared finds the accounts, besides a spender's own, that bind a call now. It may refuse the call
// with a *Refusal.
type Shared func(ctx context.Context) ([]*Account, error)

// NewSpender opens a spender that asks for further accounts at each call, unless shared is nil. Nil
// accounts are left out.
func NewSpender(shared Shared, accounts ...*Account) *Spender {
	s := &Spender{fixed: accounts, shared: shared}
	s.open, s.close = context.WithCancel(context.Background())
	return s
}

// HasCalled reports whether any call has been admitted.
func (s *Spender) HasCalled() bool { return s.called.Load() }

// Usage is what has been settled so far.
func (s *Spender) Usage() v1.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage
}

// Refusal is the latest refusal of a call, or of the rest of an answer. It is nil if there was none.
func (s *Spender) Refusal() *Refusal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

// Close refuses waiting and later calls, waits until those in flight have settled, and returns
// the final usage. It may be called more than once.
func (s *Spender) Close() v1.Usage {
	s.mu.Lock()
	s.close()
	s.mu.Unlock()
	s.calls.Wait()
	return s.Usage()
}

// begin registers a call, unless the spender is closed.
func (s *Spender) begin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return false
	}
	s.calls.Add(1)
	return true
}

// end records a call's usage and unregisters it.
func (s *Spender) end(usage v1.Usage, refusal *Refusal) {
	s.mu.Lock()
	s.usage = s.usage.Plus(usage)
	s.refusal = cmp.Or(refusal, s.refusal)
	s.mu.Unlock()
	s.calls.Done()
}

// chain is the accounts of one call in lock order, the narrowest first.
type chain []*Account

func (s *Spender) chain(ctx context.Context) (accounts chain, err error) {
	if s.shared != nil {
		accounts, err = s.shared(ctx)
	}
	accounts = slices.DeleteFunc(slices.Concat(accounts, s.fixed), func(a *Account) bool { return a == nil })
	slices.SortFunc(accounts, func(a, b *Account) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.serial, b.serial))
	})
	return slices.Compact(accounts), err
}

func (c chain) lock() {
	for _, a := range c {
		a.mu.Lock()
	}
}

func (c chain) unlock() {
	for _, a := range c {
		a.mu.Unlock()
	}
}
