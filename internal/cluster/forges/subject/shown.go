package subject

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

const annotationShown = "baton.dev/shown"

// Shown is what a run's status comment has asked of people. It tells which wait a command can be meant for.
type Shown struct {
	// Waits are those that were open at the latest edit.
	Waits []int32 `json:"waits,omitempty"`
	// Since is when an edit last changed them.
	Since metav1.Time `json:"since,omitzero"`
	// Digest stands for the comment as that edit left it.
	Digest string `json:"digest,omitempty"`
}

// ShownOf reads what SetShown has written.
func ShownOf(run *v1.WorkflowRun) Shown { return annotation[Shown](run, annotationShown) }

// SetShown annotates a run.
func SetShown(run *v1.WorkflowRun, shown Shown) {
	annotate(run, annotationShown, shown)
}
