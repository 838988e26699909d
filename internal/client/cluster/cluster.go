// Package cluster reads, follows and decides on the runs of a cluster, with a kubeconfig and
// nothing else.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/objectsize"
)

const (
	dialTimeout = 5 * time.Second
	pageSize    = 200
)

// Options choose a cluster and a namespace, as kubectl's flags do.
type Options struct {
	Kubeconfig, Context, Namespace string
}

// Cluster is a connection, and the namespace that it works in.
type Cluster struct {
	// Namespace is the chosen one, or else the context's. Empty, lists cover all namespaces.
	Namespace string
	// NoFlags keeps hints about the command line out of errors, for a user who has none.
	NoFlags bool
	// Shared stands in for a watch of all namespaces. WatchList takes from it those that the user may watch.
	Shared *SharedList

	host   string
	client client.WithWatch
	// The rest is for the logs of Pods and for commands in them, which the client has no call for.
	core       rest.Interface
	config     *rest.Config
	parameters runtime.ParameterCodec
}

// Connect reads the kubeconfig. It makes no request.
func Connect(opts Options) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.WarnIfAllMissing, rules.MigrationRules = opts.Kubeconfig, false, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: opts.Context}
	overrides.Context.Namespace = opts.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, ErrNoCluster
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return New(config, namespace)
}

// New connects to the cluster of a configuration.
func New(config *rest.Config, namespace string) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // A run can have thousands of records, and the API server has its own fairness.
	config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	config.WarningHandlerWithContext = rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme), authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c := &Cluster{Namespace: namespace, host: config.Host, config: config, parameters: runtime.NewParameterCodec(scheme)}
	if c.client, err = client.NewWithWatch(config, client.Options{HTTPClient: httpClient, Scheme: scheme, Mapper: mapper()}); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if c.core, err = rest.RESTClientForConfigAndClient(config, httpClient); err != nil {
		return nil, fmt.Errorf("connecting to the cluster: %w", err)
	}
	return c, nil
}

// mapper knows the few kinds that are used, which saves every command the discovery requests.
func mapper() meta.RESTMapper {
	m := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []string{"Workflow", "WorkflowRun", "RunRecord", "Decision", "CostReport"} {
		m.Add(v1.GroupVersion.WithKind(kind), meta.RESTScopeNamespace)
	}
	m.Add(v1.GroupVersion.WithKind("SpendQuota"), meta.RESTScopeRoot)
	m.Add(corev1.SchemeGroupVersion.WithKind("Pod"), meta.RESTScopeNamespace)
	m.Add(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"), meta.RESTScopeRoot)
	m.Add(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"), meta.RESTScopeRoot)
	return m
}

// In is the same connection, in another namespace.
func (c *Cluster) In(namespace string) *Cluster {
	other := *c
	other.Namespace = namespace
	return &other
}

// Submit creates a run in the caller's name.
func (c *Cluster) Submit(ctx context.Context, run *v1.WorkflowRun) (*Run, error) {
	user, err := c.whoami(ctx)
	if err != nil {
		return nil, err
	}
	run = run.DeepCopy()
	run.Namespace, run.Spec.StartedBy = c.Namespace, user.Username
	if err := objectsize.Check(run); err != nil {
		return nil, err
	}
	if err := c.client.Create(ctx, run); apierrors.IsNotFound(err) && !notInstalled(err) {
		return nil, fmt.Errorf("there is no namespace %s: create it, or choose another with -n", c.Namespace)
	} else if err != nil {
		return nil, c.explain(ctx, err, createRuns)
	}
	return c.Run(run), nil
}

// Workflow fetches a Workflow of the namespace.
func (c *Cluster) Workflow(ctx context.Context, name string) (*v1.Workflow, error) {
	workflow := &v1.Workflow{}
	return workflow, c.get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, workflow, "workflow", getWorkflows)
}

// Workflows fetches those of the namespace.
func (c *Cluster) Workflows(ctx context.Context) ([]v1.Workflow, error) {
	var list v1.WorkflowList
	err := c.client.List(ctx, &list, client.InNamespace(c.Namespace))
	return list.Items, c.explain(ctx, err, listWorkflows)
}

// Open finds a run of the namespace, in the cluster or else in its archive.
func (c *Cluster) Open(ctx context.Context, name string) (*Run, error) {
	run, err := c.openExisting(ctx, name)
	if err == nil {
		whole, err := run.Whole(ctx)
		whole.unreadable = err
		return whole, nil
	}
	if !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	run, failed := c.openDeleted(ctx, name)
	if errors.Is(failed, errNotArchived) {
		return nil, err
	} else if failed != nil {
		return nil, fmt.Errorf("%w, and %w", err, failed)
	}
	return run, nil
}

func (c *Cluster) openExisting(ctx context.Context, name string) (*Run, error) {
	run := &v1.WorkflowRun{}
	if err := c.get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, run, "run", getRuns); err != nil {
		return nil, err
	}
	return c.Run(run), nil
}

func (c *Cluster) get(ctx context.Context, key client.ObjectKey, into client.Object, noun string, request access) error {
	err := c.client.Get(ctx, key, into)
	if apierrors.IsNotFound(err) && !notInstalled(err) {
		return fmt.Errorf("the %s %s %w in namespace %s", noun, key.Name, ErrNotFound, key.Namespace)
	}
	return c.explain(ctx, err, request)
}

// List fetches the runs of the namespace.
func (c *Cluster) List(ctx context.Context) ([]v1.WorkflowRun, error) {
	var runs []v1.WorkflowRun
	for next := ""; ; {
		var page v1.WorkflowRunList
		if err := c.client.List(ctx, &page, client.InNamespace(c.Namespace), client.Limit(pageSize), client.Continue(next)); err != nil {
			return nil, c.explain(ctx, err, listRuns)
		}
		runs = append(runs, page.Items...)
		next = page.Continue
		if next == "" {
			return runs, nil
		}
	}
}

// WatchAll reports every run of the namespace, and then each change, until the context ends.
func (c *Cluster) WatchAll(ctx context.Context, changed func(*v1.WorkflowRun)) error {
	err := c.until(ctx, &v1.WorkflowRun{}, &v1.WorkflowRunList{}, fields.Everything(), nil, func(event watch.Event) (bool, error) {
		changed(event.Object.(*v1.WorkflowRun))
		return false, nil
	})
	return c.explain(ctx, err, watchRuns)
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: kind}
}
