package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/forgetest"
)

// measureHook times the way from a forge's hook to the first model call, beside that of the same run
// from a plain create.
func measureHook(ctx context.Context, s settings) ([]figure, error) {
	return onCluster(ctx, s, func(c *cluster) (figures []figure, err error) {
		var fixtures fixtureT
		defer fixtures.end(&err)
		hook, err := newHook(ctx, c, s, &fixtures)
		if err != nil {
			return nil, err
		}
		took, err := medians(startRounds,
			func() (time.Duration, error) { return hook.timeDelivery(ctx) },
			func() (time.Duration, error) { return hook.timeCreate(ctx) })
		if err != nil {
			return nil, err
		}
		return []figure{{
			title: "From a hook to the first model call", value: millis(took[0]),
			baseline: millis(took[1]), against: "the same run from a create", goal: atMost(1.5),
		}}, nil
	})
}

// hook is a repository on a real Gitea, in which a new issue starts a run.
type hook struct {
	*cluster
	host       forgetest.Host
	repository string
	// deliveries are held back, so that the time that Gitea takes to send one is not measured.
	deliveries chan forgetest.Delivery
	post       func(context.Context, forgetest.Delivery) forgetest.Answer
	// last is the run of the last delivery.
	last v1.WorkflowRun
}

func newHook(ctx context.Context, c *cluster, s settings, t forgetest.T) (*hook, error) {
	access, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	api, err := rest.HTTPClientFor(access)
	if err != nil {
		return nil, err
	}
	h := &hook{cluster: c, host: forgetest.Gitea(t, s.callbackHost), deliveries: make(chan forgetest.Delivery)}
	h.repository = h.host.NewRepository(map[string]string{"README.md": "An app.\n"})
	h.post = func(ctx context.Context, delivery forgetest.Delivery) forgetest.Answer {
		return delivery.Post(ctx, api, access.Host+forgetest.HookPath(s.namespace, c.name))
	}
	relay := forgetest.NewRelay(t, func(delivery forgetest.Delivery) forgetest.Answer {
		if delivery.Header.Get("X-Gitea-Event") == "issues" {
			select {
			case h.deliveries <- delivery:
			case <-time.After(trialLimit):
			}
		}
		return forgetest.Answer{}
	})
	forge, secret := forgetest.Objects(h.host, h.repository, relay, metav1.ObjectMeta{Namespace: s.namespace, Name: c.name}, c.name)
	workflow := &v1.Workflow{ObjectMeta: metav1.ObjectMeta{Namespace: c.name, Name: "triggered"}, Spec: v1.WorkflowSpec{
		Triggers: []v1.Trigger{{Forge: c.name, Repository: h.repository, Event: v1.EventIssueOpened}},
		Defaults: &v1.Defaults{Model: c.name + ":" + modelID}, Steps: chainOf(1),
	}}
	if err := c.create(ctx, secret, forge, workflow); err != nil {
		return nil, err
	}
	return h, errors.Join(c.awaitReady(ctx, forge, &forge.Status.Conditions), c.awaitReady(ctx, workflow, &workflow.Status.Conditions))
}

func (h *hook) timeDelivery(ctx context.Context) (time.Duration, error) {
	h.host.OpenIssue(forgetest.Maintainer, h.repository, "A fault", "It is slow.")
	var delivery forgetest.Delivery
	select {
	case delivery = <-h.deliveries:
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	time.Sleep(quietTime)
	return h.firstCall(ctx, func(ctx context.Context, _ *trial) error {
		answer := h.post(ctx, delivery)
		if len(answer.Runs) != 1 {
			return fmt.Errorf("the hook was answered with %+v", answer)
		}
		return h.client.Get(ctx, client.ObjectKey{Namespace: h.name, Name: path.Base(answer.Runs[0])}, &h.last)
	})
}

func (h *hook) timeCreate(ctx context.Context) (time.Duration, error) {
	run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: h.name, GenerateName: "bench-"}, Spec: *h.last.Spec.DeepCopy()}
	run.Spec.StartedBy = ""
	time.Sleep(quietTime)
	return h.firstCall(ctx, func(ctx context.Context, _ *trial) error { return h.client.Create(ctx, run) })
}
