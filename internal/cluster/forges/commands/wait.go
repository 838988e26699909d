package commands

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
)

const (
	errUnclear refusal = "it may have been written before this wait was shown; give the exact command from the status comment"
	// errBehind may pass, since an edit is noted on the run only after it has been made.
	errBehind refusal = "this was not the one wait that the status comments showed; give the exact command from there"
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

// checkMeant refuses a command that names no wait, unless the status comments showed this one, and
// no other, when it was written.
func (r request) checkMeant(only target, runs []*v1.WorkflowRun) error {
	// Forges give the time to the second, so a command from the wait's first second may have come before it.
	if r.event.Time == nil || only.wait.Since == nil || r.written().Before(only.wait.Since.Time) {
		return errUnclear
	}
	for _, run := range runs {
		var open []int32
		if run == only.run {
			open = []int32{only.wait.ID}
		}
		if shown := subject.ShownOf(run); r.precedes(shown.Since.Time) {
			return errUnclear
		} else if !slices.Equal(shown.Waits, open) {
			return errBehind
		}
	}
	return nil
}
