package client

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// concurrentReads hides the latency of an API server.
const concurrentReads = 16

// loadAttempts gives a run's own attempts and the inherited ones that it has used again, in the
// order in which they ended, and without their texts.
func loadAttempts(ctx context.Context, run Run) ([]endedAttempt, error) {
	status := &run.Object().Status
	running := sets.New[int32]()
	for _, attempt := range engine.Running(status) {
		running.Insert(attempt.ID)
	}
	attempts := make([]endedAttempt, status.State.Attempts)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for i := range status.State.Attempts {
		if running.Has(i + 1) {
			continue
		}
		group.Go(func() error {
			record, err := records.LoadAttempt(groupCtx, run.Records(), status, i+1)
			if err == nil {
				attempts[i] = withoutTexts(record)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(attempts[status.State.Inherited:], func(a endedAttempt) bool { return a.Attempt == nil })
	if status.State.Reusable != "" {
		index, err := records.ReaderOf(ctx, run.Records())(status.State.Reusable)
		if err != nil {
			return nil, err
		}
		own = append(reused(attempts[:status.State.Inherited], own, index.Reusable, status.Steps), own...)
	}
	slices.SortStableFunc(own, func(a, b endedAttempt) int { return a.Finished.Compare(b.Finished) })
	return own, nil
}

// reused picks the inherited attempts whose results a run has taken, or that it goes on from, with
// the earlier tries that those were built on.
func reused(inherited, own []endedAttempt, index *records.Reusable, steps []v1.StepStatus) (kept []endedAttempt) {
	undone, redone, reached := sets.New(index.Undone...), sets.New[v1.Path](), sets.New[string]()
	for _, attempt := range own {
		redone.Insert(attempt.Path)
	}
	for _, step := range steps {
		if step.Runs > 0 {
			reached.Insert(step.Name)
		}
	}
	taken, builtOn := sets.New[string](), sets.New[v1.Ref]()
	for _, attempt := range slices.Backward(inherited) {
		switch {
		case attempt.Step == program.RestoreStep:
			taken.Clear() // It took out the tries before it of any leaf that ran again.
		case undone.Has(attempt.ID) || !reached.Has(attempt.Step):
		case index.Unfinished[attempt.Fingerprint] == attempt.ID, builtOn.Has(records.AttemptRef(attempt.ID)),
			taken.Has(attempt.Fingerprint),
			index.Attempts[attempt.Fingerprint] == attempt.ID && (attempt.hasSnapshot() || !redone.Has(attempt.Path)):
			taken.Insert(attempt.Fingerprint)
			builtOn.Insert(attempt.EarlierTry)
			kept = append(kept, attempt)
		}
	}
	slices.Reverse(kept)
	return kept
}

// endedAttempt is an attempt without its texts, since a run may have 100,000.
type endedAttempt struct {
	*records.Attempt
	hasPatch bool
	// beforeSnapshots is set on one that was stored by a version which took none.
	beforeSnapshots bool
	// lacksEarlierChanges says that it could not report what a lost try before it had changed.
	lacksEarlierChanges bool
}

func withoutTexts(record *records.Record) endedAttempt {
	short := *record.Attempt
	short.Result = protocol.Result{Failure: short.Failure, Withheld: short.Withheld, Artifacts: short.Artifacts}
	if change := record.Attempt.Change; change != nil {
		short.Change = &protocol.Change{Group: change.Group, Changed: change.Changed, Missing: change.Missing}
	}
	return endedAttempt{
		Attempt: &short, hasPatch: record.Attempt.Patch != "", beforeSnapshots: migrate.PredatesSnapshots(record),
		lacksEarlierChanges: slices.ContainsFunc(record.Attempt.EarlierChanges, func(c *protocol.Change) bool { return c == nil || c.Missing != "" }),
	}
}

func (a endedAttempt) hasSnapshot() bool { return a.Change != nil && a.Change.Missing == "" }

// hasFailed is also true of work that succeeded, and whose result has kept it from being merged.
func (a endedAttempt) hasFailed() bool { return a.Failure != nil || a.Withheld }
