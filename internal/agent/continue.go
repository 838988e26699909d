package agent

import (
	"context"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/checkpoint"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

// What a model is told when it goes on.
const (
	copyWasReset = "You were interrupted, and your copy of the workspace is new: make your changes to its files again, and carry on."
	copyWasMade  = "You were interrupted, and your copy of the workspace has been made again, with your changes to its files and your git stash. " +
		"What you did to ignored files is gone, and so is what you did otherwise with git, such as commits."
	turnsWereLost = "You were interrupted, and may have done more after this point than the conversation shows: check before you repeat anything."
	allWasLost    = "An earlier attempt at this was interrupted, and may have done part of it: check before you repeat anything."
)

// loadCheckpoint reads what earlier attempts have left. It returns the attempt's result if that is
// among it, or if nothing else is wanted.
func (a *attempt) loadCheckpoint() *protocol.Result {
	a.keeper = a.newKeeper()
	if a.Checkpoint.Continue && a.keeper.file != nil {
		var err error
		if a.earlier, err = a.keeper.file.Load(); err != nil {
			a.log.Remarkf("the checkpoint cannot be read: %v", err)
			a.startOver()
		}
	}
	result := a.earlier.Result
	switch {
	case result != nil:
		a.log.Remarkf("an earlier attempt had ended, and its result was found")
		result.Activity = a.log.Followed(result.Activity)
	case a.Checkpoint.OnlyResult:
		result = &protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonInterrupted, Message: "its Pod is gone, and has left no result"}}
	}
	return result
}

func (a *attempt) startOver() {
	a.earlier = checkpoint.State{}
	a.keeper.discard()
}

// redoEdits gives a new copy the changes of the turns that were kept.
func (a *attempt) redoEdits(ctx context.Context) error {
	edits := a.earlier.Edits
	if a.earlier.Progress == nil {
		return nil
	}
	lost, err := a.copy.Redo(ctx, edits)
	if ctx.Err() != nil {
		return err
	} else if err != nil {
		a.log.Remarkf("the step's changes cannot be made again in a new copy: %v", err)
		a.startOver()
		return nil
	}
	a.reminders = append(a.reminders, copyWasMade)
	if len(lost) > 0 {
		a.log.Remarkf("the changes to these files were too large to keep: %s", clip.List(lost))
		a.reminders = append(a.reminders, fmt.Sprintf("So are your changes to %s, which were too large to keep.", clip.List(lost)))
	}
	if edits.Dir != a.copy.Dir {
		a.reminders = append(a.reminders, fmt.Sprintf("The copy has moved from %s to %s.", edits.Dir, a.copy.Dir))
	}
	return nil
}

// restoreSession returns the conversation, and where to go on in it.
func (a *attempt) restoreSession() (*conversation.Conversation, conversation.Position, error) {
	progress, k := a.earlier.Progress, a.keeper
	if progress == nil {
		k.progress.OnEmpty = a.change != nil && a.change.OnEmpty()
		a.sayIfStartingOver()
		session, err := conversation.Restore(a.Prompt.History)
		return session, conversation.Position{}, err
	}
	session, err := conversation.Restore(a.earlier.History)
	if err != nil {
		return nil, conversation.Position{}, err
	}
	// The session that the run has stored may hold some of these turns, so the result replaces it.
	session.Replace(session.Messages())
	a.result.AfterTurn = progress.EarlierTurns + progress.Turns
	a.log.AddToolCalls(max(0, progress.ToolCalls-k.countedCalls))
	if progress.Round != a.Checkpoint.Round {
		progress.Round, progress.EarlierTurns, progress.Turns = a.Checkpoint.Round, a.result.AfterTurn, 0
	}
	k.progress, k.saved, k.begun = *progress, session.Mark(), true
	if a.earlier.Damaged {
		a.log.Remarkf("the end of the checkpoint was cut off or has been changed, and is left out")
		a.reminders = append(a.reminders, turnsWereLost)
		// What is left out may have said that the waiting calls had started.
		progress.Started = progress.Pending != nil && len(progress.Pending.Calls) > 0
	}
	a.log.Remarkf("going on after turn %d", a.result.AfterTurn)
	return session, progress.Position, nil
}

// sayIfStartingOver also warns the model, if earlier tool calls are known to have been lost.
func (a *attempt) sayIfStartingOver() {
	switch {
	case !a.Checkpoint.Continue || a.continuesFromRecords():
		return
	case a.keeper.file == nil:
		a.log.Remarkf("starting over, since turns are kept only on a volume")
	case a.earlier.Damaged:
		a.log.Remarkf("starting over, since the checkpoint was cut off or has been changed")
	default:
		a.log.Remarkf("starting over, since no finished turn was found")
	}
	if a.earlier.Damaged || a.Checkpoint.ToolCalls > 0 {
		a.reminders = append(a.reminders, allWasLost)
	}
}

// continuesFromRecords is true after a quota's refusal, whose attempt has stored its conversation.
func (a *attempt) continuesFromRecords() bool { return a.Prompt.Continue && len(a.Prompt.History) > 0 }

// continuation is the first message of an attempt that goes on with earlier work. It is mostly blank.
func (a *attempt) continuation() (message conversation.Message, continues bool) {
	switch {
	case a.earlier.Progress == nil && !a.continuesFromRecords():
		return message, false
	case a.earlier.Progress == nil && a.hasCopy():
		message.Text = copyWasReset
	case len(a.reminders) > 0:
		message.Text = conversation.Reminder(strings.Join(a.reminders, " "))
	}
	return message, true
}
