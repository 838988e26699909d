package team

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// maxRequests is how many requests and streams a session may have open on a replica.
	maxRequests = 64
	// maxChecks is how many drafts a replica works on at once. A session has at most one of them.
	maxChecks = 2
	// checkPatience is how long a draft waits for its turn.
	checkPatience = 10 * time.Second
)

// slots is a semaphore.
type slots chan struct{}

func (s slots) take(ctx context.Context) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s slots) release() { <-s }

// limit keeps one session from taking the server away from the others.
func limit(api http.Handler, checks slots) http.Handler {
	open, builder := make(slots, maxRequests), inTurn(make(slots, 1), withBodyRead(inTurn(checks, api)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case open <- struct{}{}:
			defer open.release()
		default:
			http.Error(w, fmt.Sprintf("you have %d requests open, which is the most: close some tabs", maxRequests), http.StatusTooManyRequests)
			return
		}
		if strings.HasPrefix(r.URL.Path, "/api/builder/") {
			builder.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

func inTurn(turns slots, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		waiting, cancel := context.WithTimeout(r.Context(), checkPatience)
		defer cancel()
		if !turns.take(waiting) {
			http.Error(w, "the server is busy with other drafts: try again", http.StatusServiceUnavailable)
			return
		}
		defer turns.release()
		next.ServeHTTP(w, r)
	})
}

// withBodyRead lets a slow upload end before it takes a turn from others. ui.Guard limits its size.
func withBodyRead(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, "reading the draft: "+err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}
