package engine

import (
	"fmt"
	"slices"
	"strings"

	"baton.dev/baton/internal/run/engine/arcturn"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// Decided is a person's answer to a wait. Who they are has been checked already.
type Decided struct {
	v1.DecisionSpec
	// ID tells a decision that is delivered again from a second one. It may be empty.
	ID string
}

// Refusal says why a decision had no effect, or why a merge is not allowed. The status is unchanged.
type Refusal struct{ Why string } //nolint:errname // It is an answer to a person, not a fault.

func (r *Refusal) Error() string { return r.Why }

func refusef(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// actionsFor lists the actions that answer each kind of wait.
var actionsFor = map[v1.Reason][]v1.DecisionAction{
	v1.ReasonApproval:  {v1.ActionApprove, v1.ActionReject},
	v1.ReasonQuestion:  {v1.ActionAnswer, v1.ActionReject},
	v1.ReasonBudgetLow: {v1.ActionApprove, v1.ActionRaiseBudget, v1.ActionReject},
}

func (e Decided) apply(t *transition) error {
	if e.ID != "" && e.ID == t.state.Decision {
		return nil
	}
	if err := e.check(t); err != nil {
		return err
	}
	t.state.Decision = e.ID
	t.files.notePause()
	if e.Wait == t.state.LowWait {
		e.applyToBudget(t)
		return nil
	}
	for _, wait := range t.status.Waits {
		if wait.ID == e.Wait || (e.AndEarlier && wait.ID < e.Wait && wait.Reason == v1.ReasonQuestion && e.MayDecide(&wait)) {
			e.applyToStep(t, t.tree.waiting(wait.ID))
		}
	}
	return nil
}

func (e Decided) applyToStep(t *transition, n *node) {
	noteDecision(t.state, n.Path, e.Action == v1.ActionReject)
	switch approved := e.Action == v1.ActionApprove; {
	case approved && t.isUnreviewedLocalPush(n):
		t.beginReview(n)
	case n.Visit != nil:
		t.decideApproval(n, &records.Decision{Approved: approved, Comment: e.Message, User: e.User})
	case e.Action == v1.ActionAnswer:
		explain(t.summaries.of(n.step), v1.Cause{Message: "answered by " + e.User})
		t.summaries.of(n.step).Preview = preview(e.Message)
		e.answer(t, n)
	default:
		t.decided[n.Frame] = *failure(rejection(n.title(), e.User, e.Message))
	}
	n.Wait = 0
}

// answer ends a leaf with a person's words in the place of the model's. Its changes to files are kept.
func (e Decided) answer(t *transition, n *node) {
	words := e.Message
	if n.step.Signals.Patch != "" {
		asked, err := t.store.read(n.Leaf.Earlier)
		if err != nil {
			return
		}
		words = arcturn.WithPatchLine(strings.TrimSpace(words), n.step, asked.Attempt)
	}
	t.state.Answered = t.store.addText(records.Text{Value: words, From: n.Leaf.Earlier, EarlierAnswer: t.state.Answered})
	t.succeed(n, success(t.state.Answered))
}

func (e Decided) check(t *transition) error {
	wait := t.waits.get(e.Wait)
	switch {
	case wait == nil && e.Wait <= t.state.Serial:
		return refusef("wait %d is over", e.Wait)
	case wait == nil:
		return refusef("the run has no wait %d", e.Wait)
	case hasCome(t.now, wait.Deadline):
		return refusef("wait %d has timed out", e.Wait)
	case !e.MayDecide(wait):
		return refusef("%s is not among the approvers: %s", e.User, strings.Join(wait.Approvers, ", "))
	case !Takes(wait, e.Action):
		return refusef("wait %d (%s) takes one of %v, not %s", e.Wait, wait.Reason, actionsFor[wait.Reason], e.Action)
	case e.AndEarlier && e.Action != v1.ActionAnswer:
		return refusef("andEarlier is only for %s", v1.ActionAnswer)
	case e.Action == v1.ActionAnswer && strings.TrimSpace(e.Message) == "":
		return refusef("the answer is empty")
	case e.Action == v1.ActionRaiseBudget && !raises(e.Budget, t.status.Spend.Limit):
		limit := t.status.Spend.Limit
		return refusef("the new budget must be above the present %s or %d tokens", *limit.USD, *limit.Tokens)
	}
	return nil
}

// Takes reports whether an action answers a wait.
func Takes(wait *v1.Wait, action v1.DecisionAction) bool {
	return slices.Contains(actionsFor[wait.Reason], action)
}

// MayDecide reports whether the decision is from one of a wait's approvers. A login on a forge may be in any case.
func (e Decided) MayDecide(wait *v1.Wait) bool {
	onForge := strings.HasPrefix(e.User, v1.ForgeUserPrefix)
	return len(wait.Approvers) == 0 || slices.ContainsFunc(wait.Approvers, func(approver string) bool {
		return approver == e.User || slices.Contains(e.Groups, approver) || (onForge && strings.EqualFold(approver, e.User))
	})
}

func raises(to *v1.Limit, from v1.Limit) bool {
	return to != nil && (to.USD != nil || to.Tokens != nil) &&
		(to.USD == nil || *to.USD > *from.USD) && (to.Tokens == nil || *to.Tokens > *from.Tokens)
}

func (e Decided) applyToBudget(t *transition) {
	t.state.LowWait = 0
	switch e.Action {
	case v1.ActionApprove:
		t.budget.acceptLow(t.state.LowUnit)
	case v1.ActionRaiseBudget:
		t.status.Spend.Limit = e.Budget.Over(t.status.Spend.Limit)
	default:
		stop(t.state.Root, rejection("further spending", e.User, e.Message))
	}
}

func rejection(what, user, comment string) v1.Cause {
	message := what + " was rejected by " + user
	if comment != "" {
		message += ": " + clip(comment, summaryLength)
	}
	return v1.Cause{Reason: v1.ReasonRejected, Message: message}
}
