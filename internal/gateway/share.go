package gateway

import (
	"net/http"
	"sync"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/providers/wire"
)

const (
	// attemptShare is how many bytes of requests one attempt may have open.
	attemptShare = 2 * wire.MaxRequest
	// leastWeight is what a request counts as however small it is, which bounds their number.
	leastWeight = 512 << 10
)

// shares keeps one attempt from taking the memory that all of them share.
type shares struct {
	mu   sync.Mutex
	open map[protocol.ModelToken]int64
}

// take counts a request of the stated length in, which is negative if unknown.
func (s *shares) take(token protocol.ModelToken, length int64) (release func(), err error) {
	weight := max(length, leastWeight)
	if length < 0 || length > wire.MaxRequest {
		weight = wire.MaxRequest
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[token]+weight > attemptShare {
		return nil, refuse(http.StatusTooManyRequests, "the step has too many calls open at once")
	}
	s.open[token] += weight
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.open[token] -= weight; s.open[token] == 0 {
			delete(s.open, token)
		}
	}, nil
}
