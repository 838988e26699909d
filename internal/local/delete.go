package local

import (
	"context"
	"errors"
	"os"

	"baton.dev/baton/internal/agent/mirror"
)

// Delete removes the run's folder, once its driver, if it has one, and its workers have stopped.
// The snapshots and the private copy go with the last run that shares them.
func (r *Run) Delete(ctx context.Context) error {
	if err := r.send(ctx, controlRequest{Cancel: true, Discard: true}); err != nil && !errors.Is(err, errNoDriver) {
		return err
	}
	unlock, err := r.awaitStopped(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.keepCost(ctx); err != nil {
		return err
	}
	return r.remove()
}

// awaitStopped waits until the run has neither a driver nor workers, and keeps it so until unlock.
func (r *Run) awaitStopped(ctx context.Context) (unlock func(), err error) {
	var locks []*os.File
	unlock = func() {
		for _, lock := range locks {
			_ = lock.Close() // It has no data to lose.
		}
	}
	for _, name := range []string{driverFile, workersFile} {
		lock, err := openLock(r.path(name))
		if err == nil {
			locks = append(locks, lock)
			err = awaitLock(ctx, lock)
		}
		if err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

// remove leaves the run's own folder to the last, so that it can be repeated after a failure.
func (r *Run) remove() error {
	if err := errors.Join(r.leaveWorkspace(), os.RemoveAll(r.host.writerPath(r.name))); err != nil {
		return err
	}
	// Without its header the folder is no run, so nobody finds half of one.
	if err := os.RemoveAll(r.path(headerFile)); err != nil {
		return err
	}
	return mirror.Remove(r.path(""))
}
