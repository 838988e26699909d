package controllers

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
)

const (
	// A token can expire or be revoked with no change in the cluster.
	signInEvery = 10 * time.Minute
	signInRetry = 30 * time.Second
	signInTime  = 10 * time.Second
	// forgeWorkers keeps a forge that is down from holding up the others.
	forgeWorkers = 4
)

// ForgeReconciler says of each Forge whether Baton can sign in there, and as whom.
type ForgeReconciler struct {
	// Client does not read from the cache, whose status may be older than the last write.
	client.Client
	Cache  client.Reader
	Forges *forges.Registry
	Events events.Recorder
}

// +kubebuilder:rbac:groups=baton.dev,resources=forges/status,verbs=patch

// Reconcile validates a Forge, and tries its credentials.
func (r *ForgeReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var host v1.Forge
	if err := r.Get(ctx, request.NamespacedName, &host); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	state, login := r.check(ctx, &host)
	if err := patchConditions(ctx, r, r.Events, &host, &host.Status.Conditions, func() {
		host.Status.ObservedGeneration, host.Status.Login = host.Generation, login
		conditions.Set(&host.Status.Conditions, host.Generation, state)
	}); err != nil {
		return ctrl.Result{}, err
	}
	if state.Ready {
		return ctrl.Result{RequeueAfter: signInEvery}, nil
	}
	return ctrl.Result{RequeueAfter: signInRetry}, nil
}

func (r *ForgeReconciler) check(ctx context.Context, host *v1.Forge) (_ conditions.State, login string) {
	if problems := forges.Validate(host.Spec); problems != nil {
		return conditions.OfProblems(problems), ""
	}
	if err := r.Forges.CheckSecrets(ctx, host.Spec); err != nil {
		return conditions.State{Stalled: true, Reason: v1.ReasonKeyNotFound, Message: err.Error()}, ""
	}
	ctx, cancel := context.WithTimeout(ctx, signInTime)
	defer cancel()
	login, err := r.Forges.SignIn(ctx, host)
	if err != nil {
		return conditions.State{Reason: v1.ReasonSignInFailed, Message: err.Error()}, ""
	}
	return conditions.State{Ready: true, Reason: v1.ReasonValid, Message: "signed in as " + login}, login
}

// SetupWithManager also checks again when a Secret changes. It ignores its own writes, since the text
// of a failure may differ each time.
func (r *ForgeReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Forge{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
			return requests(ctx, r.Cache, &v1.ForgeList{})
		}), builder.WithPredicates(predicate.ResourceVersionChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: forgeWorkers}).
		Complete(r)
}
