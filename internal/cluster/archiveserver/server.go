// Package archiveserver serves the archive as an aggregated API, so that a kubeconfig is all that a
// reader needs.
package archiveserver

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"

	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/certs"
)

// drainTime lets the requests in flight finish when the operator stops.
const drainTime = 5 * time.Second

// Server runs in each replica, so that the API is there while any of them is.
type Server struct {
	Listener     net.Listener
	Certificates *certs.Holder
	Access       *Access
	Archive      *archive.Archive
	Log          logr.Logger
}

// Start serves until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	select {
	case <-s.Certificates.Ready():
	case <-ctx.Done():
		return nil
	}
	server := &http.Server{
		Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		// Access verifies the client's certificate, against a CA that can change.
		TLSConfig: s.Certificates.TLSConfig(tls.RequestClientCert),
		ErrorLog:  slog.NewLogLogger(logr.ToSlogHandler(s.Log), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(s.Listener, "", "") }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
