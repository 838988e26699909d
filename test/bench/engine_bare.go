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
		if err := c.client.Create(ctx, c.barePod(c.clock.command(t))); err != nil {
			return err
		}
		if err := await(ctx, t.ended); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) bareFanOut(ctx context.Context, t *trial) error {
	return each(ctx, fanWidth, func(ctx context.Context, _ int) error { return c.client.Create(ctx, c.barePod(c.clock.command(t))) })
}

// runBarePod runs a script in a claim's files, and returns as soon as the script has succeeded.
func (c *cluster) runBarePod(ctx context.Context, claim, script string) error {
	report, done := c.clock.signal()
	pod := c.barePod("set -e; " + script + "\n" + report)
	pod.Spec.Volumes = []corev1.Volume{{Name: "files", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}}}
	pod.Spec.Containers[0].WorkingDir = "/files"
	pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "files", MountPath: "/files"}}
	if err := c.client.Create(ctx, pod); err != nil {
		return err
	}
	return await(ctx, done)
}

func (c *cluster) barePod(script string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.name, GenerateName: "bare-"},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: c.image, Command: []string{"bash", "-c", script}}},
		},
	}
}
