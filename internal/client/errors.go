package client

import (
	"errors"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/source/diag"
)

// These errors follow the name of a run, and a caller may add how to get past them.
var (
	ErrEnded        = errors.New("has already ended")
	ErrNotEnded     = errors.New("has not ended")
	ErrSucceeded    = errors.New("has succeeded")
	ErrSeveralWaits = errors.New("has several waits")
)

// InvalidError holds the problems of a workflow or a configuration, of which at least one is an error.
type InvalidError struct{ Problems diag.List }

func (e *InvalidError) Error() string { return e.Problems.String() }

// RequireLive returns ErrEnded for a run that has ended.
func RequireLive(run *v1.WorkflowRun) error {
	if run.Status.Phase.Final() {
		return fmt.Errorf("%s %w: it is %s", run.Name, ErrEnded, run.Status.Phase)
	}
	return nil
}

// IsWithheld reports whether a run's records have been removed, or are closed to this user.
func IsWithheld(err error) bool { return errors.As(err, new(*cluster.WithheldError)) }

// Plain drops from an error which record was asked for, if that does not matter.
func Plain(err error) error {
	if withheld, ok := errors.AsType[*cluster.WithheldError](err); ok {
		return withheld
	}
	return err
}

// IsRefused reports whether a decision had no effect, because of the run or of the user's rights.
func IsRefused(err error) bool {
	return errors.As(err, new(*engine.Refusal)) || errors.Is(err, cluster.ErrForbidden)
}

// IsNotFound reports whether no run has the name that was asked for.
func IsNotFound(err error) bool {
	return errors.Is(err, local.ErrNotFound) || errors.Is(err, cluster.ErrNotFound)
}

// IsDeleted reports whether a run was deleted after it had been found.
func IsDeleted(err error) bool {
	return errors.Is(err, local.ErrDeleted) || errors.Is(err, cluster.ErrDeleted)
}
