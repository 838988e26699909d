package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/catalog"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/notify"
	"baton.dev/baton/internal/source/diag"
)

// WorkflowReconciler says of each Workflow whether it can run.
type WorkflowReconciler struct {
	client.Client
	Catalog  catalog.Catalog
	Notifier notify.Sender
	Forges   *forges.Registry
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
	// A trigger that gets no event keeps neither the other triggers nor a person from starting a run.
	unreachable, warnings, err := r.Forges.CheckTriggers(ctx, &workflow)
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, patchConditions(ctx, r, r.Events, &workflow, &workflow.Status.Conditions, func() {
		workflow.Status.ObservedGeneration = workflow.Generation
		conditions.Set(&workflow.Status.Conditions, workflow.Generation, conditions.OfProblems(append(problems, warnings...)))
		setTriggersReady(&workflow, unreachable, warnings)
	})
}

func setTriggersReady(workflow *v1.Workflow, unreachable v1.Reason, warnings diag.List) {
	condition := metav1.Condition{
		Type: v1.ConditionTriggersReady, Status: metav1.ConditionTrue, ObservedGeneration: workflow.Generation, Reason: string(v1.ReasonValid),
	}
	if len(workflow.Spec.Triggers) == 0 {
		meta.RemoveStatusCondition(&workflow.Status.Conditions, condition.Type)
		return
	}
	if unreachable != "" {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, string(unreachable), warnings.String()
	}
	meta.SetStatusCondition(&workflow.Status.Conditions, condition)
}

// SetupWithManager also validates again when a role, a provider, a signing key, a Forge or a used Workflow changes.
func (r *WorkflowReconciler) SetupWithManager(mgr ctrl.Manager) error {
	affected := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return requests(ctx, r, &v1.WorkflowList{}, r.Catalog.Affected(changed))
	})
	callers := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return requests(ctx, r, &v1.WorkflowList{}, r.Catalog.Affected(changed), cached.UsingWorkflows())
	})
	triggered := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return requests(ctx, r, &v1.WorkflowList{}, cached.TriggeredBy(changed.GetName()))
	})
	// Each event of a trigger changes the rest of the status.
	verdictMayChange := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1.Workflow), e.ObjectNew.(*v1.Workflow)
		return after.Generation != after.Status.ObservedGeneration || !equality.Semantic.DeepEqual(before.Status.Conditions, after.Status.Conditions)
	}}
	b := ctrl.NewControllerManagedBy(mgr).For(&v1.Workflow{}, builder.WithPredicates(verdictMayChange)).
		Watches(&v1.Forge{}, triggered, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1.Workflow{}, callers, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})))
	return watchCatalog(b, affected).Complete(r)
}
