package controllers

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/backup"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
)

const (
	// A restore makes objects in any order, and no watch reports records or claims. The pause between
	// two looks for them grows with the run's age, within these bounds.
	minRestoreRecheck = time.Second
	maxRestoreRecheck = time.Minute
	// restoreTime is how long after a run its claim may still arrive.
	restoreTime = time.Hour
)

const orStartAnew = ", or remove its annotation " + v1.AnnotationOrigin + " to run it from the start"

// BackupReconciler keeps each run fit for a backup, and takes care of runs that come from one. Those
// never get a runner: the first object may have gone further, and its work must not be done twice.
type BackupReconciler struct {
	Cache  client.Reader
	Live   client.Client
	Writer runstatus.Writer
	Events events.Recorder
	Clock  clock.PassiveClock
}

// Reconcile saves what a restore needs, or gives a restored run its status and its claim.
func (r *BackupReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	run := &v1.WorkflowRun{}
	if err := r.Cache.Get(ctx, request.NamespacedName, run); err != nil || run.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !run.Restored() {
		return ctrl.Result{}, r.save(ctx, run)
	}

	age := r.Clock.Since(run.CreationTimestamp.Time)
	recheck := ctrl.Result{RequeueAfter: min(max(age, minRestoreRecheck), maxRestoreRecheck)}
	hasClaim, err := backup.AdoptClaim(ctx, r.Live, run)
	switch phase := backup.EndedAs(run); {
	case err != nil:
	case run.Status.Phase.Final():
		err = r.save(ctx, run)
	case phase != "":
		// Once that has worked, the watch brings the run back.
		if err = r.restoreStatus(ctx, run, phase); err == nil {
			return recheck, nil
		}
	case run.Spec.Cancel:
		err = r.Writer.End(ctx, run, runner.Cancellation)
	default:
		err = r.hold(ctx, run)
	}
	if apierrors.IsConflict(err) {
		return recheck, nil // The cache is behind.
	}
	if err != nil || hasClaim || age > restoreTime || backup.HadNoClaim(ctx, r.Live, run) {
		return ctrl.Result{}, err
	}
	return recheck, nil
}

func (r *BackupReconciler) save(ctx context.Context, run *v1.WorkflowRun) error {
	err := backup.Save(ctx, r.Live, run)
	if apierrors.IsConflict(err) {
		return nil // The watch brings the newer run.
	}
	return r.Events.ReportTooLarge(run, client.IgnoreNotFound(err))
}

func (r *BackupReconciler) restoreStatus(ctx context.Context, run *v1.WorkflowRun, phase v1.Phase) error {
	status, err := backup.FinalStatus(ctx, r.Live, run)
	if records.IsLost(err) {
		message := fmt.Sprintf("restored from a backup; it had ended as %s, so restore its RunRecords too", phase)
		return r.Writer.SetPhase(ctx, run, v1.PhasePending, restored(message+orStartAnew))
	} else if err != nil {
		return err
	}
	return r.Writer.Restore(ctx, run, status)
}

// hold says what a person can do with a run that had not ended.
func (r *BackupReconciler) hold(ctx context.Context, run *v1.WorkflowRun) error {
	const cause = "restored from a backup before it had ended, so it may have gone further since; "
	if run.Unstarted() {
		run.Status.Workflow = run.WorkflowName()
		return r.Writer.SetPhase(ctx, run, v1.PhasePending, restored(cause+"restore its status too"+orStartAnew))
	}
	run.Status.Waits = nil
	return r.Writer.SetPhase(ctx, run, v1.PhaseWaiting, restored(cause+"go on from its stored results with: baton resume "+run.Name))
}

func restored(message string) conditions.State {
	return conditions.State{Stalled: true, Reason: v1.ReasonRestored, Message: message}
}

// SetupWithManager leaves out new runs, which the WorkflowRunReconciler saves before it starts them.
func (r *BackupReconciler) SetupWithManager(mgr ctrl.Manager) error {
	concerned := predicate.NewPredicateFuncs(func(object client.Object) bool {
		run := object.(*v1.WorkflowRun)
		return run.Restored() || (!run.Unstarted() && !backup.Saved(run))
	})
	return ctrl.NewControllerManagedBy(mgr).Named("backup").For(&v1.WorkflowRun{}, builder.WithPredicates(concerned)).Complete(r)
}
