// Package hooks takes the deliveries of forges on every replica, and starts the runs of the triggers
// that their events match.
package hooks

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// readTime is for a whole request. No forge waits longer for the answer.
	readTime       = 10 * time.Second
	maxHeaderBytes = 16 << 10
	// drainTime lets deliveries finish. With Linger, it is less than a manager waits for a runnable.
	drainTime = 20 * time.Second
)

// Server serves POST /hooks/NAME.
type Server struct {
	Listener   net.Listener
	Informers  cache.Informers
	Dispatcher *Dispatcher
	// Linger is how long connections are accepted once the server is told to stop, since a Service
	// and an ingress take a moment to drop a Pod.
	Linger time.Duration
	// Count is told the outcome of each request.
	Count func(outcome string)
	Log   logr.Logger

	ready atomic.Bool
}

// Ready is a readiness check.
func (s *Server) Ready(*http.Request) error {
	if !s.ready.Load() {
		return errors.New("hooks are not served yet")
	}
	return nil
}

// Start serves from when the caches have synced until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	// A standby runs no controller that would start these.
	for _, kind := range []client.Object{&v1.Forge{}, &v1.Workflow{}, &v1.WorkflowRun{}, &corev1.Namespace{}, &corev1.Secret{}} {
		if _, err := s.Informers.GetInformer(ctx, kind); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
	}
	serving, stop := context.WithCancel(logr.NewContext(context.WithoutCancel(ctx), s.Log))
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	writing.Go(func() { s.Dispatcher.ignored.keepWriting(serving) })

	server := newHTTPServer(s.Dispatcher, s.Count, s.Log)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.Listener) }()
	s.ready.Store(true)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	time.Sleep(s.Linger)
	draining, cancel := context.WithTimeout(serving, drainTime)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

func newHTTPServer(dispatcher *Dispatcher, count func(string), log logr.Logger) *http.Server {
	h := newHandler(dispatcher, count, log)
	mux := http.NewServeMux()
	mux.Handle("POST /hooks/{forge}", h)
	server := &http.Server{
		Handler: mux, ReadTimeout: readTime, MaxHeaderBytes: maxHeaderBytes,
		ConnContext: h.unverified.add, ConnState: h.unverified.observe,
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelDebug),
	}
	// A proxy would send others' requests over a connection that one signature had verified.
	server.SetKeepAlivesEnabled(false)
	return server
}
