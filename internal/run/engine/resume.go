package engine

import (
	"maps"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Inheritance is what a run takes over from the one that it resumes. That run's attempts are
// among the new run's records, under the same ids.
type Inheritance struct {
	Attempts int32
	// Reusable names the record that lists the attempts which can be used again.
	Reusable v1.Ref
	Answered v1.Ref
	Spend    v1.Spend
	Files    v1.FilesState
	// Continued is the only field of a run that resumes none, and goes on with the sessions of others.
	Continued map[string]v1.ContinuedSession
}

// InheritanceOf is what an ended run hands on, but for the record of what can be used again.
func InheritanceOf(p *program.Program, ended *v1.WorkflowRunStatus) Inheritance {
	known := ended.State.Files
	known.History = files{p, ended}.history()
	known.TakenAt, known.Approved, known.Restore = nil, v1.Review{}, false
	return Inheritance{Attempts: ended.State.Attempts, Answered: ended.State.Answered, Spend: ended.Spend, Files: known, Continued: ended.State.Continued}
}

func (i Inheritance) applyTo(status *v1.WorkflowRunStatus) {
	state := &status.State
	state.Attempts, state.Inherited, state.Reusable, state.Answered = i.Attempts, i.Attempts, i.Reusable, i.Answered
	state.Files, state.Continued, status.Spend = i.Files, i.Continued, i.Spend
	status.Spend.Inherited, status.Spend.Granted = i.Spend.Amount, v1.Amount{}
}

// Excluded is the attempts of an ended run that a resume must not use again: those that the run
// has listed, and those of its predecessor that it could not use itself.
func Excluded(ended *v1.State, read records.Reader) (sets.Set[int32], error) {
	excluded := sets.New[int32]()
	if ended.Reusable != "" {
		index, err := read(ended.Reusable)
		if err != nil {
			return nil, err
		}
		for id := range ended.Inherited {
			excluded.Insert(id + 1)
		}
		excluded.Delete(slices.Collect(maps.Values(index.Reusable.Attempts))...)
	}
	listed, err := read.Attempts(ended.Excluded)
	return excluded.Insert(listed...), err
}

// Stops finds where an ended run and its predecessors stopped a leaf between two attempts.
func Stops(ended *v1.State, read records.Reader) (map[v1.Ref]records.Stop, error) {
	stops := map[v1.Ref]records.Stop{}
	for ref := ended.Stops; ref != ""; {
		record, err := read(ref)
		if err != nil {
			return nil, err
		}
		if _, hasLater := stops[record.Stop.Attempt]; !hasLater {
			stops[record.Stop.Attempt] = *record.Stop
		}
		ref = record.Stop.Earlier
	}
	if ended.Reusable != "" {
		index, err := read(ended.Reusable)
		if err != nil {
			return nil, err
		}
		maps.Copy(stops, index.Reusable.Stops)
	}
	return stops, nil
}

// unfinished are the failures that say nothing of a step's own work.
var unfinished = []v1.Reason{v1.ReasonInterrupted, v1.ReasonQuota, v1.ReasonBudgetExceeded}

// Reusable picks from an ended run's attempts, given in order, those that a resume may use again,
// and returns their ids by fingerprint. A failure that the run got past is among them, since what
// followed depends on it. redo names a step that is to run again, or is empty.
func Reusable(p *program.Program, attempts []*records.Attempt, excluded sets.Set[int32], redo string) map[string]int32 {
	reusable := map[string]int32{}
	for _, attempt := range attempts {
		// The attempts of one leaf share a fingerprint, and only the last of them counts.
		delete(reusable, attempt.Fingerprint)
		isUnfinished := attempt.Failure != nil && slices.Contains(unfinished, attempt.Failure.Reason)
		if attempt.Fingerprint != "" && !excluded.Has(attempt.ID) && !isUnfinished && !isWithin(p.Step(attempt.Step), redo) {
			reusable[attempt.Fingerprint] = attempt.ID
		}
	}
	return reusable
}

func isWithin(step *program.Step, name string) bool {
	for at := range step.Outward {
		if at.Parent != nil && at.Name == name {
			return true
		}
	}
	return false
}
