package controllers

import (
	"context"
	"time"

	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/retention"
)

// dryRunTTL is how long a dry run stays if the command that made it was killed before it could delete it.
const dryRunTTL = 10 * time.Minute

// TTLReconciler removes what a run has left once its ttlAfterFinished is over. Its Pods went when it ended.
type TTLReconciler struct {
	Cache, Live client.Reader
	Remover     retention.Remover
	Clock       clock.PassiveClock
	// DefaultTTL is that of generated runs. Zero is none.
	DefaultTTL time.Duration
}

// Reconcile deletes a generated run. Any other stays, or a GitOps tool would create it and pay for it again.
func (r *TTLReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var run *v1.WorkflowRun
	// The TTL may have been raised a moment ago.
	for _, reader := range []client.Reader{r.Cache, r.Live} {
		run = &v1.WorkflowRun{}
		if err := reader.Get(ctx, request.NamespacedName, run); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		expiry, expires := r.expiry(run)
		if !expires {
			return ctrl.Result{}, nil
		}
		if left := expiry.Sub(r.Clock.Now()); left > 0 {
			return ctrl.Result{RequeueAfter: left}, nil
		}
	}
	if needed, err := r.Remover.Needed(ctx, run); needed || err != nil {
		return ctrl.Result{}, err
	}
	if isGenerated(run) {
		return ctrl.Result{}, r.Remover.DeleteRun(ctx, run)
	}
	return ctrl.Result{}, r.Remover.Expire(ctx, run)
}

func (r *TTLReconciler) expiry(run *v1.WorkflowRun) (at time.Time, expires bool) {
	if conditions.IsDryRun(run) {
		return run.CreationTimestamp.Add(dryRunTTL), isGenerated(run)
	}
	if run.Status.FinishedAt == nil || run.DeletionTimestamp != nil || run.Status.Records.Removed == v1.ReasonExpired {
		return at, false
	}
	from := run.Status.FinishedAt.Time
	if run.Restored() && from.Before(run.CreationTimestamp.Time) {
		// Otherwise the runs of an old backup would go as soon as they were back.
		from = run.CreationTimestamp.Time
	}
	if run.Spec.TTLAfterFinished == "" {
		return from.Add(r.DefaultTTL), isGenerated(run) && r.DefaultTTL > 0
	}
	// The only invalid duration that the schema accepts is one that overflows, which never expires.
	ttl, err := run.Spec.TTLAfterFinished.Parse()
	return from.Add(ttl), err == nil
}

func isGenerated(run *v1.WorkflowRun) bool { return run.Labels[v1.LabelGenerated] != "" }

// SetupWithManager looks at ended runs and dry runs, and at each that another run resumes.
func (r *TTLReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("ttl").
		Watches(&v1.WorkflowRun{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) (affected []ctrl.Request) {
			run := object.(*v1.WorkflowRun)
			if run.Status.Phase.Final() || conditions.IsDryRun(run) {
				affected = append(affected, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(run)})
			}
			if from := run.Spec.ResumeFrom; from != nil && run.Unstarted() {
				affected = append(affected, ctrl.Request{NamespacedName: client.ObjectKey{Namespace: run.Namespace, Name: from.Run}})
			}
			return affected
		})).
		Complete(r)
}
