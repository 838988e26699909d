package subject

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

const annotationShown = "baton.dev/shown"

// Shown is what a run's status comment has asked of people. It tells which wait a command can be meant for.
type Shown struct {
	// Waits are those that were open at the latest edit.
	Waits []int32 `json:"waits,omitempty"`
	// Withdrawn is when an edit last took one away.
	Withdrawn metav1.Time `json:"withdrawn,omitzero"`
	// Digest stands for the comment as it was when Waits last changed.
	Digest string `json:"digest,omitempty"`
}

// ShownOf reads what Show has written.
func ShownOf(run *v1.WorkflowRun) Shown { return annotation[Shown](run, annotationShown) }

// Show notes on a run which waits its status comment has had since a time.
func Show(run *v1.WorkflowRun, waits []int32, digest string, since time.Time) {
	shown := ShownOf(run)
	if slices.Equal(shown.Waits, waits) {
		return
	}
	if slices.ContainsFunc(shown.Waits, func(id int32) bool { return !slices.Contains(waits, id) }) {
		shown.Withdrawn = metav1.NewTime(since)
	}
	shown.Waits, shown.Digest = waits, digest
	annotate(run, annotationShown, shown)
}
