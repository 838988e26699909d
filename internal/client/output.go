package client

import (
	"context"
	"errors"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/source/diag"
)

// FindOutput names the record of an output. A step's name gives its latest output, an instance
// path that of one pass or copy, and the empty string the result of the run.
func FindOutput(ctx context.Context, run Run, step string) (v1.Ref, error) {
	name, status := run.Object().Name, &run.Object().Status
	switch {
	case step == "" && !status.Phase.Final():
		return "", fmt.Errorf("%s %w; name a step to see its output", name, ErrNotEnded)
	case step == "":
		return status.Output, nil
	case v1.Path(step).Step() != step:
		return latestAttemptAt(ctx, run, step)
	}
	var names []string
	for _, started := range status.Steps {
		switch {
		case started.Name != step:
			names = append(names, started.Name)
		case started.Output == "" && !started.Phase.Final():
			return "", fmt.Errorf("step %s has no output yet", step)
		default:
			return started.Output, nil
		}
	}
	if hint := diag.DidYouMean(step, names); hint != "" {
		return "", fmt.Errorf("no step %s has run in %s; %s", step, name, hint)
	}
	return "", fmt.Errorf("no step %s has run in %s", step, name)
}

func latestAttemptAt(ctx context.Context, run Run, path string) (v1.Ref, error) {
	read := ReaderOf(ctx, run)
	for id := run.Object().Status.State.Attempts; id > 0; id-- {
		record, err := read(records.AttemptRef(id))
		switch {
		case errors.Is(err, records.ErrNotFound) && !IsWithheld(err): // It is still running.
		case err != nil:
			return "", err
		case string(record.Attempt.Path) == path:
			return records.AttemptRef(id), nil
		}
	}
	return "", fmt.Errorf("no attempt at %s has ended in %s", path, run.Object().Name)
}
