// Package engine is the meaning of a workflow. Apply records what has happened, and Desired says
// what should be running. Both work on a run's status alone, with no client and no clock.
//
// Live work is a tree of frames. A step is entered through a visit frame, inside which are, as
// far as the step has them, a fan of forEach copies, a loop, and the work itself: a leaf, a list
// of members, or a fan of parallel members. After each event the tree is advanced as far as it goes.
package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Records gives the engine outputs to read, and takes the values that it makes.
type Records interface {
	Read(ref v1.Ref) (*records.Record, error)
	// Add names a new value, which can be read at once. It must be stored before the status is.
	Add(record *records.Record) (v1.Ref, error)
	// Full says that no more values should be added until those so far are stored. The engine then
	// enters no further step, and asks to be woken at once.
	Full() bool
}

// Engine runs one program.
type Engine struct {
	Program *program.Program
	Records Records

	// replayed is nil but in Replay.
	replayed sets.Set[int32]
}

// Apply changes the status by one event, and by all that follows from it. After an error other
// than a *Refusal or ErrNoSuchWork, the status is half-changed and must be thrown away.
func (e Engine) Apply(status *v1.WorkflowRunStatus, now time.Time, event Event) error {
	t := e.begin(status, now)
	if err := event.apply(t); err != nil {
		return err
	}
	if root := t.tree.root(); root != nil {
		t.branches = countBranches(root.Frame)
		ended := t.advanceRun()
		for ended == nil && t.queue.takeNext() {
			ended = t.advanceRun()
		}
		reporter{tree: t.tree, status: status, summaries: t.summaries, waits: t.waits, now: t.now}.report(ended)
	}
	return t.store.err
}

func (e Engine) begin(status *v1.WorkflowRunStatus, now time.Time) *transition {
	store := &store{records: e.Records}
	return &transition{
		program: e.Program, status: status, state: &status.State, now: storable(now),
		tree: tree{e.Program, &status.State}, store: store, summaries: &summaries{status: status},
		waits: waits{status, store, storable(now)}, budget: budget{e.Program.Budget, status}, files: files{e.Program, status},
		decided: map[*v1.Frame]result{}, replayed: e.replayed,
	}
}

// storable is a time as the status keeps it, so that it means the same after it has been stored.
func storable(now time.Time) time.Time { return now.Truncate(time.Microsecond) }
