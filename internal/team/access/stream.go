package access

import (
	"context"
	"io"
	"net/http"

	"k8s.io/utils/clock"
)

// stream is the body of a watch or of a log, which can outlast a role. It then ends, and is refused
// when it is asked for again.
type stream struct {
	body    io.ReadCloser
	allowed func() bool
	end     context.CancelFunc
}

func (t *transport) openStream(request *http.Request, asked right) (*http.Response, error) {
	ctx, end := context.WithCancel(request.Context())
	response, err := t.Transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		end()
		return nil, err
	}
	s := &stream{body: response.Body, end: end, allowed: func() bool {
		allowed, _ := t.allows(ctx, asked) // No answer is a refusal.
		return allowed
	}}
	go s.endOnceRefused(ctx, t.Clock.NewTicker(verdictLifetime))
	response.Body = s
	return response, nil
}

// endOnceRefused is for a stream that is quiet.
func (s *stream) endOnceRefused(ctx context.Context, ticker clock.Ticker) {
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}
		if !s.allowed() {
			s.end()
		}
	}
}

// Read asks after it has read, since it may have waited for long.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	if !s.allowed() {
		s.end()
		return 0, io.EOF
	}
	return n, err
}

func (s *stream) Close() error {
	s.end()
	return s.body.Close()
}
