package main

import (
	"context"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// graphTrialLimit is what 125 layers take, with time to spare.
const graphTrialLimit = 10 * time.Minute

// measureGraphOnPods runs a graph of 500 prompts in layers as real Pods, between two chains of bare ones.
func measureGraphOnPods(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) ([]figure, error) {
		spec := graphOf(graphSize, layerWidth)
		spec.Workspace = nil
		for i, step := range spec.Steps {
			spec.Steps[i] = v1.Step{Name: step.Name, Needs: step.Needs, Prompt: prompt(step.Name).Prompt}
		}
		before, err := c.time(ctx, chainLength, stepTime, c.bareChain)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", barePods, err)
		}
		c.clock.limit = graphTrialLimit
		graph, err := c.clock.time(ctx, graphSize, stepTime, c.baton(spec))
		if err == nil {
			err = c.clear(ctx, layerWidth)
		}
		if err != nil {
			return nil, err
		}
		after, err := c.time(ctx, chainLength, stepTime, c.bareChain)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", barePods, err)
		}
		bare := millis(append(before.gaps(), after.gaps()...).median())
		return []figure{
			{title: "Gap between 125 layers of 4, median", value: millis(graph.gaps().median()), baseline: bare, against: barePods, goal: atMost(0.1)},
			{title: "The same, 95th percentile", value: millis(graph.gaps().percentile(95)), baseline: bare, against: barePods, goal: atMost(0.25)},
		}, nil
	})
}
