package main

import (
	"context"
	"time"

	"gocloud.dev/blob"

	"baton.dev/baton/test/kubelet"
)

const bucketSteps = 100

// measureBucket runs the same list of steps under an operator without an archive, and under one with.
func measureBucket(ctx context.Context, s settings) ([]figure, error) {
	times := &stepTimes{takes: graphStepTime, starts: map[string]time.Time{}, ends: map[string]time.Time{}}
	pod := func(ctx context.Context, agent *kubelet.Agent) error { return agent.Serve(ctx, times.work) }
	measure := func(ctx context.Context, sim *simulation) ([]figure, error) {
		var run graphRun
		used, err := sim.during(ctx, func() (err error) {
			run, err = runGraph(ctx, sim, times, listOf(bucketSteps))
			return err
		})
		if err != nil {
			return nil, err
		}
		return []figure{
			{title: "Gap with a bucket, median", value: millis(run.gaps.median()), goal: atMost(1.1)},
			{title: "API writes a step with a bucket", value: number(used.writes / bucketSteps), goal: atMost(1.05)},
		}, nil
	}
	without, err := simulate(ctx, s, scenario{modelURL: unusedModel, pod: pod, measure: measure})
	if err != nil {
		return nil, err
	}
	with, err := simulateArchive(ctx, s, pod, func(ctx context.Context, sim *simulation, _ laptop, _ *blob.Bucket) ([]figure, error) {
		return measure(ctx, sim)
	})
	for i := range with {
		with[i].baseline, with[i].against = without[i].value, "without"
	}
	return with, err
}
