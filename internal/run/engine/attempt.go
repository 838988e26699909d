package engine

import (
	"fmt"
	"unicode/utf8"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine/arcturn"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"

	v1 "baton.dev/baton/api/v1alpha1"
)

// charge brings the spend of a leaf's attempt up to the given total.
func (t *transition) charge(n *node, total v1.Usage) {
	added := total.Since(n.Leaf.Attempt.Usage)
	n.Leaf.Attempt.Usage = total
	t.status.Spend.Usage = t.status.Spend.Plus(added)
	n.spend(added.Amount)
	n.journal().AddCost(added.Amount)
	t.summaries.addCost(n.step, added.Amount)
}

func (t *transition) endAttempt(n *node, attempt *records.Attempt) {
	t.charge(n, attempt.Usage)
	// An attempt that looks for another's result counts in its place.
	looksAgain := n.mayHaveLeftResult(attempt)
	if !looksAgain {
		t.countAttempt(n)
	}
	n.keepCheckpoint(attempt)
	t.status.Spend.ToolCalls += attempt.ToolCalls
	if n.step.Kind == program.KindPrompt {
		t.status.Spend.Characters += int64(utf8.RuneCountInString(attempt.Prompt) + utf8.RuneCountInString(attempt.Output))
	}
	n.Leaf.Attempt, n.Leaf.Count = nil, attempt.Count
	n.Leaf.Merging = n.Leaf.Merging && attempt.Failure == nil
	t.note(n, attempt)
	t.files.note(n.step, attempt, t.now)
	if attempt.Failure == nil && n.hasLostRace() {
		// Used again, this result could win in the place of the one that did.
		t.store.appendRefs(&t.state.Excluded, records.AttemptRef(attempt.ID))
	}
	t.noteOutlasted(n, attempt)
	switch {
	case n.Stop != nil:
		t.decided[n.Frame] = *stopped(*n.Stop)
	case looksAgain:
	case attempt.Failure != nil:
		t.retryOrFail(n, *attempt.Failure, attempt)
	default:
		if attempt.AfterTurn > 0 {
			explain(t.summaries.of(n.step), wentOn(attempt))
		}
		t.accept(n, attempt)
	}
}

// note keeps what later steps and people need of an attempt, however it ended.
func (t *transition) note(n *node, attempt *records.Attempt) {
	n.Failures = nil
	if attempt.Failure != nil {
		n.Failures = []v1.Ref{records.AttemptRef(attempt.ID)}
	}
	if n.Stop == nil {
		n.journal().AddPatch(attempt)
	}
	t.summaries.of(n.step).Preview = preview(attempt.Output)
	n.keepConversation(attempt)
}

// accept ends a leaf with a successful attempt, unless that asks a person something.
func (t *transition) accept(n *node, attempt *records.Attempt) {
	n.noteAfter(attempt)
	if n.Leaf.Unapproved && attempt.Output != "" {
		explain(t.summaries.of(n.step), v1.Cause{Reason: v1.ReasonUnapproved, Message: "nobody approved this push"})
	}
	if fallback := attempt.Fallback; fallback != nil {
		explain(t.summaries.of(n.step), v1.Cause{Reason: v1.ReasonFellBack, Message: "fell back to " + fallback.Model})
	}
	if why := attempt.Artifacts.Shortfall(); why != "" {
		explain(t.summaries.of(n.step), v1.Cause{Reason: v1.ReasonArtifactsMissing, Message: why})
	}
	if question, asked := protocol.Signal(attempt.Output, n.step.Signals.Ask); asked {
		n.Leaf.Earlier, n.Leaf.Merging = records.AttemptRef(attempt.ID), false
		n.winByAsking()
		t.waits.askQuestion(n, question)
		n.journal().NoteQuestion(oneLine(question, arcturn.NoteLength))
	} else {
		ended := success(n.outputOf(t.store, attempt))
		ended.withheld = attempt.Withheld
		t.succeed(n, ended)
	}
}

func (t *transition) countAttempt(n *node) {
	n.Leaf.Ended++
	n.Leaf.Blocked = ""
	t.summaries.of(n.step).Attempts++
	n.journal().AddAttempts(1, n.Leaf.Ended)
}

// keepConversation moves the step's session on. Work that a quota cut short is kept even without
// a session, so that the next attempt need not pay for it again where it finds no checkpoint.
func (n *node) keepConversation(attempt *records.Attempt) {
	cutShort := attempt.Failure != nil && attempt.Failure.Reason == v1.ReasonQuota
	if !cutShort {
		n.Leaf.Earlier = ""
	}
	if attempt.Conversation == nil {
		return
	}
	ref := records.AttemptRef(attempt.ID)
	if cutShort {
		n.Leaf.Earlier = ref
	}
	if session := n.step.Session; session != "" {
		put(&n.scope().Sessions, session, ref)
	}
}

func (t *transition) succeed(n *node, ended *result) {
	if n.step.FollowUp != nil {
		n.update(func(outcome *v1.Outcome) { outcome.FollowUp = true })
	}
	t.decided[n.Frame] = *ended
}

// retryOrFail leaves a leaf ready for another attempt, or ends it. attempt is nil for one that no worker was given.
func (t *transition) retryOrFail(n *node, cause v1.Cause, attempt *records.Attempt) {
	if !n.retry(cause, t.now) {
		t.fail(n, cause, n.Leaf.Ended, attempt)
	}
}

func (t *transition) fail(n *node, cause v1.Cause, attempts int32, last *records.Attempt) {
	var output v1.Ref
	if last != nil {
		output = n.outputOf(t.store, last)
		n.noteAfter(last)
	}
	cause.Message = fmt.Sprintf("%s failed after %s: %s", n.title(), countOfAttempts(attempts), clip(cause.Message, messageLength))
	t.decided[n.Frame] = *failure(cause).with(v1.Latest{Ran: true, Output: output})
}

func countOfAttempts(n int32) string {
	if n == 1 {
		return "1 attempt"
	}
	return fmt.Sprintf("%d attempts", n)
}

// noteAfter makes the fingerprints of what comes after a leaf depend on its last attempt. An internal
// step is made anew by each run, and must not keep a successor from using later results again.
func (n *node) noteAfter(attempt *records.Attempt) {
	if !program.IsInternal(n.step.Name) {
		n.scope().After = int64(attempt.ID)
	}
}
