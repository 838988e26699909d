package local

import (
	"context"
	"net/http"
	"strings"

	"baton.dev/baton/internal/protocol"
)

// drain stops the steps, and lets their model calls finish, since those are paid for in any case.
// The agents keep the replies in their checkpoints.
func (d *driver) drain() {
	select {
	case <-d.done:
		return
	default:
	}
	d.draining.Store(true)
	d.launcher.interrupt()
	if finished := d.drainCalls(); d.awaitCalls != nil {
		d.awaitCalls(finished)
	}
}

// saveDrafts keeps the transcripts of the steps that were stopped, which their agents send as they end.
func (d *driver) saveDrafts(ctx context.Context) {
	if d.draining.Load() {
		d.launcher.close()
		_ = d.runner.SaveDrafts(ctx) // A reader is told what is missing.
	}
}

// refuseWhenStopping turns agents away once the driver is stopping. What an agent reports because of
// that must not become the outcome of its attempt, and a real result waits in its checkpoint. So
// the artifacts of finished work are still taken, but no further ones may be announced.
func (d *driver) refuseWhenStopping(life context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const message = "the run's driver is stopping"
		switch {
		case life.Err() == nil && !d.draining.Load(), strings.HasPrefix(r.URL.Path, protocol.TranscriptPath),
			r.URL.Path == protocol.PartPath && r.ContentLength > 0:
			next.ServeHTTP(w, r)
		case r.URL.Path == protocol.ResultPath, r.URL.Path == protocol.PartPath:
			http.Error(w, message, http.StatusGone)
		default:
			http.Error(w, message, http.StatusServiceUnavailable)
		}
	})
}
