package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/scripted"
)

const (
	modelID = "clock"
	// quiet is how long the node is given to tear down one trial's Pods before the next.
	quiet = 5 * time.Second
)

// rig is what the trials share: the clock's server, a namespace and a provider.
type rig struct {
	client client.Client
	// name is that of the namespace and of the provider.
	name    string
	image   string
	clock   clock
	address *net.TCPAddr
	server  *http.Server
	created []client.Object
}

func (r *rig) open(ctx context.Context, host, operator string) error {
	ctrllog.SetLogger(logr.Discard())
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	if err := v1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if r.client, err = client.New(cluster, client.Options{}); err != nil {
		return err
	}
	if r.image, err = r.agentImage(ctx, operator); err != nil {
		return err
	}
	if err := r.serve(ctx, host); err != nil {
		return err
	}
	return r.populate(ctx)
}

func (r *rig) agentImage(ctx context.Context, operator string) (string, error) {
	var deployment appsv1.Deployment
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: operator, Name: "baton"}, &deployment); err != nil {
		return "", err
	}
	for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
		if variable.Name == "AGENT_IMAGE" {
			return variable.Value, nil
		}
	}
	return "", errors.New("the Deployment baton sets no AGENT_IMAGE")
}

func (r *rig) serve(ctx context.Context, host string) error {
	model, problems := scripted.Parse([]byte("default: {text: Done.}"))
	if len(problems) > 0 {
		return fmt.Errorf("the model's script: %v", problems)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return err
	}
	r.address = listener.Addr().(*net.TCPAddr)
	r.server = &http.Server{Handler: r.clock.handler(model), ReadHeaderTimeout: time.Minute}
	go r.server.Serve(listener) //nolint:errcheck // It ends when the rig is closed.
	return nil
}

func (r *rig) populate(ctx context.Context) error {
	r.name = "bench-" + rand.String(5)
	provider := &v1.ModelProvider{ObjectMeta: metav1.ObjectMeta{Name: r.name}, Spec: v1.ModelProviderSpec{
		Protocol:          v1.ProtocolOpenAI,
		BaseURL:           "http://" + r.address.String() + "/v1",
		Models:            []v1.Model{{ID: modelID, ContextWindow: 200_000, Price: &v1.Price{Input: v1.Dollar, Output: v1.Dollar}}},
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.name}},
	}}
	for _, object := range []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.name}}, provider} {
		if err := r.client.Create(ctx, object); err != nil {
			return err
		}
		r.created = append(r.created, object)
	}
	err := wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, false, func(ctx context.Context) (bool, error) {
		err := r.client.Get(ctx, client.ObjectKeyFromObject(provider), provider)
		return meta.IsStatusConditionTrue(provider.Status.Conditions, v1.ConditionReady), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the provider (%v): %w", provider.Status.Conditions, err)
	}
	return nil
}

// trial launches steps on a quiet cluster, waits for their ends, and returns when it began.
func (r *rig) trial(ctx context.Context, steps []string, launch func(context.Context, []string) error) (time.Time, error) {
	if err := r.clear(ctx); err != nil {
		return time.Time{}, err
	}
	began := time.Now()
	if err := launch(ctx, steps); err != nil {
		return began, err
	}
	for _, step := range steps {
		if err := r.clock.awaitEnd(ctx, step); err != nil {
			return began, err
		}
	}
	return began, nil
}

func (r *rig) clear(ctx context.Context) error {
	here := client.InNamespace(r.name)
	if err := errors.Join(r.client.DeleteAllOf(ctx, &v1.WorkflowRun{}, here), r.client.DeleteAllOf(ctx, &corev1.Pod{}, here)); err != nil {
		return err
	}
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := r.client.List(ctx, &pods, here)
		return len(pods.Items) == 0, err
	})
	if err == nil {
		time.Sleep(quiet)
	}
	return err
}

func (r *rig) close(ctx context.Context) (err error) {
	for _, object := range r.created {
		err = errors.Join(err, r.client.Delete(ctx, object))
	}
	if r.server != nil {
		err = errors.Join(err, r.server.Close())
	}
	return err
}
