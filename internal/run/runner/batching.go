package runner

import (
	"slices"
	"time"

	"baton.dev/baton/internal/run/engine"
)

// maxPostponement bounds how far the status lags behind the records, however slow the store is.
const maxPostponement = 200 * time.Millisecond

// postpones reports whether a draft's results stay in the inbox for the results of their siblings.
// Steps that began together often end together, and the last one, which lets the run go on, would
// otherwise wait for a write that starts nothing.
func (r *Runner) postpones(d *draft, happened batch) bool {
	if len(happened.results) == 0 || len(happened.requests)+len(happened.flushes) > 0 || !onlyTakesResults(d, r.committer) {
		return false
	}
	if r.postponedUntil.IsZero() {
		r.postponedUntil = d.now.Add(min(2*r.committer.lastWrite, maxPostponement))
	}
	// A result that came in time must be taken in before a timeout is.
	wake := r.committer.desired.Wake
	return d.now.Before(r.postponedUntil) && (wake.IsZero() || wake.After(r.postponedUntil))
}

// onlyTakesResults reports whether a draft starts nothing, stops nothing and asks nobody.
func onlyTakesResults(d *draft, stored *committer) bool {
	desired := d.desired()
	return !d.unfinished && len(d.assignments)+len(desired.Ready) == 0 && len(desired.Running) > 0 &&
		!slices.ContainsFunc(desired.Running, func(task engine.Task) bool { return task.Stop != nil }) &&
		d.status.Reason == stored.status.Reason && len(d.status.Waits) == len(stored.status.Waits)
}
