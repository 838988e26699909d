package cli

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"baton.dev/baton/internal/local"
)

// listenForPages opens the given port. For 0 it prefers the one that it chose before, since a
// browser keeps the builder's drafts for each port apart.
func listenForPages(ctx context.Context, port uint16, env local.Env) (net.Listener, error) {
	listen := func(port string) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
	}
	runs, err := local.DefaultDir(env)
	if port != 0 || err != nil {
		return listen(strconv.Itoa(int(port)))
	}
	path := filepath.Join(filepath.Dir(runs), "ui-port")
	if before, err := os.ReadFile(path); err == nil {
		if listener, err := listen(string(before)); err == nil {
			return listener, nil
		}
		return listen("0") // Most likely another `baton ui` has it.
	}
	listener, err := listen("0")
	if err == nil && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_, chosen, _ := net.SplitHostPort(listener.Addr().String())
		_ = os.WriteFile(path, []byte(chosen), 0o600) // The pages work without it.
	}
	return listener, err
}
