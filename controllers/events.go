package controllers

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "baton.dev/baton/api/v1alpha1"
)

// maxNote is the API server's limit on an Event's text, in bytes.
const maxNote = 1024

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// announce tells of a change that has been stored. Ordinary progress makes no Event, since each is a write.
func announce(ctx context.Context, recorder events.EventRecorder, run *v1.WorkflowRun, before, after *v1.WorkflowRunStatus) {
	if before.State.Version == 0 && after.State.Version > 0 {
		ctrl.LoggerFrom(ctx).Info("A run has started", "uid", run.UID)
	}
	ordinary := after.Reason == v1.ReasonRunning || after.Reason == v1.ReasonBackOff
	if ordinary || (before.Phase == after.Phase && before.Reason == after.Reason) {
		return
	}
	kind := corev1.EventTypeWarning
	switch after.Reason {
	case v1.ReasonSucceeded, v1.ReasonCancelled, v1.ReasonSuspended, v1.ReasonApproval, v1.ReasonQuestion, v1.ReasonQueued, v1.ReasonClaimInUse:
		kind = corev1.EventTypeNormal
	}
	note := cmp.Or(after.Message, "the run succeeded, for "+after.Spend.USD.String())
	recorder.Eventf(run, nil, kind, string(after.Reason), string(after.Phase), "%s", fitNote(note))
	// The message may quote a tenant's text, so it stays in the tenant's namespace.
	ctrl.LoggerFrom(ctx).Info("A run has changed", "uid", run.UID, "phase", after.Phase, "reason", after.Reason,
		"usd", after.Spend.USD.Dollars(), "tokens", after.Spend.Tokens)
}

func fitNote(note string) string { return strings.ToValidUTF8(note[:min(len(note), maxNote)], "") }
