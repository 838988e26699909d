package runstatus

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/objectsize"
)

// updateToFit writes a run's status. If that does not fit, it writes it without the texts that are only shown.
func updateToFit(ctx context.Context, c client.StatusClient, run *v1.WorkflowRun) error {
	err := updatePacked(ctx, c, run)
	if !objectsize.IsRefusal(err) {
		return err
	}
	status := &run.Status
	status.Message = conditions.ShortMessage(status.Message)
	for i := range status.Conditions {
		status.Conditions[i].Message = "" // They repeat the run's own.
	}
	for i := range status.Steps {
		status.Steps[i].Message, status.Steps[i].Preview = "", ""
	}
	return updatePacked(ctx, c, run)
}

// updatePacked leaves the run's own status as it is.
func updatePacked(ctx context.Context, c client.StatusClient, run *v1.WorkflowRun) error {
	packed := *run
	packed.Status = run.Status.Packed()
	err := c.Status().Update(ctx, &packed)
	run.ObjectMeta = packed.ObjectMeta
	return err
}
