package main

import (
	"context"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

const (
	lessWork = 1000
	moreWork = 10_000
)

var kilobyte = strings.Repeat("word ", 200)

// measureGrowth runs the runner alone, where no API server's time can hide a cost that grows.
func measureGrowth(ctx context.Context, _ settings) ([]figure, error) {
	return growth("runner alone", 3, func(spec v1.WorkflowSpec) (time.Duration, error) { return runInMemory(ctx, spec, kilobyte) })
}

// measureOperatorGrowth runs the same workflows through the operator and an API server.
func measureOperatorGrowth(ctx context.Context, s settings) ([]figure, error) {
	return simulate(ctx, s, scenario{
		modelURL: unusedModel,
		pod: func(ctx context.Context, agent *kubelet.Agent) error {
			return agent.Serve(ctx, func(*protocol.Assignment) protocol.Result { return protocol.Result{Output: kilobyte} })
		},
		measure: func(ctx context.Context, sim *simulation) ([]figure, error) {
			return growth("operator", 1, func(spec v1.WorkflowSpec) (time.Duration, error) { return sim.complete(ctx, spec) })
		},
	})
}

func growth(where string, rounds int, complete func(v1.WorkflowSpec) (time.Duration, error)) ([]figure, error) {
	trial := func(step v1.Step) func() (time.Duration, error) {
		return func() (time.Duration, error) { return complete(withoutVolume(step)) }
	}
	work := v1.Step{Name: "work", Run: "echo {{prev}}"}
	took, err := medians(rounds,
		trial(fanOf(work, lessWork, 0)), trial(fanOf(work, moreWork, 0)), trial(loopOf(work, lessWork)), trial(loopOf(work, moreWork)))
	if err != nil {
		return nil, err
	}
	return []figure{
		{title: "Fan-out of 10,000, " + where, value: seconds(took[1]), baseline: seconds(took[0]), against: "1,000", goal: atMost(12)},
		{title: "Loop of 10,000, " + where, value: seconds(took[3]), baseline: seconds(took[2]), against: "1,000", goal: atMost(12)},
	}, nil
}
