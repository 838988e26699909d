package archive

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// AnnotationInherit gives a namespace the runs of earlier ones of its name, if it is "true".
const AnnotationInherit = "baton.dev/inherit-archive"

// since is the time from which a namespace's folder is its own. What is older was left by an earlier
// namespace of that name, which may have been another team's. It is zero if all may be read, as for a
// namespace that is gone, in which only those with rights to the whole cluster have any.
func (a *Archive) since(ctx context.Context, name string) (time.Time, error) {
	if a.Cluster == nil {
		return time.Time{}, nil
	}
	var namespace corev1.Namespace
	if err := a.Cluster.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil || namespace.Annotations[AnnotationInherit] == "true" {
		return time.Time{}, client.IgnoreNotFound(err)
	}
	return namespace.CreationTimestamp.Time, nil
}

// InCluster reports whether a run still has its object, or has been restored from a backup.
func (a *Archive) InCluster(ctx context.Context, id ID) bool {
	var run v1.WorkflowRun
	key := client.ObjectKey{Namespace: id.Namespace, Name: id.Name}
	return a.Cluster != nil && a.Cluster.Get(ctx, key, &run, client.UnsafeDisableDeepCopy) == nil && run.OriginUID() == id.Origin
}
