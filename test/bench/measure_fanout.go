package main

import (
	"context"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	fanWidth  = 50
	fanRounds = 3
	fanPanel  = "50 empty steps"
)

// fanTimes are the times from submission to the end of the last step, and until no Pod is left.
type fanTimes struct{ ended, gone samples }

// measureFanOut times many empty steps. The engines take turns, so that a change in the machine's speed falls on all alike.
func measureFanOut(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) (figures []figure, err error) {
		ways := []struct {
			title, bar string
			launch     launcher
			fanTimes
		}{
			{title: barePods, launch: c.bareFanOut},
			{title: "50 copies", bar: "Baton", launch: c.batonFanOut(v1.WorkspaceVolume, 0)},
			{title: "50 copies at once, in Baton's image", launch: c.inBatonsImage().batonFanOut(v1.WorkspaceVolume, fanWidth)},
			{title: "50 copies with no volume", launch: c.batonFanOut(v1.WorkspaceNone, 0)},
		}
		for i := range fanRounds * len(ways) {
			way := &ways[i%len(ways)]
			if err := c.timeFanOut(ctx, way.launch, &way.fanTimes); err != nil {
				return nil, fmt.Errorf("%s: %w", way.title, err)
			}
		}
		beside := func(title string, value time.Duration, bare samples, goal goal) figure {
			return figure{title: title, value: seconds(value), baseline: seconds(bare.median()), against: barePods, goal: goal}
		}
		bare := ways[0]
		for _, way := range ways[1:] {
			ended := beside(way.title, way.ended.median(), bare.ended, atMost(1.3))
			if way.bar != "" {
				ended = ended.drawn(fanPanel, way.bar)
			}
			figures = append(figures, ended, beside("The same, until every Pod is gone", way.gone.median(), bare.gone, atMost(1.3)))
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
			figures = append(figures, beside(a.title+": "+fanPanel, times.lastEnd(), bare.ended, goal{}).drawn(fanPanel, a.title))
		}
		return figures, nil
	})
}

// timeFanOut adds one trial. What Pods are left when the last step has ended are deleted then.
func (c *cluster) timeFanOut(ctx context.Context, launch launcher, into *fanTimes) error {
	times, err := c.clock.time(ctx, fanWidth, 0, launch)
	if err == nil {
		err = c.removePods(ctx, c.ownPods())
	}
	if err != nil {
		return err
	}
	into.ended, into.gone = append(into.ended, times.lastEnd()), append(into.gone, time.Since(times.began))
	return c.clear(ctx, fanWidth)
}
