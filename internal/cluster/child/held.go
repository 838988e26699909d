package child

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Finalizer keeps a deleted run, and so its records and Decisions, until the archive has them.
const Finalizer = "baton.dev/archive"

// Held reports whether a run has the Finalizer.
func Held(run metav1.Object) bool { return slices.Contains(run.GetFinalizers(), Finalizer) }

// RecordMeta is Meta for a record. That of a held run has no owner, since a deletion in the foreground
// removes a run's dependents without waiting for any finalizer. Whoever releases the run sees to them.
func RecordMeta(run *v1.WorkflowRun, suffix string) metav1.ObjectMeta {
	meta := Meta(run, suffix)
	if Held(run) {
		meta.OwnerReferences = nil
	}
	return meta
}
