package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/pods"
)

// These annotations of a claim name the run whose clone it holds.
const (
	annotationOccupant    = "baton.dev/run"
	annotationOccupantUID = "baton.dev/run-uid"
)

// claimRecheck is how often a run looks again at a claim that it waits for.
const claimRecheck = 2 * time.Second

// occupy gives an existing claim to one cloning run at a time, since a clone replaces the one before it.
func (p preparation) occupy(ctx context.Context, workspace *v1.Workspace) error {
	if workspace == nil || workspace.Git == nil || workspace.ClaimName == "" {
		return nil
	}
	var claim corev1.PersistentVolumeClaim
	err := p.live.Get(ctx, client.ObjectKey{Namespace: p.run.Namespace, Name: workspace.ClaimName}, &claim)
	if apierrors.IsNotFound(err) {
		missing := obstaclef(v1.ReasonInvalid, "there is no PersistentVolumeClaim %q in this namespace; the run starts when there is", workspace.ClaimName)
		missing.recheck = claimRecheck
		return missing
	}
	if err != nil || occupantOf(&claim) == p.run.UID {
		return err
	}
	if err := p.awaitOccupant(ctx, &claim); err != nil {
		return err
	}
	patch := client.MergeFromWithOptions(claim.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotationOccupant, p.run.Name)
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotationOccupantUID, string(p.run.UID))
	return p.live.Patch(ctx, &claim, patch)
}

func occupantOf(claim *corev1.PersistentVolumeClaim) types.UID {
	return types.UID(claim.Annotations[annotationOccupantUID])
}

func (p preparation) awaitOccupant(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name, uid := claim.Annotations[annotationOccupant], occupantOf(claim)
	if name == "" {
		return nil
	}
	var occupant v1.WorkflowRun
	if err := p.catalog.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: name}, &occupant); client.IgnoreNotFound(err) != nil {
		return err
	}
	if occupant.UID == uid && !occupant.Status.Phase.Final() {
		message := "waiting for run " + name + ", which works in the claim " + claim.Name
		return &obstacle{verdict: verdict{reconciling: true, reason: v1.ReasonClaimInUse, message: message}, recheck: claimRecheck}
	}
	return p.awaitPods(ctx, name, uid)
}

// awaitPods holds the run back while a Pod of another, which has ended, may still write to the workspace.
func (p preparation) awaitPods(ctx context.Context, name string, uid types.UID) error {
	var left corev1.PodList
	if err := p.catalog.List(ctx, &left, client.MatchingFields{indexRunUID: string(uid)}, client.InNamespace(p.run.Namespace)); err != nil {
		return err
	}
	if slices.ContainsFunc(left.Items, func(pod corev1.Pod) bool { return pods.Ended(&pod) == nil }) {
		waiting := verdict{reconciling: true, reason: v1.ReasonRunning, message: "waiting for the Pods of " + name + " to end"}
		return &obstacle{verdict: waiting, recheck: time.Second}
	}
	return nil
}
