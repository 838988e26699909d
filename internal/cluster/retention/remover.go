package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/cluster/notify"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/cost"
)

// expiryNote ends the message of a run whose TTL is over.
const expiryNote = "its records and volume were removed from the cluster after ttlAfterFinished"

// Remover takes away what ended runs leave behind, for the TTL and a schedule's history.
type Remover struct {
	Cache  client.Reader
	Live   client.Client
	Events events.Recorder
	// Archives is true if the installation has an archive.
	Archives bool
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=delete
// +kubebuilder:rbac:groups=baton.dev,resources=runrecords,verbs=deletecollection
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=list;patch;delete

// Needed reports whether an ended run must stay as it is, for its records or until it has moved to the
// archive. A restored run does not wait for that, since the archive may keep another end of it.
func (r Remover) Needed(ctx context.Context, run *v1.WorkflowRun) (bool, error) {
	if r.Archives && archive.Takes(run) && !run.Restored() {
		return true, nil
	}
	return r.RecordsNeeded(ctx, run)
}

// RecordsNeeded reports whether an ended run still has spend to count, a webhook to call, a status
// comment to finish, or a successor that has not started.
func (r Remover) RecordsNeeded(ctx context.Context, run *v1.WorkflowRun) (bool, error) {
	awaited, err := cached.HasUnstartedSuccessor(ctx, r.Cache, run)
	return awaited || cost.Uncounted(run) || notify.Pending(&run.Status) != nil || subject.Unreported(run), err
}

// DeleteRun leaves the run's volume and records to the garbage collector.
func (r Remover) DeleteRun(ctx context.Context, run *v1.WorkflowRun) error {
	if err := deleteUnchanged(ctx, r.Live, run); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Deleted an ended run", "run", client.ObjectKeyFromObject(run))
	return nil
}

// Expire removes a run's records and its volume. It writes the status last, so that a removal which
// was cut short is made again.
func (r Remover) Expire(ctx context.Context, run *v1.WorkflowRun) error {
	if err := r.DeleteRecords(ctx, run); err != nil {
		return fmt.Errorf("removing the records of %s: %w", run.Name, err)
	}
	if err := r.removeVolume(ctx, run); err != nil {
		return fmt.Errorf("removing the volume of %s: %w", run.Name, err)
	}

	message := strings.TrimPrefix(run.Status.Message+"; "+expiryNote, "; ")
	fields := map[string]any{"records": v1.RecordsStatus{Removed: v1.ReasonExpired, Archived: run.Status.Records.Archived}, "message": message}
	err := runstatus.SetFields(ctx, r.Live, run, fields)
	if objectsize.IsRefusal(err) {
		// The records must stop counting against the caps, even if there is no room for the note.
		fields["message"] = ""
		err = runstatus.SetFields(ctx, r.Live, run, fields)
	}
	if err != nil {
		return r.Events.ReportTooLarge(run, client.IgnoreNotFound(err))
	}
	r.Events.Record(run, corev1.EventTypeNormal, string(v1.ReasonExpired), "Remove", expiryNote)
	ctrl.LoggerFrom(ctx).Info("Removed a run's records", "run", client.ObjectKeyFromObject(run))
	return nil
}

// DeleteRecords deletes the RunRecords of a run, which may be gone itself.
func (r Remover) DeleteRecords(ctx context.Context, run *v1.WorkflowRun) error {
	// As metadata, the records do not come back in the reply.
	records := &metav1.PartialObjectMetadata{}
	records.SetGroupVersionKind(v1.GroupVersion.WithKind("RunRecord"))
	return r.Live.DeleteAllOf(ctx, records, client.InNamespace(run.Namespace), client.MatchingLabels(child.Labels(run)))
}

// removeVolume gives up a run's share in its claim, and deletes one that has no other owner. A claim
// that a user brought is not the run's. One that has passed to a successor has the labels of that.
func (r Remover) removeVolume(ctx context.Context, run *v1.WorkflowRun) error {
	var claims corev1.PersistentVolumeClaimList
	if err := r.Live.List(ctx, &claims, client.InNamespace(run.Namespace), client.HasLabels{v1.LabelRunUID}); err != nil {
		return err
	}
	isRun := func(owner metav1.OwnerReference) bool { return owner.UID == run.UID }
	for i := range claims.Items {
		claim := &claims.Items[i]
		if !slices.ContainsFunc(claim.OwnerReferences, isRun) {
			continue
		}
		if len(claim.OwnerReferences) == 1 {
			return deleteUnchanged(ctx, r.Live, claim)
		}
		patch := client.MergeFromWithOptions(claim.DeepCopy(), client.MergeFromWithOptimisticLock{})
		claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, isRun)
		return client.IgnoreNotFound(r.Live.Patch(ctx, claim, patch))
	}
	return nil
}

// deleteUnchanged fails if the object has changed since it was read.
func deleteUnchanged(ctx context.Context, c client.Client, object client.Object) error {
	same := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	return client.IgnoreNotFound(c.Delete(ctx, object, same))
}
