package runner

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

var errBranchPending = errors.New("the attempt's branch is not known here yet")

// ForgeCaller is a live attempt, as far as that decides what it may do on a Forge.
type ForgeCaller struct {
	// Run is the run's id.
	Run, Namespace string
	Kind           program.Kind
	// Repository is the workspace's, and nil unless that is reached through a Forge.
	Repository *protocol.Repository
	// Branch is the one that a push goes to. A review has it if it is known by then.
	Branch string
	// Event is nil unless the run has one.
	Event *v1.Event
	// Revoked is closed when the attempt is over, or passes to another runner.
	Revoked <-chan struct{}
}

// ForgeCaller describes the live attempt with the given key, or returns ErrNoWork.
func (r *Runner) ForgeCaller(ctx context.Context, key string) (ForgeCaller, error) {
	a, err := r.atWork(ctx, key)
	switch {
	case err != nil:
		return ForgeCaller{}, err
	case isClosed(a.revoked):
		return ForgeCaller{}, ErrStopped
	case r.attempts.lacksBranch(a):
		return ForgeCaller{}, errBranchPending
	}
	p := r.config.Program
	caller := ForgeCaller{
		Run: r.config.ID, Namespace: r.config.Namespace, Kind: a.task.Step.Kind,
		Repository: p.Repository, Event: p.Run.Event, Revoked: a.revoked,
	}
	if branch := a.branch.Load(); branch != nil {
		caller.Branch = *branch
	}
	return caller, nil
}

// lacksBranch is true of an attempt that an earlier runner began, until its assignment has been rendered again.
func (s *attempts) lacksBranch(a *attempt) bool {
	kind := a.task.Step.Kind
	return s.throughForge && (kind == program.KindPush || kind == program.KindReview) && a.branch.Load() == nil
}
