package main

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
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
	// image is the agent's, in which every engine runs its steps.
	image string
}

func onCluster(ctx context.Context, s settings, measure func(*cluster) ([]figure, error)) (figures []figure, err error) {
	if s.callbackHost == "" {
		return nil, errors.New("set CALLBACK_HOST to this machine's address as Pods see it")
	}
	access, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	c := &cluster{}
	if c.client, err = client.New(access, client.Options{}); err != nil {
		return nil, err
	}
	if c.image, err = c.agentImage(ctx, s.namespace); err != nil {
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

func (c *cluster) agentImage(ctx context.Context, operator string) (string, error) {
	var deployment appsv1.Deployment
	if err := c.client.Get(ctx, client.ObjectKey{Namespace: operator, Name: "baton"}, &deployment); err != nil {
		return "", err
	}
	for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
		if variable.Name == "AGENT_IMAGE" {
			return variable.Value, nil
		}
	}
	return "", errors.New("the Deployment baton sets no AGENT_IMAGE")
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
	return c.clearPods(ctx, steps, client.ListOptions{Namespace: c.name})
}

func (c *cluster) clearPods(ctx context.Context, count int, which client.ListOptions) error {
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := c.client.List(ctx, &pods, &which)
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp == nil {
				err = errors.Join(err, client.IgnoreNotFound(c.client.Delete(ctx, &pod)))
			}
		}
		return len(pods.Items) == 0, err
	})
	time.Sleep(quietTime + time.Duration(count)*quietPerPod)
	return err
}
