// Package server is where agents reach the leader: its HTTPS server, the EndpointSlice that points
// at it, and the check of their tokens.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"baton.dev/baton/internal/cluster/certs"
)

const (
	// The leader publishes its address again this often, in case someone has removed the EndpointSlice.
	publishEvery = 30 * time.Second
	publishRetry = time.Second
	// maxStreams is far more than one agent needs.
	maxStreams = 32
	// Each agent's connection keeps a buffer as large as its largest frame, and a result that waits
	// for room holds what has arrived of it. Both would be 1 MiB by default.
	maxFrame  = 16 << 10
	maxUnread = 128 << 10
)

// Config is all that a Server needs.
type Config struct {
	Listener     net.Listener
	Handler      http.Handler
	Certificates *certs.Holder
	// Client publishes Endpoint in Namespace, if Endpoint has a Service.
	Client    client.Client
	Endpoint  Endpoint
	Namespace string
	Log       logr.Logger
}

// Server serves the broker and the gateway on the leader.
type Server struct {
	config Config
	http   *http.Server
}

// New makes a server. It does nothing until Start is called.
func New(config Config) *Server {
	return &Server{
		config: config,
		http: &http.Server{
			Handler:           config.Handler,
			TLSConfig:         config.Certificates.TLSConfig(tls.NoClientCert),
			ReadHeaderTimeout: 10 * time.Second,
			MaxHeaderBytes:    64 << 10,
			HTTP2:             HTTP2Config(),
			ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(config.Log), slog.LevelDebug),
		},
	}
}

// HTTP2Config is that of the server.
func HTTP2Config() *http.HTTP2Config {
	return &http.HTTP2Config{
		MaxConcurrentStreams: maxStreams, MaxReadFrameSize: maxFrame, MaxReceiveBufferPerStream: maxUnread,
		// A node that dies closes no connection.
		SendPingTimeout: 30 * time.Second,
	}
}

// Start keeps the Service pointed at this process until ctx ends, and serves until Close is called.
func (s *Server) Start(ctx context.Context) error {
	select {
	case <-s.config.Certificates.Ready():
	case <-ctx.Done():
		return nil
	}
	failed := make(chan error, 1)
	go func() { failed <- s.http.ServeTLS(s.config.Listener, "", "") }()
	if s.config.Endpoint.Service != "" {
		go s.keepPublished(ctx)
	}
	select {
	case <-ctx.Done():
	case err := <-failed:
		if !errors.Is(err, http.ErrServerClosed) {
			return err
		}
	}
	return nil
}

func (s *Server) keepPublished(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_ = wait.PollUntilContextCancel(ctx, publishRetry, true, func(ctx context.Context) (bool, error) {
			err := s.config.Endpoint.publish(ctx, s.config.Client, s.config.Namespace)
			if err != nil {
				s.config.Log.Error(err, "Failed to point the Service at this leader")
			}
			return err == nil, nil
		})
	}, publishEvery)
}

// Replaced reports whether new connections reach another leader.
func (s *Server) Replaced(ctx context.Context) (bool, error) {
	return s.config.Endpoint.replaced(ctx, s.config.Client, s.config.Namespace)
}

// Close ends all connections.
func (s *Server) Close() error { return s.http.Close() }
