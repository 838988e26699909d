package engine

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// The functions in this file are for a run whose records fail. They read and add no record.

// Explain shows why a run does not go on, until the next event is applied.
func Explain(status *v1.WorkflowRunStatus, cause v1.Cause) {
	if !status.Phase.Final() {
		status.Phase = cmp.Or(status.Phase, v1.PhasePending)
		status.Reason, status.Message = cause.Reason, oneLine(cause.Message, messageLength)
	}
}

// Settle prepares a run for Abort with the final usage of its live attempts, by their ids. Nothing
// more of its grant then counts as spent.
func Settle(status *v1.WorkflowRunStatus, usage map[int32]v1.Usage) {
	for frame := range Frames(status.State.Root) {
		if frame.Leaf == nil || frame.Leaf.Attempt == nil {
			continue
		}
		attempt := frame.Leaf.Attempt
		added := usage[attempt.ID].Since(attempt.Usage)
		attempt.Usage, status.Spend.Usage = attempt.Usage.Plus(added), status.Spend.Plus(added)
		addCostAlong(status.Steps, frame.Path, added.Amount)
	}
	status.Spend.Granted = v1.Amount{}
}

// addCostAlong counts a leaf's spend for each step on its path.
func addCostAlong(steps []v1.StepStatus, path v1.Path, cost v1.Amount) {
	for _, segment := range path.Segments() {
		if i := slices.IndexFunc(steps, func(step v1.StepStatus) bool { return step.Name == segment.Step }); i >= 0 {
			steps[i].Cost = steps[i].Cost.Plus(cost)
		}
	}
}

// Abort ends a run at once: as cancelled if that is the cause's reason, and otherwise as failed.
// Its live attempts are noted as abandoned, and what is left of its grant counts as spent.
func Abort(status *v1.WorkflowRunStatus, now time.Time, cause v1.Cause) {
	state, spend := &status.State, &status.Spend
	for _, live := range Running(status) {
		state.Abandoned = append(state.Abandoned, v1.AbandonedAttempt{Attempt: live.Attempt, Step: live.Step, Path: live.Path})
	}
	for frame := range Frames(state.Root) {
		state.Excluded = append(state.Excluded, frame.Failures...)
	}
	forfeit(spend)
	spend.Granted = v1.Amount{}
	if spend.Limit.USD != nil {
		status.Cost = describeCost(*spend)
	}
	for i := range status.Steps {
		if step := &status.Steps[i]; step.Phase == v1.PhaseRunning || step.Phase == v1.PhaseWaiting {
			step.Phase = v1.PhaseCancelled
			explain(step, v1.Cause{Reason: v1.ReasonCancelled, Message: cause.Message})
		}
	}
	Explain(status, cause)
	status.Phase = v1.PhaseFailed
	if cause.Reason == v1.ReasonCancelled {
		status.Phase = v1.PhaseCancelled
	}
	status.FinishedAt, status.Waits = new(metav1.NewMicroTime(now)), nil
	state.LowWait = 0
	closeRoot(state)
}

// ExcludedByAbort is the abandoned attempts that a resume must not use again, given all attempts in
// order. The run never judged them, so no failure was tolerated, and any racer may have lost.
func ExcludedByAbort(p *program.Program, ended *v1.State, attempts []*records.Attempt) sets.Set[int32] {
	excluded := sets.New[int32]()
	for _, abandoned := range ended.Abandoned {
		if attempts[abandoned.ID-1].Failure != nil || p.Step(abandoned.Step).CanBeStoppedEarly() {
			excluded.Insert(abandoned.ID)
		}
	}
	return excluded
}
