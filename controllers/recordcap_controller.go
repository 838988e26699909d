package controllers

import (
	"context"

	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/cluster/runners"
)

// RecordCapReconciler keeps records within their caps by removing transcripts and holding runs.
// It removes no result.
type RecordCapReconciler struct {
	Room    *retention.Room
	Runners *runners.Registry
	// Transcripts is told of each run's size.
	Transcripts *retention.TranscriptRoom
	Remover     *retention.TranscriptRemover
}

// Reconcile looks at all runs at once.
func (r *RecordCapReconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	holds, err := r.Room.Measure(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	r.Runners.SetRecordCapHold(holds.Why)
	// The sizes that this changes cause the next reconcile, which lifts the holds.
	return ctrl.Result{}, r.Remover.MakeRoom(ctx)
}

// SetupWithManager reconciles only at its start, and when a size changes or a run ends at or past a cap.
func (r *RecordCapReconciler) SetupWithManager(mgr ctrl.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]
	// This sum follows the watch's events, and only says when to reconcile.
	var watched retention.Usage
	count := func(q queue, object client.Object, change func(*v1.WorkflowRun)) {
		run := object.(*v1.WorkflowRun)
		wasFull := r.Room.Caps.Reached(watched, run.Namespace)
		change(run)
		if wasFull || r.Room.Caps.Reached(watched, run.Namespace) {
			q.Add(ctrl.Request{})
		}
	}
	return ctrl.NewControllerManagedBy(mgr).Named("recordcap").
		Watches(&v1.WorkflowRun{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
				count(q, e.Object, watched.Add)
				r.Transcripts.Note(e.Object.(*v1.WorkflowRun))
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) {
				count(q, e.Object, watched.Subtract)
				r.Transcripts.Forget(e.Object.(*v1.WorkflowRun))
			},
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				before, after := &e.ObjectOld.(*v1.WorkflowRun).Status, &e.ObjectNew.(*v1.WorkflowRun).Status
				if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() {
					r.Transcripts.Forget(e.ObjectOld.(*v1.WorkflowRun))
				}
				if before.Records.Bytes != after.Records.Bytes || before.Phase.Final() != after.Phase.Final() {
					count(q, e.ObjectOld, watched.Subtract)
					count(q, e.ObjectNew, watched.Add)
					r.Transcripts.Note(e.ObjectNew.(*v1.WorkflowRun))
				}
			},
		}).
		WatchesRawSource(atStart(ctrl.Request{})).
		Complete(r)
}
