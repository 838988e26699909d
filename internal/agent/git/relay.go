package git

import "context"

// Relay stands in for the one remote that a runner talks to, and has its credentials.
type Relay interface {
	// URL is what git is given in place of the remote's address.
	URL() string
	// Retry runs a command, perhaps several times.
	Retry(ctx context.Context, command func() error) error
}

// Through returns a runner that reaches a remote by a relay. Only its environment says so, so a
// clone has the remote's own address as its origin.
func (r Runner) Through(relay Relay, remote string) Runner {
	r = r.Isolated()
	r.relay, r.relayed = relay, remote
	r.Env = Configure(r.Env, map[string]string{"url." + relay.URL() + ".insteadOf": remote, "http." + relay.URL() + ".proxy": ""})
	return r
}
