package controllers

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// patchStatus stores what change does to an object's status, if it does anything.
func patchStatus(ctx context.Context, c client.StatusClient, object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	if change(); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return client.IgnoreNotFound(c.Status().Patch(ctx, object, client.MergeFrom(before)))
}

// setStatusFields replaces some fields of a status that has other writers. It does not mind their
// writes, but fails on a new object of the same name.
func setStatusFields(ctx context.Context, c client.StatusClient, run *v1.WorkflowRun, fields map[string]any) error {
	operations := []map[string]any{{"op": "test", "path": "/metadata/uid", "value": run.UID}}
	for path, value := range fields {
		operations = append(operations, map[string]any{"op": "add", "path": "/status/" + path, "value": value})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return err
	}
	return c.Status().Patch(ctx, identityOf(run), client.RawPatch(types.JSONPatchType, patch))
}

// requests names every object in a list from the cache.
func requests(ctx context.Context, cached client.Reader, list client.ObjectList, options ...client.ListOption) (all []ctrl.Request) {
	err := cached.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(object runtime.Object) error {
			all = append(all, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(object.(client.Object))})
			return nil
		})
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Failed to list the objects that a change affects")
	}
	return all
}

// trigger is a source of requests that come from within the operator.
type trigger struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[ctrl.Request]]
}

// Start implements source.Source.
func (t *trigger) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	t.queue.Store(&queue)
	return nil
}

// fire asks for a reconcile. Before the controller has started there is no need: it begins with every object.
func (t *trigger) fire(key client.ObjectKey) {
	if queue := t.queue.Load(); queue != nil {
		(*queue).Add(ctrl.Request{NamespacedName: key})
	}
}
