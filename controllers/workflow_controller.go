package controllers

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/catalog"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/notify"
)

// WorkflowReconciler says of each Workflow whether it can run.
type WorkflowReconciler struct {
	client.Client
	Catalog  catalog.Catalog
	Notifier notify.Sender
	Events   events.Recorder
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflows,verbs=get;list;watch
// +kubebuilder:rbac:groups=baton.dev,resources=workflows/status,verbs=patch

// Reconcile validates a Workflow against the roles, models and Workflows that its namespace has now.
func (r *WorkflowReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var workflow v1.Workflow
	if err := r.Get(ctx, request.NamespacedName, &workflow); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	_, problems, err := r.Catalog.Compile(ctx, workflow.Namespace, nil, catalog.Workflow(workflow.Name, workflow.Spec))
	if err != nil {
		return ctrl.Result{}, err
	}
	problems = append(problems, r.Notifier.Check(ctx, workflow.Namespace, workflow.Spec.Notify)...)
	return ctrl.Result{}, patchConditions(ctx, r, r.Events, &workflow, &workflow.Status.Conditions, func() {
		workflow.Status.ObservedGeneration = workflow.Generation
		conditions.Set(&workflow.Status.Conditions, workflow.Generation, conditions.OfProblems(problems))
	})
}

// SetupWithManager also validates again when a role, a provider, a signing key or a used Workflow changes.
func (r *WorkflowReconciler) SetupWithManager(mgr ctrl.Manager) error {
	affected := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return requests(ctx, r, &v1.WorkflowList{}, r.Catalog.Affected(changed))
	})
	callers := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return requests(ctx, r, &v1.WorkflowList{}, r.Catalog.Affected(changed), cached.UsingWorkflows())
	})
	b := ctrl.NewControllerManagedBy(mgr).For(&v1.Workflow{}).
		Watches(&v1.Workflow{}, callers, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})))
	return watchCatalog(b, affected).Complete(r)
}
