package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	argoInstanceLabel = "workflows.argoproj.io/controller-instanceid"
	trialLabel        = "bench.baton.dev/tenant"
	// argoStartTime lets a controller that is up win its lease and fill its caches.
	argoStartTime = 3 * time.Second
)

// argo is one controller of Argo Workflows. Its steps run in its own namespace.
type argo struct {
	*cluster
	title, namespace string
	// instance is empty for the installed controller.
	instance string
}

// argos returns the installed controller and a tuned copy of it, or nothing. The installation is not changed.
func (c *cluster) argos(ctx context.Context) ([]argo, error) {
	var found appsv1.DeploymentList
	if err := c.client.List(ctx, &found, client.MatchingFields{"metadata.name": "workflow-controller"}); err != nil || len(found.Items) == 0 {
		return nil, err
	}
	installed := &found.Items[0]
	named := metav1.ObjectMeta{Namespace: installed.Namespace, Name: c.name}
	tuned := tunedCopy(installed, named)
	err := c.create(ctx,
		&corev1.ServiceAccount{ObjectMeta: named},
		&rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"argoproj.io"}, Resources: []string{"workflowtaskresults"}, Verbs: []string{"create", "patch"}},
		}},
		&rbacv1.RoleBinding{
			ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: c.name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: c.name}},
		},
		&corev1.ConfigMap{ObjectMeta: named, Data: map[string]string{"instanceID": c.name}},
		tuned)
	if err == nil {
		err = c.poll(ctx, tuned, func() bool { return tuned.Status.ReadyReplicas > 0 })
	}
	time.Sleep(argoStartTime)
	return []argo{{c, "Argo, tuned", named.Namespace, c.name}, {c, "Argo, defaults", named.Namespace, ""}}, err
}

// tunedCopy reacts at once instead of every 10 s, and may make ten times as many API calls.
func tunedCopy(installed *appsv1.Deployment, named metav1.ObjectMeta) *appsv1.Deployment {
	own := map[string]string{"app": named.Name}
	pod := installed.Spec.Template.DeepCopy()
	pod.Labels = own
	controller := &pod.Spec.Containers[0]
	controller.Args = append(controller.Args, "--configmap="+named.Name, "--qps=200", "--burst=400")
	controller.Env = append(controller.Env, corev1.EnvVar{Name: "DEFAULT_REQUEUE_TIME", Value: "100ms"})
	return &appsv1.Deployment{ObjectMeta: named, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: own}, Template: *pod}}
}

// time runs stages one after another, and the steps of each at once.
func (a argo) time(ctx context.Context, stages, width int, stepTime time.Duration) (timeline, error) {
	log.Println("timing", a.title)
	var workflow *unstructured.Unstructured
	times, err := a.clock.time(ctx, stages*width, stepTime, func(ctx context.Context, t *trial) error {
		workflow = a.workflow(stages, width, a.clock.command(t))
		return a.client.Create(ctx, workflow)
	})
	ctx = context.WithoutCancel(ctx)
	own := client.ListOptions{Namespace: a.namespace, LabelSelector: labels.SelectorFromSet(labels.Set{trialLabel: a.name})}
	return times, errors.Join(err, a.client.Delete(ctx, workflow), a.clearPods(ctx, stages*width, own))
}

func (a argo) workflow(stages, width int, command string) *unstructured.Unstructured {
	type object = map[string]any
	steps := make([][]object, stages)
	for i := range stages * width {
		steps[i/width] = append(steps[i/width], object{"name": fmt.Sprint("s", i), "template": "step"})
	}
	workflow := &unstructured.Unstructured{Object: object{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow",
		"metadata": object{"namespace": a.namespace, "generateName": "bench-"},
		"spec": object{
			"entrypoint": "main", "serviceAccountName": a.name, "podMetadata": object{"labels": object{trialLabel: a.name}},
			"templates": []object{
				{"name": "main", "steps": steps},
				{"name": "step", "container": object{"image": a.image, "command": []string{"bash", "-c", command}}},
			},
		},
	}}
	if a.instance != "" {
		workflow.SetLabels(map[string]string{argoInstanceLabel: a.instance})
	}
	return workflow
}
