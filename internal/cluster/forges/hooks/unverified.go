package hooks

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
)

const (
	maxUnverifiedConnections = 512
	maxUnverifiedBytes       = 32 << 20
)

// unverified bounds what is held for senders whose signature has not been checked, which takes the
// whole body. At a limit it closes the oldest connection, and not the newest: a forge sends its
// delivery at once, so nobody can keep it out by filling the room and staying.
type unverified struct {
	mu sync.Mutex
	// senders are in the order of their arrival.
	senders []*sender
	bytes   int
}

type sender struct {
	conn  net.Conn
	bytes int
}

type connKey struct{}

// add is a server's ConnContext.
func (u *unverified) add(ctx context.Context, conn net.Conn) context.Context {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.senders) == maxUnverifiedConnections {
		u.remove(0).Close()
	}
	u.senders = append(u.senders, &sender{conn: conn})
	return context.WithValue(ctx, connKey{}, conn)
}

// observe is a server's ConnState.
func (u *unverified) observe(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		u.forget(conn)
	}
}

// body counts a request's bytes as they are read.
func (u *unverified) body(r *http.Request) io.Reader {
	return io.TeeReader(r.Body, counter{u, connOf(r)})
}

// forget exempts a connection from the limits.
func (u *unverified) forget(conn net.Conn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if i := u.index(conn); i >= 0 {
		u.remove(i)
	}
}

func (u *unverified) count(conn net.Conn, bytes int) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	i := u.index(conn)
	if i < 0 {
		return net.ErrClosed
	}
	u.senders[i].bytes += bytes
	u.bytes += bytes
	for u.bytes > maxUnverifiedBytes {
		u.remove(slices.IndexFunc(u.senders, func(s *sender) bool { return s.bytes > 0 })).Close()
	}
	return nil
}

func (u *unverified) index(conn net.Conn) int {
	return slices.IndexFunc(u.senders, func(s *sender) bool { return s.conn == conn })
}

func (u *unverified) remove(i int) net.Conn {
	removed := u.senders[i]
	u.senders, u.bytes = slices.Delete(u.senders, i, i+1), u.bytes-removed.bytes
	return removed.conn
}

func connOf(r *http.Request) net.Conn { return r.Context().Value(connKey{}).(net.Conn) }

type counter struct {
	unverified *unverified
	conn       net.Conn
}

func (c counter) Write(p []byte) (int, error) { return len(p), c.unverified.count(c.conn, len(p)) }
