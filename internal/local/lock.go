package local

import (
	"context"
	"errors"
	"os"
	"syscall"

	"baton.dev/baton/internal/agent/flock"
)

// errDriven says that another process is the run's driver.
var errDriven = errors.New("the run is being driven by another process")

// The kernel lets go of these locks when their holders die, so none is ever stale.

func openLock(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

// held reports whether a driver holds the lock. It looks by taking the lock shared, for an instant.
func held(file *os.File) (bool, error) {
	err := flock.Apply(file, syscall.LOCK_SH|syscall.LOCK_NB)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return true, nil
	case err != nil:
		return false, err
	}
	return false, flock.Apply(file, syscall.LOCK_UN)
}

// claim takes the driver's lock. It tries again if it only met someone who was looking.
func claim(file *os.File) error {
	for {
		err := flock.Apply(file, syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if driven, err := held(file); err != nil {
			return err
		} else if driven {
			return errDriven
		}
	}
}

// outlast takes the lock that a driver shares with its workers. So it waits until the workers of
// a driver that was killed have ended, and no step ever runs beside its own earlier attempt.
func outlast(ctx context.Context, file *os.File) error {
	return flock.Await(ctx, file, syscall.LOCK_EX)
}
