package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot"
	"baton.dev/baton/internal/snapshot/gitdir"
	"baton.dev/baton/internal/snapshot/history"
)

// storeRetention is how long a claim keeps the snapshots of a run that no longer works on it.
const storeRetention = 30 * 24 * time.Hour

// history returns the workspace's history, or nil if the assignment wants no snapshots.
func (a *attempt) history() (_ *history.History, err error) {
	if a.Files == nil {
		return nil, nil
	}
	h := &history.History{Workspace: a.host.workspace, Options: a.host.snapshotOptions(), Known: a.Files.Known}
	switch {
	case a.host.snapshots != "":
		h.Dir = a.host.snapshots
	case filepath.IsLocal(a.Files.Store):
		h.Dir = filepath.Join(a.host.workspace, a.Files.Store)
	case a.Files.Store != "":
		return nil, fmt.Errorf("the place for snapshots, %q, is not inside the workspace", a.Files.Store)
	case a.temporaryStore == "":
		a.temporaryStore, err = a.tempDir()
		fallthrough
	default:
		h.Dir = a.temporaryStore
	}
	h.Guard = a.guardOf(h.Dir)
	return h, err
}

// writableHistory is history for a step that is about to change files. It is also nil on a volume
// whose permissions allow no store.
func (a *attempt) writableHistory() (*history.History, error) {
	h, err := a.history()
	if h == nil || err != nil || h.Exists() || a.host.snapshots != "" || a.Files.Store == "" {
		return h, err
	}
	if err := unix.Access(a.host.workspace, unix.W_OK); err != nil {
		a.goOnWithoutSnapshots(fmt.Errorf("the top of the workspace cannot be written: %w", err))
		return nil, nil
	}
	if path.Dir(a.Files.Store) == protocol.StoresDir {
		if err := h.RemoveUnusedBeside(time.Now().Add(-storeRetention)); err != nil {
			a.log.Remarkf("the snapshots of earlier runs could not be removed: %v", err)
		}
	}
	return h, nil
}

func (a *attempt) goOnWithoutSnapshots(cause error) {
	a.noteChange(&protocol.Change{Missing: cause.Error()})
}

func (a *attempt) noteChange(change *protocol.Change) {
	a.result.Change = change
	if change != nil && change.Missing != "" {
		a.log.Remarkf("there is no snapshot of the step's changes: %s", change.Missing)
	}
}

// beginChange fails the attempt rather than let it change files that could not be had back.
func (a *attempt) beginChange(ctx context.Context) error {
	h, err := a.writableHistory()
	if h != nil && err == nil {
		begin := h.Begin
		if progress := a.earlier.Progress; progress != nil && progress.OnEmpty {
			begin = h.ContinueOnEmpty
		}
		a.change, err = begin(ctx, a.Attempt, a.Files.Current)
	}
	if errors.Is(err, snapshot.ErrTooLarge) {
		a.goOnWithoutSnapshots(err)
		return nil
	}
	return err
}

// applyChange is beginChange, a function that changes files, and endChange, under one lock.
func (a *attempt) applyChange(ctx context.Context, apply func(context.Context) error) error {
	h, err := a.writableHistory()
	if err != nil {
		return err
	}
	if h == nil {
		return apply(ctx)
	}
	recording, cancel := withGracePeriod(ctx, snapshotGrace)
	defer cancel()
	change, err := h.Apply(recording, a.Attempt, func() error { return apply(ctx) })
	if errors.Is(err, snapshot.ErrTooLarge) {
		a.goOnWithoutSnapshots(err)
		return apply(ctx)
	}
	a.noteChange(change)
	return err
}

// endChange is called once none of the step's processes is left.
func (a *attempt) endChange(ctx context.Context) {
	if a.change == nil {
		return
	}
	ctx, cancel := withGracePeriod(ctx, snapshotGrace)
	defer cancel()
	a.noteChange(a.change.End(ctx))
	if h, err := a.history(); err == nil {
		a.result.EarlierChanges = h.ChangesOf(ctx, a.Files.Unreported)
	}
}

// restore takes out of the workspace what the attempts that run again have changed.
func (a *attempt) restore(ctx context.Context) error {
	h, err := a.history()
	if h == nil || err != nil || !h.Exists() {
		return failure.Or(v1.ReasonWorkspaceError, err)
	}
	options := history.ReverseOptions{LastAttempt: a.Restore.LastAttempt}
	top := snapshot.FindRoot(a.host.workspace, h.Options)
	if _, isRepository := gitdir.At(top); a.Restore.OwnClone || a.host.privateCopy && isRepository {
		options.Git = git.New(top, a.env).Feed
	}
	outcome, err := h.TakeOut(ctx, a.Restore.Attempts, options)
	if err != nil {
		return failure.Newf(v1.ReasonWorkspaceError, "the files cannot be put back for the resume: %w", err)
	}
	a.result.Output = outcome.String()
	a.noteChange(h.Report(ctx, a.Attempt))
	return nil
}
