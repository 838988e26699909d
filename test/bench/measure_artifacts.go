package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"
	"sync/atomic"

	"gocloud.dev/blob"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

// measureArtifacts watches the operator's memory while ever larger artifacts go to the bucket, and are fetched.
func measureArtifacts(ctx context.Context, s settings) ([]figure, error) {
	var size atomic.Int64
	pod := func(ctx context.Context, agent *kubelet.Agent) error {
		return agent.Serve(ctx, func(*protocol.Assignment) protocol.Result {
			contents := agent.Link.NewBlob(ctx)
			_, err := io.CopyN(contents, rand.Reader, size.Load())
			if err := errors.Join(err, contents.Flush()); err != nil {
				return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonCommandFailed, Message: err.Error()}}
			}
			return protocol.Result{Artifacts: protocol.Artifacts{Blob: contents.Blob(), Files: []protocol.Artifact{{Path: "noise", Size: size.Load()}}}}
		})
	}
	return simulateArchive(ctx, s, pod, func(ctx context.Context, sim *simulation, l laptop, _ *blob.Bucket) ([]figure, error) {
		var peaks []quantity
		for _, fan := range []struct{ copies, size int }{{1, 1 << 10}, {1, 64 << 20}, {1, 1 << 30}, {16, 32 << 20}} {
			size.Store(int64(fan.size))
			run, err := sim.finish(ctx, withoutVolume(fanOf(v1.Step{Name: "work", Run: "true"}, fan.copies, 0)))
			if err == nil {
				_, err = durationOf(&run.Status)
			}
			if err != nil {
				return nil, err
			}
			_, fetchErr := l.run(ctx, "artifacts", run.Name, "-n", run.Namespace, "--to", filepath.Join(l.home, run.Name))
			_, peak, err := sim.operator.memory()
			if err := errors.Join(fetchErr, err); err != nil {
				return nil, err
			}
			peaks = append(peaks, peak)
		}
		return []figure{
			{title: "Operator's peak memory, an artifact of 1 GiB", value: peaks[2], baseline: peaks[0], against: "1 KiB"},
			{title: "The same, beside a sixteenth of that", value: peaks[2], baseline: peaks[1], against: "64 MiB", goal: atMost(1.2)},
			{title: "The same, after 16 of 32 MiB at once", value: peaks[3], baseline: peaks[2], against: "1 GiB"},
		}, nil
	})
}
