package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	v1 "baton.dev/baton/api/v1alpha1"
)

// A node goes on tearing Pods down after they have left the API, and is given time for that.
const (
	quietTime   = time.Second
	quietPerPod = 50 * time.Millisecond
)

// cluster is the one in KUBECONFIG, with Baton installed and real Pods.
type cluster struct {
	tenant
	clock *clock
}

func onCluster(ctx context.Context, s settings, measure func(*cluster) ([]figure, error)) (figures []figure, err error) {
	if s.callbackHost == "" {
		return nil, errors.New("set CALLBACK_HOST to this machine's address as Pods see it")
	}
	access, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	c := &cluster{tenant: tenant{image: s.image}}
	if c.client, err = client.New(access, client.Options{}); err != nil {
		return nil, err
	}
	if c.clock, err = startClock(ctx, s.callbackHost); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.close(ctx), c.clock.close()) }()
	if err := c.open(ctx, c.clock.url()); err != nil {
		return nil, err
	}
	time.Sleep(quietTime)
	return measure(c)
}

// inBatonsImage is the same cluster for runs that name no image. It must create nothing else.
func (c *cluster) inBatonsImage() *cluster {
	plain := *c
	plain.image = ""
	return &plain
}

// time makes one trial, and leaves the cluster quiet for the next.
func (c *cluster) time(ctx context.Context, steps int, stepTime time.Duration, launch launcher) (timeline, error) {
	times, err := c.clock.time(ctx, steps, stepTime, launch)
	if err != nil {
		return times, err
	}
	return times, c.clear(ctx, steps)
}

// firstCall times the way from a launch to the start of its only step.
func (c *cluster) firstCall(ctx context.Context, launch launcher) (time.Duration, error) {
	times, err := c.time(ctx, 1, 0, launch)
	if err != nil {
		return 0, err
	}
	return times.firstStart(), nil
}

func (c *cluster) clear(ctx context.Context, steps int) error {
	if err := c.client.DeleteAllOf(ctx, &v1.WorkflowRun{}, client.InNamespace(c.name)); err != nil {
		return err
	}
	return c.clearPods(ctx, steps, c.ownPods())
}

func (c *cluster) ownPods() client.ListOptions { return client.ListOptions{Namespace: c.name} }

func (c *cluster) clearPods(ctx context.Context, count int, which client.ListOptions) error {
	err := c.removePods(ctx, which)
	// The kubelet looks at its containers once a second. Without the jitter, each trial would begin at the same point of that cycle.
	time.Sleep(wait.Jitter(quietTime, 1) + time.Duration(count)*quietPerPod)
	return err
}

// removePods deletes all but Baton's, which the operator does, and returns when none is left.
func (c *cluster) removePods(ctx context.Context, which client.ListOptions) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var pods metav1.PartialObjectMetadataList
		pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		if err := c.client.List(ctx, &pods, &which); err != nil {
			return false, err
		}
		return len(pods.Items) == 0, each(ctx, len(pods.Items), func(ctx context.Context, i int) error {
			if pod := &pods.Items[i]; pod.DeletionTimestamp == nil && pod.Labels[v1.LabelRunUID] == "" {
				return client.IgnoreNotFound(c.client.Delete(ctx, pod))
			}
			return nil
		})
	})
}
