package follow

import (
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Observer receives a run's history in order. Each attempt starts, shows its activity, and ends.
type Observer interface {
	// Loaded comes once, before any attempt.
	Loaded(run *v1.WorkflowRun, p *program.Program)
	Started(attempt Start)
	Acted(line protocol.Activity)
	Ended(attempt *records.Attempt)
	Remarked(remark Remark)
	// Changed comes after all the attempts that had ended by this snapshot.
	Changed(run *v1.WorkflowRun)
}

// FanOutObserver is an Observer that also receives the end of each outermost fan-out, after the
// last of its attempts.
type FanOutObserver interface {
	Observer
	FanOutEnded(succeeded bool)
}

// Start is the beginning of an attempt.
type Start struct {
	ID    int32
	Step  string
	Path  v1.Path
	Item  string
	Since time.Time
}

// PhaseOf says how an attempt ended.
func PhaseOf(attempt *records.Attempt) v1.Phase {
	switch {
	case attempt.Failure == nil:
		return v1.PhaseSucceeded
	case attempt.Failure.Reason == v1.ReasonCancelled, attempt.Stopped:
		return v1.PhaseCancelled
	}
	return v1.PhaseFailed
}

// NopObserver ignores everything. Embed it to implement only a part of Observer.
type NopObserver struct{}

// Loaded does nothing.
func (NopObserver) Loaded(*v1.WorkflowRun, *program.Program) {}

// Started does nothing.
func (NopObserver) Started(Start) {}

// Acted does nothing.
func (NopObserver) Acted(protocol.Activity) {}

// Ended does nothing.
func (NopObserver) Ended(*records.Attempt) {}

// Remarked does nothing.
func (NopObserver) Remarked(Remark) {}

// Changed does nothing.
func (NopObserver) Changed(*v1.WorkflowRun) {}
