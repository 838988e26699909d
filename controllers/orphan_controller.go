package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "baton.dev/baton/api/v1alpha1"
)

// OrphanReconciler removes the records of a run that was deleted without its dependents. Nothing
// could read them, and no cap would count them.
type OrphanReconciler struct{ remover remover }

// Reconcile takes the UID of a deleted run in place of a name.
func (r *OrphanReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	return ctrl.Result{}, r.remover.deleteRecords(ctx, request.Namespace, types.UID(request.Name))
}

// SetupWithManager looks only at runs that a finalizer had held, as that of orphaning does. The
// garbage collector sees to the rest.
func (r *OrphanReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("orphan").
		Watches(&v1.WorkflowRun{}, handler.Funcs{
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
				if run := e.Object; run.GetDeletionTimestamp() != nil || e.DeleteStateUnknown {
					queue.Add(ctrl.Request{NamespacedName: client.ObjectKey{Namespace: run.GetNamespace(), Name: string(run.GetUID())}})
				}
			},
		}).
		Complete(r)
}
