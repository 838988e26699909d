package controllers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/admission"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/backup"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/catalog"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/leader"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/cluster/quotas"
	"baton.dev/baton/internal/cluster/runners"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/spend/quota"
	"baton.dev/baton/internal/workflow/program"
)

// concurrentStarts is how many runs are compiled or loaded at once.
const concurrentStarts = 8

// recordRecheck is how often a run without a runner tries again a record that is unavailable.
const recordRecheck = 5 * time.Second

// ownerRecheck is how often a run that another process drives is looked at, in case that has died.
const ownerRecheck = 2 * time.Second

// WorkflowRunReconciler ensures that each unfinished run has a runner. The runner does the
// rest: no step waits for a reconcile.
type WorkflowRunReconciler struct {
	client.Client
	Live     client.Client
	Catalog  catalog.Catalog
	Admitter admission.Admitter
	Runners  *runners.Registry
	Election *leader.Election
	Writer   runstatus.Writer
	// Holds is set if the deletion of a run is to wait for the archive.
	Holds bool
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=get;list;watch

// Reconcile starts a run's runner, passes changes on to it, or cleans up after it.
func (r *WorkflowRunReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	run := &v1.WorkflowRun{}
	if err := r.Get(ctx, request.NamespacedName, run); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if handle := r.Runners.Get(request.NamespacedName); handle != nil {
		handle.Update(run)
		return ctrl.Result{}, nil
	}
	if r.Runners.Stopping() {
		return ctrl.Result{}, nil
	}
	if mine, err := r.mayDrive(ctx, run); !mine {
		return r.awaitOwner(err)
	}
	if !run.Status.Phase.Final() {
		// The cache may not have seen the last runner's writes yet.
		*run = v1.WorkflowRun{}
		if err := r.Live.Get(ctx, request.NamespacedName, run); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	if mine, err := r.mayDrive(ctx, run); !mine {
		return r.awaitOwner(err)
	}
	switch {
	case archive.Abandoned(run):
		return ctrl.Result{}, nil
	case run.Status.Phase.Final():
		return ctrl.Result{}, r.cleanUp(ctx, run)
	case run.Restored():
		return ctrl.Result{}, nil
	case run.DeletionTimestamp != nil:
		// The archive takes only runs that have ended. No webhook hears of a deletion.
		run.Status.Notification = nil
		return ctrl.Result{}, r.Writer.End(ctx, run, runner.Deletion)
	case run.Unstarted():
		return r.start(ctx, run)
	}
	return r.takeOver(ctx, run)
}

// mayDrive is false for a run that another process drives. Both leaders start new runs during a
// hand-over, and the first write wins.
func (r *WorkflowRunReconciler) mayDrive(ctx context.Context, run *v1.WorkflowRun) (bool, error) {
	if run.Unstarted() || run.Status.Phase.Final() {
		return true, nil
	}
	return r.Election.MayDrive(ctx, run.Status.State.Owner)
}

func (r *WorkflowRunReconciler) awaitOwner(err error) (ctrl.Result, error) {
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: ownerRecheck}, nil
}

// start gives a run its first runner, or says what blocks it.
func (r *WorkflowRunReconciler) start(ctx context.Context, run *v1.WorkflowRun) (ctrl.Result, error) {
	run.Status.Workflow = run.WorkflowName()
	if run.Spec.Cancel {
		return ctrl.Result{}, r.Writer.End(ctx, run, runner.Cancellation)
	}
	if err := objectsize.Check(run); err != nil {
		return ctrl.Result{}, r.Writer.End(ctx, run, v1.Cause{Reason: v1.ReasonLimitExceeded, Message: err.Error()})
	}
	// Its place in a queue is that of its creation, which the next write would hide.
	queued := quotas.RunOf(run)
	// A backup must not hold a run that has done work and could pass for a new one.
	if err := backup.Save(ctx, r.Live, run, r.hold, admission.Enlist); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	admitted, err := r.Admitter.Admit(ctx, run)
	if blocked, ok := errors.AsType[*admission.BlockedError](err); ok {
		return ctrl.Result{RequeueAfter: blocked.RecheckAfter}, r.Writer.SetPhase(ctx, run, v1.PhasePending, blocked.State)
	} else if err != nil {
		return r.handleRecordError(ctx, run, err)
	}
	if notify := admitted.Program.Notify; notify != nil {
		// In the status it is fixed as the program is, and outlasts the program's record.
		run.Status.Notification = &v1.Notification{Notify: *notify}
	}
	return ctrl.Result{}, r.drive(ctx, run, queued, admitted.Program, admitted.Inheritance)
}

// drive starts a runner. It holds the run first, since that may be older than the archive.
func (r *WorkflowRunReconciler) drive(ctx context.Context, run *v1.WorkflowRun, queued quota.Run, p *program.Program, inheritance *engine.Inheritance) error {
	if r.Holds && !child.Held(run) {
		if err := backup.Save(ctx, r.Live, run, r.hold); err != nil && !objectsize.IsRefusal(err) {
			return client.IgnoreNotFound(err)
		}
	}
	return r.Runners.Start(ctx, run, queued, p, inheritance)
}

// hold has the deletion of a run wait for the archive.
func (r *WorkflowRunReconciler) hold(run *v1.WorkflowRun) {
	if r.Holds && archive.Wants(run) {
		controllerutil.AddFinalizer(run, child.Finalizer)
	}
}

// takeOver gives a started run a new runner, from its stored program.
func (r *WorkflowRunReconciler) takeOver(ctx context.Context, run *v1.WorkflowRun) (ctrl.Result, error) {
	stored, err := migrate.LoadProgram(ctx, runrecords.Store{Client: r.Live, Run: run}, &run.Status)
	switch {
	case errors.Is(err, v1.ErrNewer):
		ctrl.LoggerFrom(ctx).Info("Leaving alone a run that a newer version started")
		return ctrl.Result{}, nil
	case err != nil:
		return r.handleRecordError(ctx, run, err)
	}
	return ctrl.Result{}, r.drive(ctx, run, quotas.RunOf(run), stored, nil)
}

// handleRecordError ends a run that a record keeps from getting a runner, or says why it waits. Any
// other error is returned as it is.
func (r *WorkflowRunReconciler) handleRecordError(ctx context.Context, run *v1.WorkflowRun, err error) (ctrl.Result, error) {
	failure, ok := errors.AsType[*records.Error](err)
	switch {
	case !ok:
		return ctrl.Result{}, err
	case run.Spec.Cancel:
		return ctrl.Result{}, r.Writer.End(ctx, run, runner.Cancellation)
	case failure.Lost():
		return ctrl.Result{}, r.Writer.End(ctx, run, failure.Cause())
	}
	cause := failure.Cause()
	state := conditions.State{Reconciling: true, Reason: cause.Reason, Message: cause.Message}
	return ctrl.Result{RequeueAfter: recordRecheck}, r.Writer.SetPhase(ctx, run, cmp.Or(run.Status.Phase, v1.PhasePending), state)
}

// cleanUp removes the Pods that a runner could not, and shows that a late change of the spec was seen.
func (r *WorkflowRunReconciler) cleanUp(ctx context.Context, run *v1.WorkflowRun) error {
	left, err := cached.PodsOf(ctx, r, run.Namespace, run.UID)
	if err != nil {
		return err
	}
	for i := range left {
		if pod := &left[i]; pod.DeletionTimestamp == nil {
			if err := r.Delete(ctx, pod); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	// After a conflict, the watch brings the newer run.
	if err := r.Writer.SetPhase(ctx, run, run.Status.Phase, conditions.OfRun(&run.Status)); !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// inLineBehind names the runs that may be waiting for one to end.
func (r *WorkflowRunReconciler) inLineBehind(ctx context.Context, run client.Object) (waiting []ctrl.Request) {
	for _, key := range []string{v1.LabelSubject, v1.LabelOpened} {
		if label := run.GetLabels()[key]; label != "" {
			same := client.MatchingLabels{v1.LabelSubject: label}
			waiting = append(waiting, requests(ctx, r, &v1.WorkflowRunList{}, cached.UnstartedRuns(), client.InNamespace(run.GetNamespace()), same)...)
		}
	}
	return waiting
}

// SetupWithManager also tries unstarted runs again when something that they may name changes.
func (r *WorkflowRunReconciler) SetupWithManager(mgr ctrl.Manager) error {
	unstarted := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return requests(ctx, r, &v1.WorkflowRunList{}, r.Catalog.Affected(changed), cached.UnstartedRuns())
	})
	// A runner's own writes need no reconcile, but for its hand-over. Removing an annotation may make room for a status.
	changed := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*v1.WorkflowRun), e.ObjectNew.(*v1.WorkflowRun)
		return before.UID != after.UID || before.Generation != after.Generation || after.Status.Phase.Final() ||
			!maps.Equal(before.Annotations, after.Annotations) || (before.Status.State.Owner != "" && after.Status.State.Owner == "")
	}}
	turnPasses := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(e event.UpdateEvent) bool {
			return admission.MayPassTurn(e.ObjectOld.(*v1.WorkflowRun), e.ObjectNew.(*v1.WorkflowRun))
		},
	}
	b := ctrl.NewControllerManagedBy(mgr).For(&v1.WorkflowRun{}, builder.WithPredicates(changed)).
		Watches(&v1.Workflow{}, unstarted).
		Watches(&v1.Forge{}, unstarted).
		Watches(&v1.WorkflowRun{}, handler.EnqueueRequestsFromMapFunc(r.inLineBehind), builder.WithPredicates(turnPasses)).
		WatchesRawSource(&r.Runners.Stopped).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrentStarts})
	return watchCatalog(b, unstarted).Complete(r)
}
