// Package conditions sets the conditions of Baton's kinds, by the kstatus conventions.
package conditions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
)

const (
	// maxMessage is below the schema's limit on a condition's message, in bytes as in characters.
	maxMessage = 32_000
	// shortMessage is what is kept of a message in a status that would not fit otherwise.
	shortMessage = 200
)

// State is what an object's conditions say.
type State struct {
	Ready, Reconciling, Stalled bool
	Reason                      v1.Reason
	Message                     string
	// Detail replaces the message on Stalled, which is not shown in a table.
	Detail string
}

// Set gives every kind the same contract: Ready is always there, and Reconciling and Stalled only
// while they are true.
func Set(conditions *[]metav1.Condition, generation int64, state State) {
	set := func(kind string, holds bool, message string) {
		status := metav1.ConditionFalse
		if holds {
			status = metav1.ConditionTrue
		} else if kind != v1.ConditionReady {
			meta.RemoveStatusCondition(conditions, kind)
			return
		}
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: kind, Status: status, ObservedGeneration: generation, Reason: string(state.Reason), Message: truncate(message, maxMessage),
		})
	}
	set(v1.ConditionReady, state.Ready, state.Message)
	set(v1.ConditionReconciling, state.Reconciling, "")
	set(v1.ConditionStalled, state.Stalled, cmp.Or(state.Detail, state.Message))
}

// Shorten cuts the messages of conditions, for an object that has little room for its status.
func Shorten(conditions []metav1.Condition) {
	for i := range conditions {
		conditions[i].Message = ShortMessage(conditions[i].Message)
	}
}

// ShortMessage cuts one message as Shorten does.
func ShortMessage(message string) string { return truncate(message, shortMessage) }

func truncate(message string, limit int) string {
	const ellipsis = "…"
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-len(ellipsis)], "") + ellipsis
}

// OfRun is the state that a run's phase implies.
func OfRun(status *v1.WorkflowRunStatus) State {
	succeeded := status.Phase == v1.PhaseSucceeded
	return State{
		Ready: succeeded, Reconciling: !status.Phase.Final(), Stalled: status.Phase.Final() && !succeeded,
		Reason: status.Reason, Message: status.Message,
	}
}

// OfProblems is the state of a validated object. It shows the first problem in a table, and all of
// them on Stalled.
func OfProblems(problems diag.List) State {
	valid := !problems.HasErrors()
	state := State{Ready: valid, Stalled: !valid, Reason: v1.ReasonValid, Detail: problems.String()}
	if !valid {
		state.Reason = v1.ReasonInvalid
	}
	if first := slices.IndexFunc(problems, func(p diag.Problem) bool { return p.Warning == valid }); first >= 0 {
		state.Message = strings.Join(strings.Fields(problems[first].String()), " ")
	}
	if len(problems) > 1 {
		state.Message += fmt.Sprintf(" (and %d more)", len(problems)-1)
	}
	return state
}

// IsDryRun reports whether a run is only there to be given a status, which says what a resume would do.
func IsDryRun(run *v1.WorkflowRun) bool {
	return run.Spec.ResumeFrom != nil && run.Spec.ResumeFrom.DryRun
}
