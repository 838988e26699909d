package pool

import "sync"

// Spares bounds the spare workers of all the pools that share it. A nil one has no bound.
type Spares struct {
	mu          sync.Mutex
	limit, held int
}

// NewSpares allows so many at once.
func NewSpares(limit int) *Spares { return &Spares{limit: limit} }

// acquire keeps half of the places for pools that have no spare yet. When many runs are live, each
// thus looks one step ahead, rather than a few of them far.
func (s *Spares) acquire(first bool) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held >= s.limit || (!first && 2*s.held >= s.limit) {
		return false
	}
	s.held++
	return true
}

func (s *Spares) release() {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held--
	}
}
