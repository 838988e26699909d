package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
)

// A claim that Baton has made is owned by every run that has had it, so it goes with the last of them.
// The latest is its controller, and has its labels.

// isLatestOwner reports whether a claim has passed to no other run since this one. The labels still
// tell once the run has been deleted, and an earlier owner keeps the claim.
func isLatestOwner(claim *corev1.PersistentVolumeClaim, run *v1.WorkflowRun) bool {
	return metav1.IsControlledBy(claim, run) ||
		len(claim.OwnerReferences) > 0 && labels.SelectorFromSet(child.Labels(run)).Matches(labels.Set(claim.Labels))
}

// transferClaim makes a run the latest owner of a claim, if the other run is that now. It fails if
// the claim has changed since it was read.
func transferClaim(ctx context.Context, live client.Writer, claim *corev1.PersistentVolumeClaim, from, to *v1.WorkflowRun) error {
	if !isLatestOwner(claim, from) {
		return nil
	}
	patch, owned := client.MergeFromWithOptions(claim.DeepCopy(), client.MergeFromWithOptimisticLock{}), child.Meta(to, "")
	earlier := slices.DeleteFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == to.UID })
	for i := range earlier {
		earlier[i].Controller = nil
	}
	claim.Labels, claim.OwnerReferences = owned.Labels, slices.Concat(earlier, owned.OwnerReferences)
	return live.Patch(ctx, claim, patch)
}
