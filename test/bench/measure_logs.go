package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"sync/atomic"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

// measureLogs watches the operator's memory while a command prints ever more to its stderr. Only the
// transcript reaches the operator, so the simulated Pod has the agent's own recorder, and no more of it.
func measureLogs(ctx context.Context, s settings) ([]figure, error) {
	var size atomic.Int64
	pod := func(ctx context.Context, agent *kubelet.Agent) error {
		return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
			sender := transcript.NewRecorder(work.Attempt, nil, time.Now).Send(ctx, agent.Link)
			stderr, noise := hex.NewEncoder(sender.Stream(protocol.EntryStderr)), make([]byte, 500)
			for range size.Load() / 1000 {
				rand.Read(noise)
				_, _ = stderr.Write(noise) // A stream takes everything.
			}
			return protocol.Result{Transcript: sender.End(ctx, "", "")}
		})
	}
	return simulate(ctx, s, scenario{modelURL: unusedModel, pod: pod, measure: func(ctx context.Context, sim *simulation) ([]figure, error) {
		var peaks []quantity
		for _, printed := range []int64{1000, 100_000_000, 1_000_000_000} {
			size.Store(printed)
			_, runErr := sim.complete(ctx, withoutVolume(fanOf(v1.Step{Name: "work", Run: "true"}, 1, 0)))
			_, peak, err := sim.operator.memory()
			if err := errors.Join(runErr, err); err != nil {
				return nil, err
			}
			peaks = append(peaks, peak)
		}
		return []figure{
			{title: "Operator's peak memory, a command that prints 100 MB", value: peaks[1], baseline: peaks[0], against: "1 KB"},
			{title: "The same, with 1 GB", value: peaks[2], baseline: peaks[1], against: "100 MB", goal: atMost(1.2)},
		}, nil
	}})
}
