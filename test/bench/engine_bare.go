package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const barePods = "bare Pods"

// bareChain creates each Pod the moment that the step before it ends, which is the floor for any
// engine that creates Pods on demand.
func (c *cluster) bareChain(ctx context.Context, t *trial) error {
	for range t.steps {
		if err := c.createBarePod(ctx, t); err != nil {
			return err
		}
		if err := await(ctx, t.ended); err != nil {
			return err
		}
	}
	return nil
}

// bareFanOut creates fanWidth Pods at once, and one more after their ends if the trial has a step left.
func (c *cluster) bareFanOut(ctx context.Context, t *trial) error {
	err := each(ctx, fanWidth, func(ctx context.Context, _ int) error { return c.createBarePod(ctx, t) })
	if err != nil || t.steps == fanWidth {
		return err
	}
	for range fanWidth {
		if err := await(ctx, t.ended); err != nil {
			return err
		}
	}
	return c.createBarePod(ctx, t)
}

func (c *cluster) createBarePod(ctx context.Context, t *trial) error {
	return c.client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.name, GenerateName: "bare-"},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: c.image, Command: []string{"bash", "-c", c.clock.command(t)}}},
		},
	})
}
