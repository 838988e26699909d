package controllers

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
)

const (
	// The leader says again where it is this often, in case someone has removed the EndpointSlice.
	announceEvery = 30 * time.Second
	announceRetry = time.Second
	// maxStreams is far more than one agent needs.
	maxStreams = 32
	// Each agent's connection keeps a buffer as large as its largest frame, and a result that waits
	// for room holds what has arrived of it. Both would be 1 MiB by default.
	maxFrame  = 16 << 10
	maxUnread = 128 << 10
)

// server serves the broker and the gateway on the leader.
type server struct {
	live      client.Client
	listener  net.Listener
	endpoint  Endpoint
	namespace string
	authority *AuthorityReconciler
	http      *http.Server
	log       logr.Logger
}

func newServer(live client.Client, options Options, authority *AuthorityReconciler, handler http.Handler, log logr.Logger) *server {
	return &server{
		live: live, listener: options.Listener, endpoint: options.Endpoint, namespace: options.Namespace,
		authority: authority, log: log,
		http: &http.Server{
			Handler:           handler,
			TLSConfig:         &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: authority.certificate},
			ReadHeaderTimeout: 10 * time.Second,
			MaxHeaderBytes:    64 << 10,
			HTTP2: &http.HTTP2Config{
				MaxConcurrentStreams: maxStreams, MaxReadFrameSize: maxFrame, MaxReceiveBufferPerStream: maxUnread,
				// A node that dies closes no connection.
				SendPingTimeout: 30 * time.Second,
			},
			ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(log), slog.LevelDebug),
		},
	}
}

// start serves until close is called, which is after ctx has ended.
func (s *server) start(ctx context.Context) error {
	if _, err := s.authority.root(ctx); err != nil {
		return nil //nolint:nilerr // The manager is stopping.
	}
	failed := make(chan error, 1)
	go func() { failed <- s.http.ServeTLS(s.listener, "", "") }()
	if s.endpoint.Service != "" {
		go s.announce(ctx)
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

func (s *server) announce(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		_ = wait.PollUntilContextCancel(ctx, announceRetry, true, func(ctx context.Context) (bool, error) {
			err := s.endpoint.publish(ctx, s.live, s.namespace)
			if err != nil {
				s.log.Error(err, "Failed to point the Service at this leader")
			}
			return err == nil, nil
		})
	}, announceEvery)
}

func (s *server) close() error { return s.http.Close() }
