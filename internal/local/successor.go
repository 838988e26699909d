package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/snapshot/history"
	"baton.dev/baton/internal/workflow/program"
)

// successorName follows from this run, so that a failed try can be repeated.
func (r *Run) successorName() string {
	return runName(r.object.WorkflowName(), string(r.header.Metadata.UID)[:suffixLength])
}

// CreateSuccessor makes the run that goes on from this one, which has ended, and takes out of the
// workspace what the steps that run again had changed. The step named by redo, if any, runs again.
// A refusal creates and changes nothing.
func (r *Run) CreateSuccessor(ctx context.Context, ended *resume.Predecessor, p *program.Program, setup Setup, redo string) (*Run, error) {
	name := r.successorName()
	successor := r.host.newRun(name, p, setup, r.workspace())
	// Another resume of this run waits here, and then finds the successor.
	unlock, err := r.awaitStopped(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := r.checkSuccessor(ctx, ended, successor); err != nil {
		return nil, err
	}
	plan, err := r.planSuccessor(ctx, ended, p, redo)
	if err != nil {
		return nil, err
	}
	if _, err := successor.prepare(p); err != nil {
		return nil, err
	}
	if err := r.joinWorkspace(); err != nil {
		return nil, err
	}
	err = successor.store(func() (err error) {
		// A successor that ended before it started has left its status.
		if err := os.RemoveAll(successor.path(statusFile)); err != nil {
			return err
		}
		if err := errors.Join(successor.markStarting(ctx), successor.inheritIgnored(r), successor.inheritParts(ctx, plan, r)); err != nil {
			return err
		}
		if err := r.handOverFiles(ctx, successor, plan.Undone()); err != nil {
			return err
		}
		// Files have changed, so the successor has to come into being, with the notice of that.
		successor.inheritance, err = plan.HandOver(context.WithoutCancel(ctx), name, successor.Records())
		return successor.withNotices(err)
	})
	if err != nil {
		return nil, err
	}
	return successor, nil
}

// PreviewSuccessor says what CreateSuccessor would use again, and changes nothing.
func (r *Run) PreviewSuccessor(ctx context.Context, ended *resume.Predecessor, p *program.Program, setup Setup, redo string) (string, error) {
	if err := r.checkSuccessor(ctx, ended, r.host.newRun(r.successorName(), p, setup, r.workspace())); err != nil {
		return "", err
	}
	plan, err := r.planSuccessor(ctx, ended, p, redo)
	if err != nil {
		return "", err
	}
	return plan.Preview(ctx)
}

// planSuccessor allows for what successors that no longer count have done to the files.
func (r *Run) planSuccessor(ctx context.Context, ended *resume.Predecessor, p *program.Program, redo string) (*resume.Plan, error) {
	earlier, err := r.history().Successors(ctx, r.object.Status.State.Attempts)
	if err != nil {
		return nil, fmt.Errorf("the run cannot go on in %s: %w", r.Dir(), err)
	}
	if earlier.HaveChanges {
		return nil, fmt.Errorf("%w: its files have changes of a successor that has been deleted: run the workflow anew", resume.ErrCannotResume)
	}
	return ended.Plan(ctx, p, redo, earlier.TakenOut...)
}

// handOverFiles takes the changes of some of the run's attempts out, for its successor.
func (r *Run) handOverFiles(ctx context.Context, successor *Run, attempts []int32) error {
	if writesWorkspace(successor.program) || len(attempts) > 0 {
		if err := successor.lockCheckout(ctx); err != nil {
			return err
		}
	}
	return successor.takeOut(ctx, attempts, history.ReverseOptions{LastAttempt: r.object.Status.State.Attempts})
}

// markStarting tells a successor that is about to be driven from one that a crash has left half made.
func (r *Run) markStarting(ctx context.Context) (err error) {
	if r.startLock, err = os.Open(r.path(recordsDir)); err != nil {
		return err
	}
	return awaitLock(ctx, r.startLock)
}

// checkSuccessor also gives the successor's pushes an approval, where they need one.
func (r *Run) checkSuccessor(ctx context.Context, ended *resume.Predecessor, successor *Run) error {
	starting, err := isPathLocked(successor.path(recordsDir))
	if starting || successor.hasStarted() && !successor.endedUnstarted() {
		return fmt.Errorf("%w: it has been resumed already, by %s", resume.ErrCannotResume, successor.name)
	}
	if err := errors.Join(err, ended.CheckNotResumed(ctx, successor.name)); err != nil {
		return err
	}
	switch w := r.workspace(); {
	case w.Version1:
		migrate.AskBeforePush(successor.program)
	case !w.ForPush && successor.program.Has(program.KindPush):
		return fmt.Errorf("%w with a push, which could publish work of yours, since it began without one: "+
			"push its changes yourself, or run the workflow anew", resume.ErrCannotResume)
	}
	if !r.InPlace() && !r.hasCopy() {
		return fmt.Errorf("%w: its private copy was removed once all its changes were pushed: run the workflow anew", resume.ErrCannotResume)
	}
	return nil
}

// inheritIgnored hands on what a repository ignored when a run of version 1 began.
func (r *Run) inheritIgnored(predecessor *Run) error {
	ignored, err := os.ReadFile(predecessor.path(ignoredFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return writeFile(r.path(ignoredFile), ignored)
}
