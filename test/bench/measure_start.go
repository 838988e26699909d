package main

import (
	"context"
	"time"
)

const startRounds = 5

// measureStart times the way from a new run to its first model call.
func measureStart(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) ([]figure, error) {
		first := func(launch launcher) func() (time.Duration, error) {
			return func() (time.Duration, error) { return c.firstCall(ctx, launch) }
		}
		// The second step is never reached, but its Pod starts beside the first as in any chain.
		steps := chainOf(2)
		steps[1].When = "!steps.s1.succeeded"
		took, err := medians(startRounds, first(c.bareChain), first(c.baton(withoutVolume(steps...))))
		if err != nil {
			return nil, err
		}
		start := figure{
			title: "From a new run to its first model call, no volume", value: millis(took[1]),
			baseline: millis(took[0]), against: barePods, goal: atMost(1.3),
		}
		return []figure{start.drawn("From submission to the first step", "Baton, no volume")}, nil
	})
}
