package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// command is a bash script that stamps the start and the end of some work.
func (r *rig) command(step string, work time.Duration) string {
	return fmt.Sprintf(`step=%s
stamp() { exec 3<>/dev/tcp/%s/%d; printf 'GET /stamp/%%s/%%s HTTP/1.0\r\n\r\n' "$step" "$1" >&3; read -r <&3; }
stamp %s; sleep %g; stamp %s`, step, r.address.IP, r.address.Port, start, work.Seconds(), end)
}

// barePods runs each step as a Pod of the agent's image, with no engine at all.
type barePods struct{ *rig }

func (barePods) String() string { return "bare Pods" }

func (b barePods) chain(ctx context.Context, steps []string) error {
	for _, step := range steps {
		if err := b.create(ctx, step, stepTime); err != nil {
			return err
		}
		if err := b.clock.awaitEnd(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (b barePods) fanOut(ctx context.Context, steps []string) error {
	for _, step := range steps {
		if err := b.create(ctx, step, 0); err != nil {
			return err
		}
	}
	return nil
}

func (b barePods) create(ctx context.Context, step string, work time.Duration) error {
	return b.client.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.name, Name: step},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: b.image, Command: []string{"bash", "-c", b.command(step, work)}}},
		},
	})
}

// baton runs a chain as prompt steps, and a fan-out as the command that bare Pods run.
type baton struct {
	*rig
	workspace v1.WorkspaceType
}

func (b baton) String() string { return "Baton with the workspace " + string(b.workspace) }

func (b baton) chain(ctx context.Context, steps []string) error {
	var list []v1.Step
	for _, step := range steps {
		list = append(list, v1.Step{Name: step, Model: b.name + ":" + modelID, Prompt: prompt(step)})
	}
	return b.submit(ctx, list...)
}

func (b baton) fanOut(ctx context.Context, steps []string) error {
	items, err := json.Marshal(steps)
	if err != nil {
		return err
	}
	each := &v1.ForEach{Items: string(items), Concurrency: v1.Concurrency{Concurrency: fanWidth}}
	return b.submit(ctx, v1.Step{Name: "fan", ForEach: each, Run: b.command("{{item}}", 0)})
}

func (b baton) submit(ctx context.Context, steps ...v1.Step) error {
	return b.client.Create(ctx, &v1.WorkflowRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.name, GenerateName: "bench-"},
		Spec:       v1.WorkflowRunSpec{Workflow: &v1.WorkflowSpec{Workspace: &v1.Workspace{Type: b.workspace}, Steps: steps}},
	})
}
