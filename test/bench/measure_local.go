package main

import (
	"context"
	"errors"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	localSteps    = 20
	localStepTime = 200 * time.Millisecond
)

// measureLocalGaps times the way from one step to the next in baton run.
func measureLocalGaps(ctx context.Context, s settings) ([]figure, error) {
	clock, err := startClock(ctx, "127.0.0.1")
	if err != nil {
		return nil, err
	}
	defer clock.close()
	return onLaptop(s, func(l laptop) ([]figure, error) {
		workflow := v1.WorkflowSpec{Defaults: &v1.Defaults{Model: modelID + ":" + modelID}, Steps: chainOf(localSteps)}
		err := errors.Join(l.writeObject("chain.yaml", "Workflow", workflow), l.writeObject("config.yaml", "ModelProvider", providerSpec(clock.url())))
		if err != nil {
			return nil, err
		}
		gap := func(stepTime time.Duration) func() (time.Duration, error) {
			return func() (time.Duration, error) {
				times, err := clock.time(ctx, localSteps, stepTime, func(ctx context.Context, _ *trial) error {
					_, err := l.run(ctx, "run", "chain.yaml", "--config", "config.yaml", "Begin.")
					return err
				})
				if err != nil {
					return 0, err
				}
				return times.gaps().median(), nil
			}
		}
		gaps, err := medians(1, gap(localStepTime), gap(0))
		if err != nil {
			return nil, err
		}
		start, err := medians(localSteps, l.trial(ctx, "version"))
		if err != nil {
			return nil, err
		}
		return []figure{
			{title: "Local gap between steps of 0.2 s, median", value: millis(gaps[0]), baseline: millis(start[0]), against: batonVersion, goal: atMost(1)},
			{title: "The same between steps that take no time", value: millis(gaps[1]), baseline: millis(start[0]), against: batonVersion, goal: atMost(1)},
		}, nil
	})
}
