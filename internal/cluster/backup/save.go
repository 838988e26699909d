// Package backup keeps on a run and in its records what a restore needs, and reads that back.
package backup

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/records"
)

// finalStatusRef names the record with a run's final status.
const finalStatusRef v1.Ref = "status"

// +kubebuilder:rbac:groups=baton.dev,resources=workflowruns,verbs=patch
// +kubebuilder:rbac:groups=baton.dev,resources=runrecords,verbs=delete

// Saved reports whether Save has nothing to do.
func Saved(run *v1.WorkflowRun) bool {
	return run.Annotations[v1.AnnotationOrigin] == run.Origin() && run.Annotations[v1.AnnotationEnded] == ending(&run.Status)
}

// Save annotates a run with its origin and its end. The final status is stored first, as a record. The
// same write makes any changes, which must be to the metadata alone.
func Save(ctx context.Context, live client.Client, run *v1.WorkflowRun, changes ...func(*v1.WorkflowRun)) error {
	annotated := run.DeepCopy()
	for _, change := range changes {
		change(annotated)
	}
	if Saved(run) && equality.Semantic.DeepEqual(run.ObjectMeta, annotated.ObjectMeta) {
		return nil
	}
	metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, v1.AnnotationOrigin, run.Origin())
	delete(annotated.Annotations, v1.AnnotationEnded)
	if run.Status.Phase.Final() {
		if err := saveFinalStatus(ctx, runrecords.Store{Client: live, Run: run}); err != nil {
			return err
		}
		annotated.Annotations[v1.AnnotationEnded] = ending(&run.Status)
	}
	// With the lock, the caller's copy differs from the stored run in its metadata alone.
	if err := live.Patch(ctx, annotated, client.MergeFromWithOptions(run, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	run.ObjectMeta = annotated.ObjectMeta
	return nil
}

func saveFinalStatus(ctx context.Context, store runrecords.Store) error {
	status := store.Run.Status
	if status.Records.Removed != "" {
		// It may have been stored just after the others were removed.
		return store.Delete(ctx, finalStatusRef)
	}
	// A restored run must not call its webhook again, and its report and its archive are looked at anew.
	status.Notification, status.Counted, status.Records = nil, "", v1.RecordsStatus{Bytes: status.Records.Bytes}
	encoded, err := records.Encode(&records.Record{FinalStatus: &status})
	if err != nil {
		return err
	}
	return records.PutOnce(ctx, store, finalStatusRef, encoded.Data)
}

// ending is the value that v1.AnnotationEnded should have.
func ending(status *v1.WorkflowRunStatus) string {
	if !status.Phase.Final() {
		return ""
	}
	return strings.TrimSuffix(string(status.Phase)+"/"+string(status.Records.Removed), "/")
}
