package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/backup"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/run/cost"
)

// ReleaseReconciler takes the archive's finalizer off a run once there is nothing to wait for, or the
// run's deletion has waited too long. It also runs without an archive, since there may have been one.
type ReleaseReconciler struct {
	Cache   client.Reader
	Live    client.Client
	Remover retention.Remover
	Events  events.Recorder
	Clock   clock.PassiveClock
	// MaxWait is how long a deletion waits for the archive. With zero, a run is released as it ends or is deleted.
	MaxWait time.Duration

	// leadingSince starts the wait anew, since nothing is copied while no operator runs.
	leadingSince time.Time
}

// Reconcile releases a run, or says when it will.
func (r *ReleaseReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	if r.leadingSince.IsZero() {
		r.leadingSince = r.Clock.Now()
	}
	run := &v1.WorkflowRun{}
	if err := r.Cache.Get(ctx, request.NamespacedName, run); err != nil || !r.concerns(run) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !r.awaitsArchive(run) {
		return ctrl.Result{}, r.release(ctx, run)
	}
	if waited := min(r.Clock.Since(run.DeletionTimestamp.Time), r.Clock.Since(r.leadingSince)); waited < r.MaxWait {
		return ctrl.Result{RequeueAfter: r.MaxWait - waited}, nil
	}
	err := r.release(ctx, run)
	if err == nil && !run.Status.Records.Archived {
		r.Events.Record(run, corev1.EventTypeWarning, "NotArchived", "Delete", "the run was deleted, and could not be archived within "+r.MaxWait.String())
		ctrl.LoggerFrom(ctx).Info("Let a deleted run go that is not in the archive", "uid", run.UID, "cause", run.Status.Records.ArchiveError)
	}
	return ctrl.Result{}, err
}

func (r *ReleaseReconciler) concerns(run *v1.WorkflowRun) bool {
	return child.Held(run) && (run.DeletionTimestamp != nil || !r.awaitsArchive(run))
}

// awaitsArchive is false for a restored run, since the archive may keep another end of it.
func (r *ReleaseReconciler) awaitsArchive(run *v1.WorkflowRun) bool {
	ended, deleted := run.Status.Phase.Final(), run.DeletionTimestamp != nil
	switch {
	case run.Restored():
		return false
	case r.MaxWait == 0: // Until its end is saved, it may store further records that have no owner.
		return !deleted && (!ended || !backup.Saved(run))
	case deleted: // Its cost is split by model while its records are there.
		return !ended || (archive.Takes(run) && (!run.Status.Records.Archived || cost.Uncounted(run)))
	}
	return !ended || archive.Takes(run)
}

// release deletes the records of a deleted run in one request, which spares each of them a write.
func (r *ReleaseReconciler) release(ctx context.Context, run *v1.WorkflowRun) error {
	if run.DeletionTimestamp != nil && !run.Restored() {
		if err := r.Remover.DeleteRecords(ctx, run); err != nil {
			return err
		}
	}
	return archive.Release(ctx, r.Live, run)
}

// SetupWithManager makes no request for a run that is under way.
func (r *ReleaseReconciler) SetupWithManager(mgr ctrl.Manager) error {
	concerned := predicate.NewPredicateFuncs(func(run client.Object) bool { return r.concerns(run.(*v1.WorkflowRun)) })
	return ctrl.NewControllerManagedBy(mgr).Named("release").For(&v1.WorkflowRun{}, builder.WithPredicates(concerned)).Complete(r)
}
