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

// ShownOf reads what SetShown has written.
func ShownOf(run *v1.WorkflowRun) Shown { return annotation[Shown](run, annotationShown) }

// After is what has been shown once the comment has been edited.
func (s Shown) After(edit time.Time, waits []int32, digest string) Shown {
	if slices.ContainsFunc(s.Waits, func(id int32) bool { return !slices.Contains(waits, id) }) {
		s.Withdrawn = metav1.NewTime(edit)
	}
	s.Waits, s.Digest = waits, digest
	return s
}

// SetShown annotates a run.
func SetShown(run *v1.WorkflowRun, shown Shown) {
	annotate(run, annotationShown, shown)
}
