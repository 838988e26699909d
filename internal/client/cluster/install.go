package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// installName is that of the operator's Deployment and of its Service.
	installName = "baton"
	// usualNamespace is where the operator is looked for by someone who may not look everywhere.
	usualNamespace = "baton-system"
)

// Reading is a value, or why it could not be read.
type Reading[T any] struct {
	Value T
	Err   error
}

// Install is what a user can see of Baton on a cluster.
type Install struct {
	Host, User string
	Kubernetes Reading[version.Info]
	// Resources are those that the cluster serves of Baton's API.
	Resources []metav1.APIResource
	// CRD is that of runs, and stands for all.
	CRD      Reading[metav1.PartialObjectMetadata]
	Operator Reading[appsv1.Deployment]
	// Service and Endpoints are read only with an Operator.
	Service        Reading[corev1.Service]
	Endpoints      Reading[discoveryv1.EndpointSliceList]
	Providers      Reading[v1.ModelProviderList]
	StorageClasses Reading[storagev1.StorageClassList]
	// NamespaceName is the connection's.
	NamespaceName string
	Namespace     Reading[corev1.Namespace]
	Rights        []Right
}

// Right is something that a user may or may not do in the namespace.
type Right struct {
	// Action completes "you may", and Role is one that allows it.
	Action, Role string
	Allowed      bool
}

// Inspect reads the install. It fails if the cluster cannot be asked or does not have Baton at all.
func (c *Cluster) Inspect(ctx context.Context) (*Install, error) {
	api := "/apis/" + v1.GroupVersion.String()
	resources := read[metav1.APIResourceList](ctx, c, api, "")
	if resources.Err != nil {
		return nil, c.explain(ctx, resources.Err, listRuns)
	}
	user, err := c.whoami(ctx)
	if err != nil {
		return nil, err
	}
	install := &Install{
		Host: c.host, User: user.Username, Resources: resources.Value.APIResources,
		Kubernetes:     read[version.Info](ctx, c, "/version", ""),
		CRD:            read[metav1.PartialObjectMetadata](ctx, c, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/workflowruns."+v1.GroupVersion.Group, ""),
		Operator:       c.findOperator(ctx),
		Providers:      read[v1.ModelProviderList](ctx, c, api+"/modelproviders", ""),
		StorageClasses: read[storagev1.StorageClassList](ctx, c, "/apis/storage.k8s.io/v1/storageclasses", ""),
		NamespaceName:  c.Namespace,
		Namespace:      read[corev1.Namespace](ctx, c, "/api/v1/namespaces/"+c.Namespace, ""),
	}
	if install.Operator.Err == nil {
		home := "/namespaces/" + install.Operator.Value.Namespace
		install.Service = read[corev1.Service](ctx, c, "/api/v1"+home+"/services/"+installName, "")
		install.Endpoints = read[discoveryv1.EndpointSliceList](ctx, c, "/apis/discovery.k8s.io/v1"+home+"/endpointslices", discoveryv1.LabelServiceName+"="+installName)
	}
	for _, request := range []access{watchRuns, createRuns, createDecisions} {
		allowed, err := c.review(ctx, request)
		if err != nil {
			return nil, c.explain(ctx, err, request)
		}
		install.Rights = append(install.Rights, Right{request.description, request.role, allowed})
	}
	return install, nil
}

// findOperator gives ErrNotFound only after it has looked in every namespace.
func (c *Cluster) findOperator(ctx context.Context) Reading[appsv1.Deployment] {
	all := read[appsv1.DeploymentList](ctx, c, "/apis/apps/v1/deployments", "app.kubernetes.io/name="+installName)
	if apierrors.IsForbidden(all.Err) {
		if usual := read[appsv1.Deployment](ctx, c, "/apis/apps/v1/namespaces/"+usualNamespace+"/deployments/"+installName, ""); usual.Err == nil {
			return usual
		}
	}
	if all.Err != nil {
		return Reading[appsv1.Deployment]{Err: all.Err}
	}
	for _, deployment := range all.Value.Items {
		if deployment.Name == installName {
			return Reading[appsv1.Deployment]{Value: deployment}
		}
	}
	return Reading[appsv1.Deployment]{Err: fmt.Errorf("the Deployment %s %w", installName, ErrNotFound)}
}

// read asks by path, so that no other command has to register these kinds.
func read[T any](ctx context.Context, c *Cluster, path, labelSelector string) (reading Reading[T]) {
	request := c.core.Get().AbsPath(path)
	if labelSelector != "" {
		request.Param("labelSelector", labelSelector)
	}
	result := request.Do(ctx)
	if reading.Err = result.Error(); reading.Err == nil {
		body, _ := result.Raw()
		reading.Err = json.Unmarshal(body, &reading.Value)
	}
	return reading
}
