package records

import (
	"context"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
)

// LoadAttempt reads the record of an attempt that has ended. An attempt that the run abandoned
// may have none, and is then described from the status, as cancelled.
func LoadAttempt(ctx context.Context, store Store, status *v1.WorkflowRunStatus, id int32) (*Record, error) {
	record, _, err := Load(ctx, store, AttemptRef(id))
	if err == nil {
		return record, nil
	}
	i := slices.IndexFunc(status.State.Abandoned, func(a v1.AbandonedAttempt) bool { return a.ID == id })
	if i < 0 || !IsLost(err) {
		return nil, err
	}
	return &Record{Attempt: Abandoned(status.State.Abandoned[i], status)}, nil
}

// Abandoned describes an attempt from the status of the run that ended without its record.
func Abandoned(abandoned v1.AbandonedAttempt, status *v1.WorkflowRunStatus) *Attempt {
	attempt := &Attempt{
		ID: abandoned.ID, Step: abandoned.Step, Path: abandoned.Path, Try: 1, Fingerprint: abandoned.Fingerprint,
		Started: abandoned.Since.Time, Finished: status.FinishedAt.Time, Usage: abandoned.Usage,
	}
	attempt.Failure = &v1.Cause{Reason: v1.ReasonCancelled, Message: "the run ended before this attempt's result was stored"}
	return attempt
}
