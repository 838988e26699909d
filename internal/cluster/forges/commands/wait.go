package commands

import (
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
)

// annotationLastCommand holds the time of the latest command that came while a run was under way.
const annotationLastCommand = "baton.dev/last-command"

const (
	errUnclear refusal = "it may have been meant for another wait; give the exact command from the status comment"
	// errBehind may pass, since an edit is noted on the run only after it has been made.
	errBehind refusal = "the status comment still showed another wait; give the exact command once it has been updated"
)

// target is an open wait of a run.
type target struct {
	run  *v1.WorkflowRun
	wait *v1.Wait
}

// chooseWait finds the wait that a command is for. It never guesses, since an approval cannot be taken back.
func (r request) chooseWait(runs []*v1.WorkflowRun) (target, error) {
	var open []target
	for _, run := range runs {
		for i := range run.Status.Waits {
			if wait := &run.Status.Waits[i]; subject.IsLive(run) && r.allowsRun(run) && r.allowsWait(wait) {
				open = append(open, target{run, wait})
			}
		}
	}
	switch {
	case len(open) == 0 && (r.run != "" || r.wait != ""):
		return target{}, refusal("it names no open wait")
	case len(open) == 0:
		return target{}, refusal("nothing is waiting for a decision")
	case len(open) > 1:
		return target{}, refusef("%d waits are open, so say which, as in %s", len(open), Exact(r.word, open[0].run, open[0].wait))
	case open[0].wait.Since != nil && r.precedes(open[0].wait.Since.Time):
		return target{}, refusal("it was written before the wait began")
	case r.run != "" && r.wait != "":
		return open[0], nil
	}
	return open[0], r.checkMeant(open[0], runs)
}

// checkMeant refuses a command that names no wait, if its author could have had another in view.
func (r request) checkMeant(only target, runs []*v1.WorkflowRun) error {
	if r.event.Time == nil || only.wait.Since == nil {
		return errUnclear
	}
	// Forges give the time to the second. Within that second, another command may have ended the
	// wait before this one, or this very command may have been refused as too early.
	mayPrecede := r.written().Before(only.wait.Since.Time)
	for _, run := range runs {
		shown := subject.ShownOf(run)
		if r.precedes(shown.Withdrawn.Time) || (mayPrecede && !lastCommand(run).Before(r.written())) {
			return errUnclear
		}
		if slices.ContainsFunc(shown.Waits, func(id int32) bool { return run != only.run || id != only.wait.ID }) {
			return errBehind
		}
	}
	return nil
}

func lastCommand(run *v1.WorkflowRun) time.Time {
	at, _ := time.Parse(time.RFC3339, run.Annotations[annotationLastCommand]) // Without one, it is zero.
	return at
}
