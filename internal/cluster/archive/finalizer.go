package archive

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/finalizers"
)

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns;runrecords;decisions,verbs=list;patch

// Release takes child.Finalizer off a run, after it has made the run the owner of any records and
// Decisions that it has in etcd. Writes of its status cause no conflict.
func Release(ctx context.Context, live client.Client, run *v1.WorkflowRun) error {
	if !child.Held(run) {
		return nil
	}
	if run.Status.Records.Removed == "" && !run.Restored() {
		if err := errors.Join(adopt(ctx, live, run, "RunRecord"), adopt(ctx, live, run, "Decision")); err != nil {
			return err
		}
	}
	return finalizers.Remove(ctx, live, run, child.Finalizer)
}

func adopt(ctx context.Context, live client.Client, run *v1.WorkflowRun, kind string) error {
	objects, err := listMetadata(ctx, live, kind, client.InNamespace(run.Namespace), client.MatchingLabels(child.Labels(run)))
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentRequests)
	for _, object := range objects {
		if len(object.OwnerReferences) > 0 {
			continue
		}
		group.Go(func() error {
			object.SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
			patch := client.MergeFrom(object.DeepCopy())
			object.OwnerReferences = child.Meta(run, "").OwnerReferences
			return client.IgnoreNotFound(live.Patch(ctx, &object, patch))
		})
	}
	return group.Wait()
}

// ReleaseAll is for an uninstall, after which no operator would release a run.
func ReleaseAll(ctx context.Context, live client.Client) error {
	runs, err := listMetadata(ctx, live, "WorkflowRun")
	for _, run := range runs {
		err = errors.Join(err, Release(ctx, live, &v1.WorkflowRun{ObjectMeta: run.ObjectMeta}))
	}
	return err
}

func listMetadata(ctx context.Context, live client.Reader, kind string, options ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1.GroupVersion.WithKind(kind + "List"))
	err := live.List(ctx, list, options...)
	return list.Items, err
}
