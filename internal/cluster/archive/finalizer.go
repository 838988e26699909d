package archive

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

// Finalizer keeps a deleted run, and so its records, until the archive has them.
const Finalizer = "baton.dev/archive"

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=list;patch

// Held reports whether a run has the Finalizer.
func Held(run client.Object) bool { return slices.Contains(run.GetFinalizers(), Finalizer) }

// Release takes the Finalizer off a run. Writes of its status cause no conflict.
func Release(ctx context.Context, live client.Writer, run client.Object) error {
	i := slices.Index(run.GetFinalizers(), Finalizer)
	if i < 0 {
		return nil
	}
	path := fmt.Sprint("/metadata/finalizers/", i)
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": run.GetUID()},
		{"op": "test", "path": path, "value": Finalizer},
		{"op": "remove", "path": path},
	})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(live.Patch(ctx, run, client.RawPatch(types.JSONPatchType, patch)))
}

// ReleaseAll is for an uninstall, after which no operator would release a run.
func ReleaseAll(ctx context.Context, live client.Client) error {
	runs := &metav1.PartialObjectMetadataList{}
	runs.SetGroupVersionKind(v1.GroupVersion.WithKind("WorkflowRunList"))
	err := live.List(ctx, runs)
	for i := range runs.Items {
		runs.Items[i].SetGroupVersionKind(v1.GroupVersion.WithKind("WorkflowRun"))
		err = errors.Join(err, Release(ctx, live, &runs.Items[i]))
	}
	return err
}
