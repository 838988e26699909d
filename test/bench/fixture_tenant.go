package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

const pollInterval = 200 * time.Millisecond

// tenant is a namespace with a provider of its own. Both have its name.
type tenant struct {
	client  client.Client
	name    string
	created []client.Object
	// image stands for a user's own. Every engine runs its steps in it.
	image string
}

func (t *tenant) open(ctx context.Context, modelURL string) error {
	t.name = "bench-" + rand.String(5)
	provider := &v1.ModelProvider{ObjectMeta: metav1.ObjectMeta{Name: t.name}, Spec: providerSpec(modelURL)}
	provider.Spec.NamespaceSelector = t.selector()
	if err := t.create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.name}}, provider); err != nil {
		return err
	}
	return t.awaitReady(ctx, provider, &provider.Status.Conditions)
}

// bindQuota puts the namespace under a SpendQuota that no part exhausts.
func (t *tenant) bindQuota(ctx context.Context) error {
	quota := &v1.SpendQuota{ObjectMeta: metav1.ObjectMeta{Name: t.name}, Spec: v1.SpendQuotaSpec{
		Limit: v1.Limit{USD: new(10_000 * v1.Dollar)}, Period: v1.PeriodDay, ConcurrentRuns: new(int32(5)), NamespaceSelector: t.selector(),
	}}
	if err := t.create(ctx, quota); err != nil {
		return err
	}
	return t.awaitReady(ctx, quota, &quota.Status.Conditions)
}

func (t *tenant) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: t.name}}
}

func (t *tenant) awaitReady(ctx context.Context, object client.Object, conditions *[]metav1.Condition) error {
	err := t.poll(ctx, object, func() bool { return meta.IsStatusConditionTrue(*conditions, v1.ConditionReady) })
	if err != nil {
		return fmt.Errorf("waiting for a %T (%v): %w", object, *conditions, err)
	}
	return nil
}

func (t *tenant) poll(ctx context.Context, object client.Object, done func() bool) error {
	return wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := t.client.Get(ctx, client.ObjectKeyFromObject(object), object)
		return err == nil && done(), err
	})
}

// create makes objects that close deletes.
func (t *tenant) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := t.client.Create(ctx, object); err != nil {
			return err
		}
		t.created = append(t.created, object)
	}
	return nil
}

func (t *tenant) close(ctx context.Context) (err error) {
	for _, object := range slices.Backward(t.created) {
		err = errors.Join(err, t.client.Delete(context.WithoutCancel(ctx), object))
	}
	return err
}

// submit starts a run whose prompts go to the tenant's provider.
func (t *tenant) submit(ctx context.Context, spec v1.WorkflowSpec) (*v1.WorkflowRun, error) {
	return t.start(ctx, v1.WorkflowRunSpec{Workflow: t.withDefaults(spec)})
}

// apply stores a workflow under a name, and starts a run of it.
func (t *tenant) apply(ctx context.Context, name string, spec v1.WorkflowSpec) (*v1.WorkflowRun, error) {
	workflow := &v1.Workflow{ObjectMeta: metav1.ObjectMeta{Namespace: t.name, Name: name}, Spec: *t.withDefaults(spec)}
	if err := t.client.Create(ctx, workflow); err != nil {
		return nil, err
	}
	return t.start(ctx, v1.WorkflowRunSpec{WorkflowRef: &corev1.LocalObjectReference{Name: name}})
}

func (t *tenant) withDefaults(spec v1.WorkflowSpec) *v1.WorkflowSpec {
	spec.Defaults = &v1.Defaults{Model: t.name + ":" + modelID}
	if t.image != "" {
		spec.Defaults.Pod = &v1.PodSettings{StepPod: v1.StepPod{Image: t.image}}
	}
	return &spec
}

func (t *tenant) start(ctx context.Context, spec v1.WorkflowRunSpec) (*v1.WorkflowRun, error) {
	run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: t.name, GenerateName: "bench-"}, Spec: spec}
	return run, t.client.Create(ctx, run)
}

// approve decides a run's first wait, under the name by which the API server knows the benchmark.
func (t *tenant) approve(ctx context.Context, run *v1.WorkflowRun) error {
	var self authenticationv1.SelfSubjectReview
	if err := t.client.Create(ctx, &self); err != nil {
		return err
	}
	return t.client.Create(ctx, &v1.Decision{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.name, GenerateName: "bench-"},
		Spec:       v1.DecisionSpec{Run: run.Name, RunUID: run.UID, Wait: run.Status.Waits[0].ID, Action: v1.ActionApprove, User: self.Status.UserInfo.Username},
	})
}

// complete runs a workflow to its end, and returns how long the operator says that it took.
func (t *tenant) complete(ctx context.Context, spec v1.WorkflowSpec) (time.Duration, error) {
	run, err := t.finish(ctx, spec)
	if err != nil {
		return 0, err
	}
	return durationOf(&run.Status)
}

// finish returns a new run once it has ended, in whatever way.
func (t *tenant) finish(ctx context.Context, spec v1.WorkflowSpec) (*v1.WorkflowRun, error) {
	run, err := t.submit(ctx, spec)
	if err == nil {
		err = t.poll(ctx, run, func() bool { return run.Status.Phase.Final() || run.Status.Reason == v1.ReasonInvalid })
	}
	return run, err
}

func durationOf(status *v1.WorkflowRunStatus) (time.Duration, error) {
	if status.Phase != v1.PhaseSucceeded {
		return 0, fmt.Errorf("the run is %s: %s", status.Phase, status.Message)
	}
	return status.FinishedAt.Sub(status.StartedAt.Time), nil
}
