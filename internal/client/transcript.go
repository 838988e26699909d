package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// The entries between which each attempt's own stand. An end's text says why the attempt failed.
const (
	EntryStart protocol.EntryType = "start"
	EntryEnd   protocol.EntryType = "end"
)

// TranscriptEntry is one thing that an attempt said, called or printed.
type TranscriptEntry struct {
	Attempt int32   `json:"attempt"`
	Step    string  `json:"step"`
	Path    v1.Path `json:"path"`
	protocol.Entry
	// Try is set on a start. Phase and Reason are set on an end.
	Try    int32     `json:"try,omitempty"`
	Phase  v1.Phase  `json:"phase,omitempty"`
	Reason v1.Reason `json:"reason,omitempty"`
}

// ReadTranscript passes on the transcripts of a run's attempts, in the order in which they began, and holds
// only a few in memory. A step's name or an instance's path limits it to the attempts within that.
func ReadTranscript(ctx context.Context, run Run, step string, yield func(TranscriptEntry) error) error {
	status, reader, found := &run.Object().Status, newTranscriptReader(run, yield), false
	if status.State.Attempts == 0 && status.State.Version > 0 && status.Records.Removed != "" {
		return fmt.Errorf("only a summary of %s can be read, without its transcripts", run.Object().Name)
	}
	for first := status.State.Inherited + 1; first <= status.State.Attempts; first += concurrentReads {
		attempts, err := fetchAttempts(ctx, run, first, min(concurrentReads, status.State.Attempts-first+1))
		if err != nil {
			return err
		}
		for _, attempt := range attempts {
			if program.IsInternal(attempt.Step) || step != "" && !isWithin(attempt.Path, v1.Path(step).Segments()) {
				continue
			}
			found = true
			if err := reader.read(ctx, attempt); err != nil {
				return err
			}
		}
	}
	if !found && step != "" {
		return noAttemptAt(run.Object(), step)
	}
	return nil
}

// ReadAttemptTranscript is ReadTranscript for one attempt.
func ReadAttemptTranscript(ctx context.Context, run Run, id int32, yield func(TranscriptEntry) error) error {
	attempts, err := fetchAttempts(ctx, run, id, 1)
	if err != nil {
		return err
	}
	return newTranscriptReader(run, yield).read(ctx, attempts[0])
}

// fetchAttempts describes an attempt that is under way from the status, without a time at which it finished.
func fetchAttempts(ctx context.Context, run Run, first, count int32) ([]*records.Attempt, error) {
	status, attempts := &run.Object().Status, make([]*records.Attempt, count)
	for _, live := range engine.Running(status) {
		if first <= live.ID && live.ID < first+count {
			attempts[live.ID-first] = &records.Attempt{ID: live.ID, Step: live.Step, Path: live.Path, Started: live.Since.Time}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range count {
		if attempts[i] != nil {
			continue
		}
		group.Go(func() error {
			record, err := records.LoadAttempt(ctx, run.Records(), status, first+i)
			if err == nil {
				attempts[i] = record.Attempt
			}
			return err
		})
	}
	return attempts, group.Wait()
}

func noAttemptAt(run *v1.WorkflowRun, step string) error {
	var names []string
	for _, started := range run.Status.Steps {
		if from := run.Spec.ResumeFrom; from != nil && started.Name == step && started.Runs > 0 {
			return fmt.Errorf("%s has made no attempt at %s; if it took the result from %s, the transcript is there", run.Name, step, from.Run)
		}
		if started.Name != step {
			names = append(names, started.Name)
		}
	}
	message := fmt.Sprintf("%s has made no attempt at %s", run.Name, step)
	if hint := diag.DidYouMean(step, names); hint != "" {
		message += "; " + hint
	}
	return errors.New(message)
}

func startOf(a *records.Attempt) TranscriptEntry {
	return TranscriptEntry{Entry: protocol.Entry{Type: EntryStart, At: inMilliseconds(a.Started), Model: a.Model}, Try: a.Try}
}

func endOf(a *records.Attempt) TranscriptEntry {
	end := TranscriptEntry{Entry: protocol.Entry{Type: EntryEnd, At: inMilliseconds(a.Finished)}, Phase: follow.PhaseOf(a)}
	switch {
	case a.Finished.IsZero():
		end.Phase = v1.PhaseRunning
	case a.Failure != nil:
		end.Failed, end.Reason, end.Text = end.Phase == v1.PhaseFailed, a.Failure.Reason, a.Failure.Message
	}
	return end
}

func inMilliseconds(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
