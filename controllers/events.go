package controllers

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"

	v1 "baton.dev/baton/api/v1alpha1"
)

// maxNote is the API server's limit on an Event's text, in bytes.
const maxNote = 1024

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// announce tells of a change that has been stored. Ordinary progress makes no Event, since each is a write.
func announce(recorder events.EventRecorder, run *v1.WorkflowRun, before, after *v1.WorkflowRunStatus) {
	ordinary := after.Reason == v1.ReasonRunning || after.Reason == v1.ReasonBackOff
	if ordinary || (before.Phase == after.Phase && before.Reason == after.Reason) {
		return
	}
	kind := corev1.EventTypeWarning
	switch after.Reason {
	case v1.ReasonSucceeded, v1.ReasonCancelled, v1.ReasonSuspended, v1.ReasonApproval, v1.ReasonQuestion:
		kind = corev1.EventTypeNormal
	}
	note := cmp.Or(after.Message, "the run succeeded, for "+after.Spend.USD.String())
	note = strings.ToValidUTF8(note[:min(len(note), maxNote)], "")
	recorder.Eventf(run, nil, kind, string(after.Reason), string(after.Phase), "%s", note)
}
