package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/cluster/runstatus"
)

const (
	// settleTime is how long an ended run stays whole in etcd, for whoever waits for its result.
	settleTime = time.Minute
	// neededRecheck is how often a run is looked at whose records are still needed in etcd.
	neededRecheck = 5 * time.Second
	// The pause after a failure grows from the first of these to the second.
	minArchiveRetry, maxArchiveRetry = time.Second, time.Minute
	concurrentCopies                 = 2
)

// ArchiveReconciler copies each run to the archive when it ends, and a little later takes it out of etcd.
type ArchiveReconciler struct {
	Cache   client.Reader
	Live    client.Client
	Archive *archive.Archive
	// Readable says why clients could not read the archive.
	Readable func(context.Context) error
	Remover  retention.Remover
	Events   events.Recorder
	Clock    clock.PassiveClock
}

// Reconcile takes a run one step further. What keeps it from that is written to its status.
func (r *ArchiveReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	run := &v1.WorkflowRun{}
	// The cache has no spec.
	if err := r.Live.Get(ctx, request.NamespacedName, run); err != nil || !archive.Takes(run) || archive.Abandoned(run) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	result, err := r.advance(ctx, run)
	switch {
	case errors.Is(err, archive.ErrDeleted), errors.Is(err, archive.ErrEndedOtherwise), apierrors.IsNotFound(err):
		return ctrl.Result{}, nil
	case err == nil || ctx.Err() != nil || run.Status.Records.ArchiveError == events.Truncate(err.Error()):
		return result, err
	}
	r.Events.Record(run, corev1.EventTypeWarning, "ArchiveFailed", "Archive", err.Error())
	kept := run.Status.Records
	kept.ArchiveError = events.Truncate(err.Error())
	return ctrl.Result{}, errors.Join(err, runstatus.SetFields(ctx, r.Live, run, map[string]any{"records": kept}))
}

func (r *ArchiveReconciler) advance(ctx context.Context, run *v1.WorkflowRun) (ctrl.Result, error) {
	decisions, err := cached.DecisionsOn(ctx, r.Cache, run)
	if err != nil {
		return ctrl.Result{}, err
	}
	if !run.Status.Records.Archived {
		if err := r.Archive.Copy(ctx, r.Live, run, decisions); err != nil {
			return ctrl.Result{}, err
		}
		// A successor that is admitted after this write looks in the bucket too, and Needed finds any other.
		run.Status.Records = v1.RecordsStatus{Bytes: run.Status.Records.Bytes, Archived: true}
		if err := runstatus.SetFields(ctx, r.Live, run, map[string]any{"records": run.Status.Records}); err != nil {
			return ctrl.Result{}, err
		}
	}
	if left := settledAt(run).Sub(r.Clock.Now()); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	if needed, err := r.Remover.RecordsNeeded(ctx, run); err != nil {
		return ctrl.Result{}, err
	} else if needed {
		return ctrl.Result{RequeueAfter: neededRecheck}, nil
	}
	return ctrl.Result{}, r.evict(ctx, run, decisions)
}

// settledAt is when a run may leave etcd. The records of a restored one may still be on their way.
func settledAt(run *v1.WorkflowRun) time.Time {
	if run.Restored() {
		return run.CreationTimestamp.Add(restoreTime)
	}
	return run.Status.FinishedAt.Add(settleTime)
}

// evict verifies the copy once more, and writes the status last, so that it is made again if it is cut short.
func (r *ArchiveReconciler) evict(ctx context.Context, run *v1.WorkflowRun, decisions []v1.Decision) error {
	if err := r.Readable(ctx); err != nil {
		return err
	}
	if err := r.Archive.Copy(ctx, r.Live, run, decisions); err != nil {
		return err
	}
	if err := r.Remover.DeleteRecords(ctx, run); err != nil {
		return err
	}
	for i := range decisions {
		if err := r.Live.Delete(ctx, &decisions[i]); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return runstatus.Replace(ctx, r.Live, run, archive.Summary(&run.Status))
}

// SetupWithManager looks only at runs that have ended, so a step waits for nothing here.
func (r *ArchiveReconciler) SetupWithManager(mgr ctrl.Manager) error {
	taken := predicate.NewPredicateFuncs(func(run client.Object) bool { return archive.Takes(run.(*v1.WorkflowRun)) })
	return ctrl.NewControllerManagedBy(mgr).Named("archive").For(&v1.WorkflowRun{}, builder.WithPredicates(taken)).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: concurrentCopies,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](minArchiveRetry, maxArchiveRetry),
		}).
		Complete(r)
}
