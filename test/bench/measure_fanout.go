package main

import (
	"context"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	fanWidth  = 50
	fanRounds = 5
	fanPanel  = "50 empty steps at once"
)

// measureFanOut times the way from submission to the end of the last of many empty steps.
func measureFanOut(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) ([]figure, error) {
		last := func(steps int, launch launcher) func() (time.Duration, error) {
			return func() (time.Duration, error) {
				times, err := c.time(ctx, steps, 0, launch)
				if err != nil {
					return 0, err
				}
				return times.lastEnd(), nil
			}
		}
		took, err := medians(fanRounds,
			last(fanWidth, c.bareFanOut), last(fanWidth, c.batonFanOut(v1.WorkspaceVolume)), last(fanWidth, c.batonFanOut(v1.WorkspaceNone)),
			last(fanWidth+1, c.bareFanOut), last(fanWidth+1, c.batonFanOut(v1.WorkspaceVolume)))
		if err != nil {
			return nil, err
		}
		beside := func(title string, value time.Duration, goal goal) figure {
			return figure{title: title, value: seconds(value), baseline: seconds(took[0]), against: barePods, goal: goal}
		}
		figures := []figure{
			beside(fanPanel+", on one volume", took[1], atMost(1.3)).drawn(fanPanel, "Baton"),
			beside(fanPanel+", no volume", took[2], atMost(1.3)).drawn(fanPanel, "Baton, no volume"),
			// Work that is only put off until the fan has started would show here.
			{title: "The same on one volume, and one step after the join", value: seconds(took[4]), baseline: seconds(took[3]), against: barePods},
		}

		argos, err := c.argos(ctx)
		if err != nil {
			return nil, err
		}
		for _, a := range argos {
			times, err := a.time(ctx, 1, fanWidth, 0)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", a.title, err)
			}
			figures = append(figures, beside(a.title+": "+fanPanel, times.lastEnd(), goal{}).drawn(fanPanel, a.title))
		}
		return figures, nil
	})
}
