package main

import (
	"context"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// graphTrialLimit is what 125 layers take, with time to spare.
const graphTrialLimit = 10 * time.Minute

// measureGraphOnPods runs a graph of 500 prompts in layers as real Pods, from a Workflow and inline.
func measureGraphOnPods(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) ([]figure, error) {
		spec := graphOf(graphSize, layerWidth)
		spec.Workspace = nil
		for i, step := range spec.Steps {
			spec.Steps[i] = v1.Step{Name: step.Name, Needs: step.Needs, Prompt: prompt(step.Name).Prompt}
		}
		c.clock.limit = graphTrialLimit
		named, err := c.timeGraph(ctx, "from a Workflow", func(ctx context.Context, _ *trial) error {
			_, err := c.apply(ctx, "graph", spec)
			return err
		})
		if err != nil {
			return nil, err
		}
		inline, err := c.timeGraph(ctx, "inline", c.baton(spec))
		return append(named, inline...), err
	})
}

// timeGraph runs a graph between two chains of bare Pods.
func (c *cluster) timeGraph(ctx context.Context, how string, launch launcher) ([]figure, error) {
	before, err := c.time(ctx, chainLength, stepTime, c.bareChain)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", barePods, err)
	}
	graph, err := c.clock.time(ctx, graphSize, stepTime, launch)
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
		{title: "Gap between 125 layers of 4, " + how + ", median", value: millis(graph.gaps().median()), baseline: bare, against: barePods, goal: atMost(0.1)},
		{title: "The same, 95th percentile", value: millis(graph.gaps().percentile(95)), baseline: bare, against: barePods, goal: atMost(0.25)},
	}, nil
}
