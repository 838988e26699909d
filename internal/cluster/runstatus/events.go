package runstatus

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
)

// recordChange makes an Event and a log line of a stored change. Ordinary progress makes no Event,
// since each Event is a write.
func recordChange(ctx context.Context, recorder events.Recorder, run *v1.WorkflowRun, before, after *v1.WorkflowRunStatus) {
	if before.State.Version == 0 && after.State.Version > 0 {
		ctrl.LoggerFrom(ctx).Info("A run has started", "uid", run.UID)
	}
	ordinary := after.Reason == v1.ReasonRunning || after.Reason == v1.ReasonBackOff
	if ordinary || conditions.IsDryRun(run) || (before.Phase == after.Phase && before.Reason == after.Reason) {
		return
	}
	eventType := corev1.EventTypeWarning
	switch after.Reason {
	case v1.ReasonSucceeded, v1.ReasonCancelled, v1.ReasonSuspended, v1.ReasonApproval, v1.ReasonQuestion,
		v1.ReasonQueued, v1.ReasonClaimInUse, v1.ReasonEarlierRun:
		eventType = corev1.EventTypeNormal
	}
	note := cmp.Or(after.Message, "the run succeeded, for "+after.Spend.USD.String())
	recorder.Record(run, eventType, string(after.Reason), string(after.Phase), note)
	// The message may quote a tenant's text, so it stays out of the operator's log.
	ctrl.LoggerFrom(ctx).Info("A run has changed", "uid", run.UID, "phase", after.Phase, "reason", after.Reason,
		"usd", after.Spend.USD.Dollars(), "tokens", after.Spend.Tokens)
}
