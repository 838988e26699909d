package controllers

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/costreports"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/leader"
	"baton.dev/baton/internal/cluster/runners"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/cost"
)

// concurrentCounts keeps a run with many records from holding up the others.
const concurrentCounts = 4

// CostReconciler adds a run to its CostReport once it can spend no more: when it has ended, has been
// deleted, or has come from a backup.
type CostReconciler struct {
	Cache    client.Reader
	Live     client.Client
	Events   events.Recorder
	Runners  *runners.Registry
	Election *leader.Election
}

// costRequest names a run. It also has the last state of a deleted one, which is nowhere else.
type costRequest struct {
	client.ObjectKey
	deleted *v1.WorkflowRun
}

// Reconcile counts a run, and then says so in its status.
func (r *CostReconciler) Reconcile(ctx context.Context, request costRequest) (ctrl.Result, error) {
	if request.deleted != nil {
		return r.countDeleted(ctx, request.deleted)
	}
	run := &v1.WorkflowRun{}
	if err := r.Cache.Get(ctx, request.ObjectKey, run); err != nil || !isDueForCounting(run) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := costreports.CountRun(ctx, r.Live, run); err != nil {
		return ctrl.Result{}, err
	}
	err := runstatus.SetFields(ctx, r.Live, run, map[string]any{"counted": run.UID})
	return ctrl.Result{}, r.Events.ReportTooLarge(run, client.IgnoreNotFound(err))
}

func isDueForCounting(run *v1.WorkflowRun) bool {
	return cost.Uncounted(run) && (run.Status.Phase.Final() || run.Status.Reason == v1.ReasonRestored)
}

// countDeleted lets a runner that still has the run go first, since only that knows its last calls.
func (r *CostReconciler) countDeleted(ctx context.Context, run *v1.WorkflowRun) (ctrl.Result, error) {
	if !run.Status.Phase.Final() {
		handle := r.Runners.Get(client.ObjectKeyFromObject(run))
		mine, err := r.Election.MayDrive(ctx, run.Status.State.Owner)
		if err != nil {
			return ctrl.Result{}, err
		}
		if !mine || (handle != nil && handle.UID == run.UID) {
			return ctrl.Result{RequeueAfter: ownerRecheck}, nil
		}
	}
	return ctrl.Result{}, costreports.CountRun(ctx, r.Live, run)
}

// SetupWithManager makes no request for a run that is under way, so a step costs no write.
func (r *CostReconciler) SetupWithManager(mgr ctrl.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[costRequest]
	changed := func(q queue, object client.Object) {
		if isDueForCounting(object.(*v1.WorkflowRun)) {
			q.Add(costRequest{ObjectKey: client.ObjectKeyFromObject(object)})
		}
	}
	deleted := func(q queue, object client.Object) {
		if run := object.(*v1.WorkflowRun); cost.Uncounted(run) {
			q.Add(costRequest{ObjectKey: client.ObjectKeyFromObject(run), deleted: run})
		}
	}
	return builder.TypedControllerManagedBy[costRequest](mgr).Named("cost").
		Watches(&v1.WorkflowRun{}, handler.TypedFuncs[client.Object, costRequest]{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { changed(q, e.Object) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { deleted(q, e.Object) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() {
					deleted(q, e.ObjectOld)
				}
				changed(q, e.ObjectNew)
			},
		}).
		WithOptions(controller.TypedOptions[costRequest]{MaxConcurrentReconciles: concurrentCounts}).
		Complete(r)
}
