package controllers

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// removalNotes end the message of a run whose records are gone.
var removalNotes = map[v1.Reason]string{
	v1.ReasonExpired:   "its records and volume were removed after ttlAfterFinished",
	v1.ReasonRecordCap: "its records were removed to make room for those of newer runs",
}

// remover takes away what ended runs leave behind, for the TTL, the record caps and a schedule's history.
type remover struct {
	cached client.Reader
	live   client.Client
	events events.EventRecorder
}

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=delete
// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns/status,verbs=patch
// +kubebuilder:rbac:groups=baton.dev,resources=runrecords,verbs=deletecollection
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=list;delete

// needed reports whether an ended run has yet to be told of, or to be taken over by another.
func (r remover) needed(ctx context.Context, run *v1.WorkflowRun) (bool, error) {
	var heirs v1.WorkflowRunList
	err := r.cached.List(ctx, &heirs, client.InNamespace(run.Namespace), client.MatchingFields{indexResumes: run.Name}, client.UnsafeDisableDeepCopy)
	return len(heirs.Items) > 0 || untold(&run.Status) != nil, err
}

// removeRun leaves the run's volume and records to the garbage collector.
func (r remover) removeRun(ctx context.Context, run *v1.WorkflowRun) error {
	if err := deleteUnchanged(ctx, r.live, run); err != nil {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Deleted an ended run", "run", client.ObjectKeyFromObject(run))
	return nil
}

// removeRecords says so in the status last, so that a removal which was cut short is made again.
func (r remover) removeRecords(ctx context.Context, run *v1.WorkflowRun, why v1.Reason) error {
	if err := r.deleteRecords(ctx, run.Namespace, run.UID); err != nil {
		return fmt.Errorf("removing the records of %s: %w", run.Name, err)
	}
	if why == v1.ReasonExpired {
		if err := r.removeVolume(ctx, run); err != nil {
			return fmt.Errorf("removing the volume of %s: %w", run.Name, err)
		}
	}

	message := strings.TrimSuffix(run.Status.Message, removalNotes[run.Status.Records.Removed])
	if message = strings.TrimSuffix(message, "; "); message != "" {
		message += "; "
	}
	fields := map[string]any{"records": v1.RecordsStatus{Removed: why}, "message": message + removalNotes[why]}
	if err := setStatusFields(ctx, r.live, run, fields); err != nil {
		return client.IgnoreNotFound(err)
	}
	r.events.Eventf(run, nil, corev1.EventTypeNormal, string(why), "Remove", "%s", removalNotes[why])
	ctrl.LoggerFrom(ctx).Info("Removed a run's records", "run", client.ObjectKeyFromObject(run), "reason", why)
	return nil
}

func (r remover) deleteRecords(ctx context.Context, namespace string, run types.UID) error {
	// As metadata, the records do not come back in the reply.
	records := &metav1.PartialObjectMetadata{}
	records.SetGroupVersionKind(v1.GroupVersion.WithKind("RunRecord"))
	return r.live.DeleteAllOf(ctx, records, client.InNamespace(namespace), client.MatchingLabels{v1.LabelRunUID: string(run)})
}

// removeVolume spares a volume that a user brought, and one that a resumed run has taken over.
func (r remover) removeVolume(ctx context.Context, run *v1.WorkflowRun) error {
	var claims corev1.PersistentVolumeClaimList
	if err := r.live.List(ctx, &claims, client.InNamespace(run.Namespace), client.MatchingLabels{v1.LabelRunUID: string(run.UID)}); err != nil {
		return err
	}
	for i := range claims.Items {
		if claim := &claims.Items[i]; metav1.IsControlledBy(claim, run) {
			return deleteUnchanged(ctx, r.live, claim)
		}
	}
	return nil
}

// deleteUnchanged fails if the object has changed since it was judged.
func deleteUnchanged(ctx context.Context, c client.Client, object client.Object) error {
	same := client.Preconditions{UID: new(object.GetUID()), ResourceVersion: new(object.GetResourceVersion())}
	return client.IgnoreNotFound(c.Delete(ctx, object, same))
}
