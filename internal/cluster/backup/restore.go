package backup

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
)

// EndedAs is the phase in which a restored run had ended, or empty.
func EndedAs(run *v1.WorkflowRun) v1.Phase {
	phase, _ := readEnding(run)
	return phase
}

func readEnding(run *v1.WorkflowRun) (_ v1.Phase, removed v1.Reason) {
	phase, why, _ := strings.Cut(run.Annotations[v1.AnnotationEnded], "/")
	if !v1.Phase(phase).Final() {
		return "", ""
	}
	return v1.Phase(phase), v1.Reason(why)
}

// FinalStatus is the status with which a restored run had ended. Only its phase is left if its
// records had been removed.
func FinalStatus(ctx context.Context, live client.Client, run *v1.WorkflowRun) (*v1.WorkflowRunStatus, error) {
	if phase, removed := readEnding(run); removed != "" {
		return &v1.WorkflowRunStatus{
			Workflow: run.WorkflowName(), Phase: phase, Reason: v1.ReasonRestored, Records: v1.RecordsStatus{Removed: removed},
			Message: "restored from a backup that was made after its records had been removed", FinishedAt: new(metav1.NewMicroTime(run.CreationTimestamp.Time)),
		}, nil
	}
	record, _, err := records.Load(ctx, runrecords.Store{Client: live, Run: run}, finalStatusRef)
	if err != nil {
		return nil, err
	}
	return record.FinalStatus, nil
}

// HadNoClaim reports whether a restored run that has its status is known to have owned no claim.
func HadNoClaim(ctx context.Context, live client.Client, run *v1.WorkflowRun) bool {
	switch status := &run.Status; {
	case status.Records.Removed == v1.ReasonExpired:
		return true
	case EndedAs(run) != "" && !status.Phase.Final():
		return false
	case status.State.Program == "":
		return run.EndedUnstarted() && status.Records.Removed == ""
	}
	p, err := migrate.LoadProgram(ctx, runrecords.Store{Client: live, Run: run}, &run.Status)
	// A successor names the claim that it has taken over.
	return err == nil && (!p.SharesFiles() || (p.Workspace != nil && p.Workspace.ClaimName != "" && run.Spec.ResumeFrom == nil))
}

// AdoptClaim makes a restored run the owner of its claim again, since a restore drops all owners.
func AdoptClaim(ctx context.Context, live client.Client, run *v1.WorkflowRun) (found bool, err error) {
	var claims corev1.PersistentVolumeClaimList
	if err := live.List(ctx, &claims, client.InNamespace(run.Namespace), client.MatchingLabels(child.Labels(run))); err != nil {
		return false, err
	}
	for i := range claims.Items {
		if claim := &claims.Items[i]; len(claim.OwnerReferences) == 0 {
			patch := client.MergeFromWithOptions(claim.DeepCopy(), client.MergeFromWithOptimisticLock{})
			claim.OwnerReferences = child.Meta(run, "").OwnerReferences
			if err := live.Patch(ctx, claim, patch); err != nil {
				return false, err
			}
		}
	}
	return len(claims.Items) > 0, nil
}
