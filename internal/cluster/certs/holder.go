package certs

import (
	"context"
	"crypto/tls"
	"sync"
	"sync/atomic"
)

// Holder has the authority in use, and a server's certificate from it.
type Holder struct {
	host    string
	current atomic.Pointer[credentials]
	// ready is closed by the first Set.
	ready     chan struct{}
	readyOnce sync.Once
}

type credentials struct {
	authority *Authority
	serving   *tls.Certificate
}

// NewHolder makes an empty holder for the server at a host.
func NewHolder(host string) *Holder { return &Holder{host: host, ready: make(chan struct{})} }

// Set puts an authority in use.
func (h *Holder) Set(authority *Authority) error {
	serving, err := authority.Serve(h.host)
	if err != nil {
		return err
	}
	h.current.Store(&credentials{authority, serving})
	h.readyOnce.Do(func() { close(h.ready) })
	return nil
}

// Authority is the one in use, or nil.
func (h *Holder) Authority() *Authority {
	if current := h.current.Load(); current != nil {
		return current.authority
	}
	return nil
}

// Ready is closed once there is an authority.
func (h *Holder) Ready() <-chan struct{} { return h.ready }

// Root is the certificate for new Pods. It waits until there is one.
func (h *Holder) Root(ctx context.Context) (string, error) {
	select {
	case <-h.ready:
		return h.Authority().Root(), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// TLSConfig serves the certificate in use. A connection may be accepted once the holder is ready.
func (h *Holder) TLSConfig(clients tls.ClientAuthType) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ClientAuth: clients,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return h.current.Load().serving, nil },
	}
}
