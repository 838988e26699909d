package hooks

import (
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const defaultRunsPerHour = 30

// countRun adds a run to those of the last hour, unless its trigger has reached the limit. The list
// is in the status, and is not made from the runs, so that replicas agree and a deleted run counts.
func countRun(status *v1.WorkflowStatus, run v1.TriggeredRun, limit int32) (allowed, added bool) {
	status.TriggeredRuns = slices.DeleteFunc(status.TriggeredRuns, func(other v1.TriggeredRun) bool {
		return run.Time.Sub(other.Time.Time) > time.Hour
	})
	var started int32
	for _, other := range status.TriggeredRuns {
		if other.Name == run.Name {
			return true, false
		} else if other.Trigger == run.Trigger {
			started++
		}
	}
	if started >= limit {
		return false, false
	}
	status.TriggeredRuns = append(status.TriggeredRuns, run)
	return true, true
}
