package client

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/run/runname"
)

// Workflows lists those of the cluster. A user without a cluster has none.
func (c *Client) Workflows(ctx context.Context) ([]v1.Workflow, error) {
	connection, err := c.clusterInUse()
	if connection == nil {
		return nil, err
	}
	return connection.Workflows(ctx)
}

// OpenWorkflow fetches a Workflow, and says whether this user may start it.
func (c *Client) OpenWorkflow(ctx context.Context, namespace, name string) (workflow *v1.Workflow, mayStart bool, err error) {
	connection, err := c.clusterIn(namespace)
	if err != nil {
		return nil, false, err
	}
	if workflow, err = connection.Workflow(ctx, name); err != nil {
		return nil, false, err
	}
	mayStart, err = connection.MaySubmit(ctx)
	return workflow, mayStart, err
}

// SubmitOnce starts a Workflow of the cluster. The run is named after the key and the spec, so a request
// that is repeated finds the run that it made before.
func (c *Client) SubmitOnce(ctx context.Context, workflow *v1.Workflow, spec v1.WorkflowRunSpec, key string) (Run, error) {
	const longestPrefix, hashBytes = 52, 5 // With them, the name is a valid label.
	connection, err := c.clusterIn(workflow.Namespace)
	if err != nil {
		return nil, err
	}
	spec.WorkflowRef = &corev1.LocalObjectReference{Name: workflow.Name}
	request, err := json.Marshal([]any{key, spec})
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(request)
	name := fmt.Sprintf("%s-%x", runname.Cut(workflow.Name, longestPrefix), hash[:hashBytes])
	run, err := connection.Submit(ctx, &v1.WorkflowRun{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: map[string]string{v1.LabelGenerated: v1.GeneratedByCLI},
	}})
	if apierrors.IsAlreadyExists(err) {
		run, err = connection.Open(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	return run, nil
}

func (c *Client) clusterIn(namespace string) (*cluster.Cluster, error) {
	if c.config.LocalOnly {
		return nil, fmt.Errorf("the namespace %s is on a cluster, and none is in use", namespace)
	}
	connection, err := c.cluster()
	if err != nil {
		return nil, err
	}
	return connection.In(namespace), nil
}
