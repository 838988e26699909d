package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"gocloud.dev/blob"
	"k8s.io/apimachinery/pkg/util/wait"

	"baton.dev/baton/internal/cluster/archiveapi"
	"baton.dev/baton/test/aggregation"
	"baton.dev/baton/test/kubelet"
	"baton.dev/baton/test/s3"
)

// simulateArchive is a simulation whose operator has a bucket, and a laptop with its kubeconfig.
func simulateArchive(ctx context.Context, s settings, pod func(context.Context, *kubelet.Agent) error,
	measure func(context.Context, *simulation, laptop, *blob.Bucket) ([]figure, error),
) ([]figure, error) {
	return onLaptop(s, func(l laptop) ([]figure, error) {
		server, err := s3.Start(ctx, l.home)
		if err != nil {
			return nil, err
		}
		defer server.Stop()
		port, err := freePort(ctx)
		for name, value := range s3.Env {
			err = errors.Join(err, os.Setenv(name, value))
		}
		if err != nil {
			return nil, err
		}
		s.managerFlags = append(slices.Clip(s.managerFlags), "--archive-url="+s3.URL(server.Endpoint, "bench"), fmt.Sprint("--archive-bind-address=127.0.0.1:", port))
		return simulate(ctx, s, scenario{modelURL: unusedModel, pod: pod, aggregates: true, measure: func(ctx context.Context, sim *simulation) ([]figure, error) {
			_, err := aggregation.Register(ctx, sim.client, s.namespace, port)
			if err := errors.Join(err, l.connect(sim)); err != nil {
				return nil, err
			}
			err = wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
				return sim.api.Discovery().RESTClient().Get().AbsPath(archiveapi.Path).Do(ctx).Error() == nil, nil
			})
			if err != nil {
				return nil, fmt.Errorf("waiting for the archive's API: %w", err)
			}
			return measure(ctx, sim, l, s3.Open(ctx, server.Endpoint, "bench"))
		}})
	})
}
