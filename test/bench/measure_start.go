package main

import (
	"context"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const startRounds = 7

// measureStart times the way from a new run to its first model call.
func measureStart(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) ([]figure, error) {
		first := func(launch launcher) func() (time.Duration, error) {
			return func() (time.Duration, error) { return c.firstCall(ctx, launch) }
		}
		// The second step is never reached, but its Pod is started as in any chain.
		steps := chainOf(2)
		steps[1].When = "!steps.s1.succeeded"
		took, err := medians(startRounds, first(c.bareChain),
			first(c.baton(v1.WorkflowSpec{Steps: steps})), first(c.inBatonsImage().baton(withoutVolume(steps...))))
		if err != nil {
			return nil, err
		}
		start := func(title string, value time.Duration, bound float64) figure {
			return figure{title: title, value: millis(value), baseline: millis(took[0]), against: barePods, goal: atMost(bound)}
		}
		return []figure{
			start("From a new run to its first model call", took[1], 2).drawn("From submission to the first step", "Baton"),
			start("The same in Baton's image, with no volume", took[2], 1.3),
		}, nil
	})
}
