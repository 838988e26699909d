package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/runners"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/runner"
)

const (
	// runnerWait is the pause before a Decision is offered again to a run that has no runner yet.
	runnerWait = time.Second
	// decideTimeout keeps one run that cannot write from holding up the Decisions of others.
	decideTimeout       = 5 * time.Second
	concurrentDecisions = 16
)

// DecisionReconciler delivers each Decision to its run, and stores the outcome. The admission policy
// ensures that a Decision is from the user that it names.
type DecisionReconciler struct {
	client.Client
	Live    client.Client
	Runners *runners.Registry
	Events  events.Recorder
}

// +kubebuilder:rbac:groups=baton.dev,resources=decisions,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=baton.dev,resources=decisions/status,verbs=patch

// Reconcile delivers a Decision that has no outcome yet.
func (r *DecisionReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var decision v1.Decision
	// A stale copy would be delivered again, and be told that its own wait is over.
	for _, reader := range []client.Reader{r, r.Live} {
		if err := reader.Get(ctx, request.NamespacedName, &decision); err != nil || decision.Status.Outcome != "" {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	status := v1.DecisionStatus{Outcome: v1.DecisionAccepted}
	err := r.deliver(ctx, &decision)
	if refusal, refused := errors.AsType[*engine.Refusal](err); refused {
		status = v1.DecisionStatus{Outcome: v1.DecisionIgnored, Message: refusal.Why}
	} else if errors.Is(err, runner.ErrStopped) {
		return ctrl.Result{RequeueAfter: runnerWait}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, patchStatus(ctx, r, r.Events, &decision, func() { decision.Status = status })
}

func (r *DecisionReconciler) deliver(ctx context.Context, decision *v1.Decision) error {
	var run v1.WorkflowRun
	key := client.ObjectKey{Namespace: decision.Namespace, Name: decision.Spec.Run}
	if err := r.Live.Get(ctx, key, &run); apierrors.IsNotFound(err) || key.Name == "" {
		return &engine.Refusal{Why: fmt.Sprintf("there is no WorkflowRun %q", key.Name)}
	} else if err != nil {
		return err
	}
	if run.UID != decision.Spec.RunUID {
		return &engine.Refusal{Why: fmt.Sprintf("runUID is not that of the present run %s, which is %s", run.Name, run.UID)}
	}
	if err := r.setOwner(ctx, decision, &run); err != nil {
		return err
	}

	handle := r.Runners.Get(key)
	switch {
	case run.Status.State.Decision == string(decision.UID):
		return nil
	case run.Status.Phase.Final():
		return &engine.Refusal{Why: fmt.Sprintf("wait %d is over: the run has ended", decision.Spec.Wait)}
	case run.Restored():
		return &engine.Refusal{Why: "the run was restored from a backup; resume it, and it asks again"}
	case run.Status.State.Version == 0:
		return &engine.Refusal{Why: "the run has not started"}
	case handle == nil || handle.UID != run.UID:
		return runner.ErrStopped
	}
	ctx, cancel := context.WithTimeout(ctx, decideTimeout)
	defer cancel()
	return handle.Decide(ctx, decision)
}

// setOwner has the Decision deleted with its run. One that the archive is to get is found by its labels, as a record is.
func (r *DecisionReconciler) setOwner(ctx context.Context, decision *v1.Decision, run *v1.WorkflowRun) error {
	patch := client.MergeFrom(decision.DeepCopy())
	if child.Held(run) && !run.Status.Phase.Final() {
		decision.Labels = labels.Merge(decision.Labels, child.Labels(run))
		decision.OwnerReferences = slices.DeleteFunc(decision.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == run.UID })
	} else if err := controllerutil.SetOwnerReference(run, decision, r.Scheme()); err != nil {
		return err
	}
	return r.Events.ReportTooLarge(decision, r.Patch(ctx, decision, patch))
}

// SetupWithManager watches Decisions. Of two for one wait, the first to reach the runner counts.
func (r *DecisionReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Decision{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrentDecisions}).Complete(r)
}
