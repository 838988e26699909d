package runner

import (
	"context"
	"errors"
	"time"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
)

// persist repeats a call to the Store or the Launcher until it succeeds, or cannot any more.
func (r *Runner) persist(ctx context.Context, what string, call func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := call()
		if err == nil || errors.Is(err, ErrSuperseded) || ctx.Err() != nil {
			return err
		}
		r.config.Log.Error(err, "Failed to "+what+"; trying again", "pause", pause)
		select {
		case <-r.config.Clock.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
