package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/checkpoint"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/history"
	"baton.dev/baton/internal/workflow/program"
)

func (r *Run) history() history.History {
	return history.History{
		Dir: r.workspacePath(snapshotsDir), Workspace: r.Dir(),
		Options: snapshot.Options{Getenv: r.workerEnv(r.host.Env).Get},
	}
}

// top is the folder that the run's snapshots cover.
func (r *Run) top() string { return snapshotRoot(r.Dir(), r.workerEnv(r.host.Env)) }

func snapshotRoot(dir string, env Env) string {
	resolved, _ := filepath.EvalSymlinks(dir) // One that is gone is reported where it is needed.
	return snapshot.FindRoot(cmp.Or(resolved, dir), snapshot.Options{Getenv: env.Get})
}

func (r *Run) git() git.Runner { return git.New(r.top(), r.gitEnv()) }

func (r *Run) beginInPlace(ctx context.Context) error {
	if !writesWorkspace(r.program) {
		return nil
	}
	if err := r.lockCheckout(ctx); err != nil {
		return err
	}
	_, err := r.history().Record(ctx)
	if errors.Is(err, snapshot.ErrTooLarge) {
		r.notify("No snapshots are taken of %s, so the run's changes cannot be shown or undone: %v.", r.Dir(), snapshot.ErrTooLarge)
		return nil
	}
	return err
}

// takeOut also checks that the changes of all other attempts are still there.
func (r *Run) takeOut(ctx context.Context, attempts []int32, options history.ReverseOptions) error {
	if _, isRepository := gitdir.At(r.top()); isRepository && !r.InPlace() {
		options.Git = r.git().Feed
	}
	outcome, err := r.history().TakeOut(ctx, attempts, options)
	if err != nil {
		return fmt.Errorf("the run cannot go on in %s: %w", r.Dir(), err)
	}
	if options.LastAttempt > 0 && len(attempts) > 0 {
		outcome.Joint, outcome.Incomplete = nil, false // The successor's first attempt finds these again, and says so.
	}
	if text := strings.TrimSpace(outcome.String()); text != "" {
		r.notify("%s", text)
	}
	return nil
}

// withNotices adds to an error what the run has done to files so far, since it may not be kept.
func (r *Run) withNotices(err error) error {
	if err == nil {
		return nil
	}
	for _, text := range r.TakeNotices() {
		err = fmt.Errorf("%w\n%s", err, text)
	}
	return err
}

// readAttempts reads a list of ids. Without its file the list is empty.
func readAttempts(path string) (ids []int32, err error) {
	if err := readJSON(path, &ids); !errors.Is(err, fs.ErrNotExist) {
		return ids, err
	}
	return nil, nil
}

// noteInterrupted comes before any driver starts, since the runner's first write drops the live attempts.
func (r *Run) noteInterrupted(ctx context.Context, status *v1.WorkflowRunStatus) error {
	ids, err := readAttempts(r.path(interruptedFile))
	if err != nil {
		return err
	}
	known := len(ids)
	for _, live := range engine.Running(status) {
		if checkpoint.Exists(r.workspacePath(checkpointsDir), live.CheckpointKey) {
			continue // The next attempt goes on with its files.
		}
		// An attempt whose result was stored has ended, whatever the status says.
		if _, err := r.Records().Get(ctx, records.AttemptRef(live.ID)); errors.Is(err, records.ErrNotFound) && !slices.Contains(ids, live.ID) {
			ids = append(ids, live.ID)
		}
	}
	if len(ids) == known {
		return nil
	}
	return writeJSON(r.path(interruptedFile), ids)
}

// openFiles gets the workspace ready for a driver that starts steps.
func (r *Run) openFiles(ctx context.Context, p *program.Program, status *v1.WorkflowRunStatus) error {
	if err := r.joinWorkspace(); err != nil || status.Phase.Final() {
		return err
	}
	if err := r.holdFiles(ctx, p); err != nil || !writesWorkspace(p) {
		return err
	}
	if r.workspace().Version1 && p.Has(program.KindPush) {
		r.notices.add("An earlier version of Baton began this work, so the run goes on in place, and shows its changes and asks before it pushes.")
	}
	ids, err := readAttempts(r.path(interruptedFile))
	// What a person does to the files while the run asks them is their decision.
	if err != nil || status.StartedAt == nil || (len(ids) == 0 && waitsForPerson(status)) {
		return err
	}
	if err := r.takeOut(ctx, ids, history.ReverseOptions{}); err != nil {
		return err
	}
	return os.RemoveAll(r.path(interruptedFile))
}

// holdFiles gives steps their temporary folder, and the checkout if they write in it.
func (r *Run) holdFiles(ctx context.Context, p *program.Program) error {
	if err := errors.Join(r.clearTemp(), os.MkdirAll(r.workspacePath(tempDir), 0o700)); err != nil || !writesWorkspace(p) {
		return err
	}
	if err := r.lockCheckout(ctx); err != nil {
		return err
	}
	if r.InPlace() {
		r.history().HoldBorrowed(ctx)
	}
	return nil
}

// closeFiles follows the end of a driver's workers. Whatever fails here is made up for later.
func (r *Run) closeFiles(ctx context.Context, p *program.Program, to purpose, hadEnded bool) {
	defer r.unlock()
	if !hadEnded {
		_ = r.clearTemp()
		r.noteCost(ctx)
	}
	if !to.startsSteps() || !r.history().Exists() {
		return
	}
	if r.InPlace() {
		defer r.history().ReleaseBorrowed(ctx)
	}
	// This ends the change of a worker that was killed, so that a person's next edit is not part of it.
	if _, err := r.history().Record(ctx); err == nil && !r.InPlace() {
		r.closeCopy(ctx, p)
	}
}
