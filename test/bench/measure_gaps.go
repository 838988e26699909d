package main

import (
	"context"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	chainLength = 10
	shortPasses = 8
	stepTime    = 2 * time.Second
	gapPanel    = "Median gap between steps of 2 s"
)

// route is a way from one step to the next, and a workflow that takes it again and again.
type route struct {
	title string
	calls int
	steps []v1.Step
}

func routes() []route {
	jumping := []v1.Step{prompt("a"), prompt("passed"), prompt("b")}
	jumping[0].Next = []v1.Jump{{When: "steps.a.succeeded", Goto: "b"}}
	jumping[2].Next = []v1.Jump{{When: "steps.b.visits < 3", Goto: "a"}}
	joining := v1.Step{Name: "pass", Steps: []v1.Step{
		{Name: "both", Parallel: &v1.Concurrency{}, Steps: []v1.Step{prompt("a"), prompt("b")}}, prompt("join"),
	}}
	needing := v1.Step{Name: "graph", Parallel: &v1.Concurrency{}, Steps: []v1.Step{prompt("a"), prompt("b"), prompt("join")}}
	needing.Steps[2].Needs = []string{"a", "b"}
	return []route{
		{"in a chain", chainLength, chainOf(chainLength)},
		{"across a loop pass", 6, []v1.Step{loopOf(prompt("a"), 6)}},
		{"across a jump", 6, jumping},
		{"into and out of a parallel group", 9, []v1.Step{loopOf(joining, 3)}},
		{"along needs", 9, []v1.Step{loopOf(needing, 3)}},
	}
}

// shortPass is a prompt and three commands that take no time.
func (c *cluster) shortPass() []v1.Step {
	instant := c.clock.command(&trial{})
	return []v1.Step{prompt("fix"), {Name: "format", Run: instant}, {Name: "lint", Run: instant}, {Name: "test", Run: instant}}
}

// measureGaps times the way from one step to the next, with a volume, a budget and a quota.
func measureGaps(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) (figures []figure, err error) {
		if err := c.bindQuota(ctx); err != nil {
			return nil, err
		}
		bare, err := c.time(ctx, chainLength, stepTime, c.bareChain)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", barePods, err)
		}
		gap := func(title string, value time.Duration, goal goal) figure {
			return figure{title: title, value: millis(value), baseline: millis(bare.gaps().median()), against: barePods, goal: goal}
		}
		budget := &v1.Budget{Limit: v1.Limit{USD: new(5 * v1.Dollar)}}
		for _, r := range routes() {
			times, err := c.time(ctx, r.calls, stepTime, c.baton(v1.WorkflowSpec{Budget: budget, Steps: r.steps}))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.title, err)
			}
			figures = append(figures,
				gap("Gap "+r.title+", median", times.gaps().median(), atMost(0.1)),
				gap("Gap "+r.title+", 95th percentile", times.gaps().percentile(95), atMost(0.25)))
		}
		figures[0] = figures[0].drawn(gapPanel, "Baton")
		short, err := c.time(ctx, shortPasses*len(c.shortPass()), stepTime, c.baton(v1.WorkflowSpec{
			Budget: budget, Steps: []v1.Step{loopOf(v1.Step{Name: "pass", Steps: c.shortPass()}, shortPasses)},
		}))
		if err != nil {
			return nil, fmt.Errorf("instant commands: %w", err)
		}
		figures = append(figures,
			gap("Gap in a loop of a prompt and three instant commands, median", short.gaps().median(), atMost(0.15)),
			gap("The same, mean", short.gaps().mean(), atMost(0.15)))

		argos, err := c.argos(ctx)
		if err != nil {
			return nil, err
		}
		for _, a := range argos {
			times, err := a.time(ctx, chainLength, 1, stepTime)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", a.title, err)
			}
			figures = append(figures, gap(a.title+": gap in a chain, median", times.gaps().median(), goal{}).drawn(gapPanel, a.title))
		}
		return figures, nil
	})
}
