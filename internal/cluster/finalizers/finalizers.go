// Package finalizers takes finalizers off runs.
package finalizers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Remove takes a finalizer off a run that has it. Writes of the run's status cause no conflict.
func Remove(ctx context.Context, live client.Writer, run metav1.Object, finalizer string) error {
	i := slices.Index(run.GetFinalizers(), finalizer)
	if i < 0 {
		return nil
	}
	path := fmt.Sprint("/metadata/finalizers/", i)
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": run.GetUID()},
		{"op": "test", "path": path, "value": finalizer},
		{"op": "remove", "path": path},
	})
	if err != nil {
		return err
	}
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: run.GetNamespace(), Name: run.GetName()}}
	object.SetGroupVersionKind(v1.GroupVersion.WithKind("WorkflowRun"))
	return client.IgnoreNotFound(live.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)))
}

// RemoveAll takes a finalizer off every run.
func RemoveAll(ctx context.Context, live client.Client, finalizer string) error {
	runs := &metav1.PartialObjectMetadataList{}
	runs.SetGroupVersionKind(v1.GroupVersion.WithKind("WorkflowRunList"))
	err := live.List(ctx, runs)
	for i := range runs.Items {
		err = errors.Join(err, Remove(ctx, live, &runs.Items[i], finalizer))
	}
	return err
}
