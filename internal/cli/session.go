package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/events"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/follow"
)

// The values of --format.
const (
	formatPlain = "plain"
	formatJSONL = "jsonl"
	formatText  = "text"
)

// session is the part of a command that stays with a run in the foreground.
type session struct {
	con    console
	hints  hints
	format string
	yes    bool
}

func newSession(con console, where *clientFlags) *session {
	return &session{con: con, hints: newHints(con, where), format: formatPlain}
}

func (s *session) register(cmd *cobra.Command) {
	choiceFlag(cmd, &s.format, "format", "", "what goes to standard output: nothing, events, or the result", formatPlain, formatJSONL, formatText)
	cmd.Flags().BoolVarP(&s.yes, "yes", "y", false, "approve every step that waits for approval")
}

// confirm says what was done to a run. It stays with the run if this process drives it, or if a
// flag asks for more.
func (s *session) confirm(ctx context.Context, run client.Active, done string) error {
	s.con.err.Say("%s: %s", run.Object().Name, done)
	if !run.DrivenHere() && s.format == formatPlain && !s.yes {
		return nil
	}
	return s.attach(ctx, run)
}

// attach shows a run from where it is until it ends, needs a person who is not there, or the user
// interrupts. Then it releases the run.
func (s *session) attach(ctx context.Context, run client.Active) error {
	s.con.notify(run.TakeNotices())
	progress, stream := display.NewProgress(s.con.err, s.con.now), &events.Writer{To: io.Discard}
	observers := []follow.Observer{progress}
	var err error
	if s.format == formatJSONL {
		// The stream holds back the events of a fan-out, so it has to see what happened before.
		err = follow.New(run.Records(), stream).Status(ctx, run.Object())
		stream.To = s.con.out.Data()
		observers = append(observers, stream)
	}
	v := &viewer{con: s.con, run: run, progress: progress, follower: follow.New(run.Records(), observers...), latest: run.Object()}
	v.follower.Skip(&run.Object().Status)

	if err == nil {
		prompter := newPrompter(s.con, run, progress, s.yes)
		defer prompter.close()
		err = v.watch(ctx, prompter)
	}
	if ctx.Err() != nil {
		err = nil
		progress.Clear()
	}
	if run.DrivenHere() {
		err = errors.Join(err, run.Release())
		// A run that was deleted fails both.
		if lost := v.showStored(context.WithoutCancel(ctx)); !client.IsDeleted(err) {
			err = errors.Join(err, lost)
		}
	}
	progress.Finish()
	s.con.notify(run.TakeNotices())
	if err := errors.Join(err, stream.Err()); err != nil {
		s.con.printError(err)
		if !client.IsDeleted(err) {
			s.sayHowToGoOn(v.latest)
		}
		return exitFailed
	}
	return s.conclude(ctx, run, v.latest)
}

// conclude gives the exit status, and says what the user can do next.
func (s *session) conclude(ctx context.Context, run client.Run, latest *v1.WorkflowRun) error {
	status := &latest.Status
	if result, has := resultOf(status); has && s.format == formatText {
		if err := printOutput(context.WithoutCancel(ctx), s.con.out, run, result, true); err != nil {
			return err
		}
	}
	switch {
	case status.Phase == v1.PhaseSucceeded:
		return nil
	case status.Phase == v1.PhaseFailed && status.Reason == v1.ReasonFailWhen:
		// A plain resume would take the same result, and fail again.
		s.con.err.Say("To try again from a step: %s --from %s", s.hints.command("resume", latest), cmp.Or(failedByCondition(status).Name, "STEP"))
		return exitFailed
	case status.Phase == v1.PhaseFailed && status.State.Attempts > 0:
		s.con.err.Say("To try again without repeating the finished steps: %s", s.hints.command("resume", latest))
		return exitFailed
	case status.Phase.Final():
		return exitFailed
	case ctx.Err() != nil:
		s.sayHowToGoOn(latest)
		return exitInterrupted
	case cannotStart(latest):
		stalled := meta.FindStatusCondition(status.Conditions, v1.ConditionStalled)
		s.con.printError(fmt.Errorf("the cluster cannot start %s:\n%s", latest.Name, stalled.Message))
		// Left alone, it would start by surprise when the cause went away.
		if err := run.Cancel(ctx); err != nil {
			s.con.printError(err)
		}
		return exitInvalid
	case len(status.Waits) > 0:
		s.con.err.Lines(s.hints.waits(ctx, s.con.err, run.Records(), latest, s.con.now())...)
		return exitWaiting
	}
	s.sayHowToGoOn(latest)
	return exitFailed
}

// resultOf is the output of a run that has succeeded, or the one that a failWhen has failed it for.
func resultOf(status *v1.WorkflowRunStatus) (result v1.Ref, has bool) {
	if status.Phase != v1.PhaseFailed || status.Reason != v1.ReasonFailWhen {
		return status.Output, status.Phase == v1.PhaseSucceeded
	}
	// With keepGoing, the run's own output is that of a later step.
	if step := failedByCondition(status); step.Name != "" {
		return step.Output, true
	}
	return status.Output, true
}

// failedByCondition is the step whose failWhen has failed a run. It is zero if that was the workflow's own.
func failedByCondition(status *v1.WorkflowRunStatus) v1.StepStatus {
	for _, step := range status.Steps {
		// A step's message is cut shorter than the run's.
		if step.Reason == v1.ReasonFailWhen && strings.HasPrefix(status.Message, strings.TrimSuffix(step.Message, "…")) {
			return step
		}
	}
	return v1.StepStatus{}
}

// cannotStart reports whether the operator will not start a run until something is corrected.
func cannotStart(run *v1.WorkflowRun) bool {
	return run.Status.StartedAt == nil && !run.Status.Phase.Final() && meta.IsStatusConditionTrue(run.Status.Conditions, v1.ConditionStalled)
}

func (s *session) sayHowToGoOn(run *v1.WorkflowRun) {
	switch {
	case run.Status.Phase.Final():
	case run.Namespace != "":
		s.con.err.Say("The run goes on.\n  follow it:  %s -f\n  stop it:    %s", s.hints.command("logs", run), s.hints.command("cancel", run))
	case run.Status.State.Program != "":
		s.con.err.Say("The run has stopped, and its finished steps and turns are kept. Go on with: %s", s.hints.command("resume", run))
	}
}
