package report

import (
	"time"

	"golang.org/x/time/rate"
)

// GitHub's limits are the lowest: 80 writes a minute, and 500 an hour.
const (
	// coalesce is how long a run's changes are gathered before it is looked at.
	coalesce = 250 * time.Millisecond
	// settle is how long news is held back. Whoever has read of a wait then writes in a later
	// second than it began, which is all that a forge's times can tell.
	settle = time.Second
	// Between these, the gap between two edits for progress is a tenth of the run's age.
	minProgressGap, maxProgressGap = 10 * time.Second, 5 * time.Minute
	// A Forge gets one call for each callGap, and one edit for progress for each progressGap, after a burst.
	callGap, callBurst         = time.Second, 20
	progressGap, progressBurst = 15 * time.Second, 10
)

// pace decides when the comments on one Forge are edited. News goes before progress, of which most is left out.
type pace struct{ calls, progress *rate.Limiter }

func newPace() pace {
	return pace{rate.NewLimiter(rate.Every(callGap), callBurst), rate.NewLimiter(rate.Every(progressGap), progressBurst)}
}

// timing is what a pace knows of one comment.
type timing struct {
	// noticed is when news was first seen that the comment lacks, and edited when it last changed.
	noticed, edited time.Time
}

// delayOfNews is positive while it is too early to say that a run has begun, waits or has ended.
func (t *timing) delayOfNews(now time.Time) time.Duration {
	if t.noticed.IsZero() {
		t.noticed = now
	}
	return t.noticed.Add(settle).Sub(now)
}

// delayOfProgress is the same for any other change. If it is not positive, the edit has been counted.
func (p pace) delayOfProgress(t timing, age time.Duration, now time.Time) time.Duration {
	gap := min(max(age/10, minProgressGap), maxProgressGap)
	if left := t.edited.Add(gap).Sub(now); left > 0 {
		return left
	}
	if p.calls.TokensAt(now) < 1 || !p.progress.AllowN(now, 1) {
		return gap
	}
	return 0
}
