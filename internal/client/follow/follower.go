// Package follow turns snapshots of a run's status into the history of its attempts. It misses
// nothing when snapshots are skipped, since every attempt leaves a record.
package follow

import (
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Follower reports one run to its observers. It is not safe for concurrent use.
type Follower struct {
	store     records.Store
	observers []Observer
	fanOuts   fanOutEnds
	loaded    bool
	// known is the highest attempt id that was seen.
	known int32
	// live has the number of the last reported line of each attempt that has not been seen to end.
	live map[int32]int
}

// startPending marks a live attempt whose start has not been reported.
const startPending = -1

// New makes a Follower that starts at the beginning of the run.
func New(store records.Store, observers ...Observer) *Follower {
	f := &Follower{store: store, observers: observers, live: map[int32]int{}}
	for _, observer := range observers {
		if wanted, ok := observer.(FanOutObserver); ok {
			f.fanOuts.observers = append(f.fanOuts.observers, wanted)
		}
	}
	return f
}

// Skip passes over all that had ended by an earlier snapshot.
func (f *Follower) Skip(status *v1.WorkflowRunStatus) {
	f.known, f.fanOuts.loaded = status.State.Attempts, status.State.FanOutEnd.LastAttempt
	for _, attempt := range engine.Running(status) {
		f.live[attempt.ID] = startPending
	}
}

// Status reports all that has happened up to a snapshot.
func (f *Follower) Status(ctx context.Context, run *v1.WorkflowRun) error {
	status := &run.Status
	if !f.loaded && status.State.Program != "" {
		p, err := migrate.LoadProgram(ctx, f.store, status)
		if err != nil {
			return err
		}
		f.loaded, f.fanOuts.derived = true, migrate.NewFanOutEnds(p, &status.State)
		f.notify(func(o Observer) { o.Loaded(run, p) })
	}
	f.known = max(f.known, status.State.Inherited) // Those are the predecessor's attempts.
	for ; f.known < status.State.Attempts; f.known++ {
		f.live[f.known+1] = startPending
	}
	running := engine.Running(status)
	ended := maps.Clone(f.live)
	for _, attempt := range running {
		delete(ended, attempt.ID)
	}
	if err := f.fanOuts.load(ctx, f.store, status.State.FanOutEnd); err != nil {
		return err
	}
	if err := f.reportEnded(ctx, status, slices.Sorted(maps.Keys(ended))); err != nil {
		return err
	}
	f.fanOuts.reportAt(status)
	f.notify(func(o Observer) { o.Changed(run) })
	for _, attempt := range running {
		f.start(Start{ID: attempt.ID, Step: attempt.Step, Path: attempt.Path, Item: attempt.Item, Since: attempt.Since.Time})
	}
	return nil
}

// Activity reports a line of a live attempt, unless it was reported before.
func (f *Follower) Activity(line protocol.Activity) {
	if last, ok := f.live[line.Attempt]; ok && last != startPending && line.N > last {
		f.live[line.Attempt] = line.N
		f.notify(func(o Observer) { o.Acted(line) })
	}
}

// start leaves an internal attempt pending, so that it is not reported as a step.
func (f *Follower) start(attempt Start) {
	if f.live[attempt.ID] == startPending && !program.IsInternal(attempt.Step) {
		f.live[attempt.ID] = 0
		f.notify(func(o Observer) { o.Started(attempt) })
	}
}

func (f *Follower) notify(call func(Observer)) {
	for _, observer := range f.observers {
		call(observer)
	}
}

// fetchAtOnce hides the API server's latency, and bounds the records held in memory.
const fetchAtOnce = 16

func (f *Follower) reportEnded(ctx context.Context, status *v1.WorkflowRunStatus, ids []int32) error {
	for batch := range slices.Chunk(ids, fetchAtOnce) {
		attempts, err := f.fetch(ctx, status, batch)
		if err != nil {
			return err
		}
		for _, attempt := range attempts {
			f.fanOuts.reportBefore(attempt, status)
			f.start(Start{ID: attempt.ID, Step: attempt.Step, Path: attempt.Path, Item: attempt.Item, Since: attempt.Started})
			for _, line := range attempt.Activity {
				f.Activity(line)
			}
			delete(f.live, attempt.ID)
			if !program.IsInternal(attempt.Step) {
				f.notify(func(o Observer) { o.Ended(attempt) })
			} else if remark := remarkOn(attempt); remark.Text != "" {
				f.notify(func(o Observer) { o.Remarked(remark) })
			}
		}
	}
	return nil
}

func (f *Follower) fetch(ctx context.Context, status *v1.WorkflowRunStatus, ids []int32) ([]*records.Attempt, error) {
	attempts := make([]*records.Attempt, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	for i, id := range ids {
		group.Go(func() error {
			record, err := records.LoadAttempt(ctx, f.store, status, id)
			if err != nil {
				return err
			}
			attempts[i] = record.Attempt
			return nil
		})
	}
	return attempts, group.Wait()
}
