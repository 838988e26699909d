package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"sync/atomic"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

// measureOutputs watches the operator's memory through fan-outs of ever more output. A bounded
// operator's peak rises with the outputs in flight, and then stays where it is.
func measureOutputs(ctx context.Context, s settings) ([]figure, error) {
	s.managerFlags = append(s.managerFlags, "--record-cap-namespace=0")
	var size atomic.Int64
	pod := func(ctx context.Context, agent *kubelet.Agent) error {
		return agent.Serve(ctx, func(*protocol.Assignment) protocol.Result {
			// Random digits have no repeats for compression to take out.
			noise := make([]byte, size.Load()/2)
			rand.Read(noise)
			return protocol.Result{Output: hex.EncodeToString(noise)}
		})
	}
	return simulate(ctx, s, scenario{modelURL: unusedModel, pod: pod, measure: func(ctx context.Context, sim *simulation) ([]figure, error) {
		var peaks []quantity
		for _, fan := range []struct{ copies, size int }{{200, 1000}, {40, 1_000_000}, {200, 1_000_000}} {
			size.Store(int64(fan.size))
			_, runErr := sim.complete(ctx, withoutVolume(fanOf(v1.Step{Name: "work", Run: "true"}, fan.copies, 0)))
			_, peak, err := sim.operator.memory()
			if err := errors.Join(runErr, err); err != nil {
				return nil, err
			}
			peaks = append(peaks, peak)
		}
		return []figure{
			{title: "Operator's peak memory, 200 outputs of 1 MB", value: peaks[2], baseline: peaks[0], against: "200 of 1 KB"},
			{title: "The same, beside a fifth of that output", value: peaks[2], baseline: peaks[1], against: "40 of 1 MB", goal: atMost(1.2)},
		}, nil
	}})
}
