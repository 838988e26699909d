package forge

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"baton.dev/baton/internal/clip"
)

const (
	callTimeout  = 2 * time.Minute
	maxPause     = 10 * time.Second
	maxErrorText = 400
)

// retry makes a call until it succeeds, is refused for good, or has no time left. The call has to
// look first whether an earlier one took effect.
func retry[T any](ctx context.Context, s *shared, call func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for pause := time.Second; ; pause = min(2*pause, maxPause) {
		result, err := call(ctx)
		if err == nil {
			return result, nil
		}
		wait, transient := s.api.RetryAfter(err)
		transient = transient || isOutage(err)
		if wait = max(wait, pause); transient && time.Until(deadline) >= wait+time.Second {
			select {
			case <-ctx.Done():
			case <-time.After(wait):
				continue
			}
		}
		return none, &callError{text: clip.Line(clip.Redact(err.Error(), s.token), maxErrorText), cause: err, transient: transient}
	}
}

// callError hides its cause, since a forge's error may repeat the token.
type callError struct {
	text      string
	cause     error
	transient bool
}

func (e *callError) Error() string { return e.text }

func (e *callError) Is(target error) bool {
	return e.transient && target == ErrUnavailable || errors.Is(e.cause, target)
}

func isOutage(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork && failed.Op != "remote error" ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.DeadlineExceeded)
}

// IsBusy reports whether the status of an answer says to come back later.
func IsBusy(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests
}

// RetryAfter is how long the header Retry-After asks to wait, or zero.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
