// Package cached sets what the operator's cache holds, and has the queries that its indexes serve.
package cached

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
)

// Options limits the cache to the Pods that Baton made and the Secrets of its own namespace.
func Options(namespace string) cache.Options {
	ours, _ := labels.NewRequirement(v1.LabelRunUID, selection.Exists, nil) // The key is a valid constant.
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:     {Label: labels.NewSelector().Add(*ours), Transform: stripPod},
			&corev1.Node{}:    {Transform: stripNode},
			&v1.WorkflowRun{}: {Transform: stripRun},
			&corev1.Secret{}:  {Namespaces: map[string]cache.Config{namespace: {}}},
		},
	}
}

// stripPod drops the fields that are never read from the cache.
func stripPod(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields, pod.Annotations, pod.Spec = nil, pods.SpareAnnotation(pod), corev1.PodSpec{NodeName: pod.Spec.NodeName}
	}
	return object, nil
}

// stripNode drops most of a Node, such as its list of images.
func stripNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		return pods.StripNode(node), nil
	}
	return object, nil
}

// stripRun keeps a run's workflow, its input and the texts of its event out of the cache, where they
// would stay long after its end. A run is always started from a fresh read.
func stripRun(object any) (any, error) {
	if run, ok := object.(*v1.WorkflowRun); ok {
		run.ManagedFields, run.Spec.Workflow, run.Spec.Input, run.Spec.Inputs = nil, nil, "", nil
		if event := run.Spec.Event; event != nil {
			event.Title, event.Body, event.Comments, event.Payload = "", "", nil, ""
		}
		delete(run.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return object, nil
}
