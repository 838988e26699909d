package client

import (
	"context"
	"os"
	"strings"

	"baton.dev/baton/internal/local"
)

// Apply makes a run's change in the user's own files, and returns their top. Those are where a local
// run was started, or else around the current directory.
func (c *Client) Apply(ctx context.Context, run Run, diff Diff) (top string, err error) {
	dir, err := c.dirOf(run)
	if err != nil {
		return "", err
	}
	var patch strings.Builder
	_, _ = diff.WriteTo(&patch) // A Builder takes everything.
	return local.Apply(ctx, c.config.Host.Env, dir, patch.String())
}

func (c *Client) dirOf(run Run) (string, error) {
	if run.Object().Namespace != "" {
		return os.Getwd()
	}
	here, err := c.openLocal(run.Object().Name)
	if err != nil {
		return "", err
	}
	return here.StartedIn(), nil
}
