package engine

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// advanceLeaf makes a leaf ready for a worker. All else that happens to it comes as an event.
func (t *transition) advanceLeaf(n *node) *result {
	leaf := n.Leaf
	if leaf.Nth == 0 {
		if ended := chooseModel(t.view(n)); ended != nil {
			return ended
		}
		earlier := findInherited(t.view(n), t.state.Reusable)
		if earlier == nil {
			t.inheritCheckpoint(n)
			if ended, admitted := t.admit(n); !admitted {
				return ended
			}
		}
		if ended := t.countVisit(); ended != nil {
			return ended
		}
		summary := t.summaries.of(n.step)
		summary.Runs++
		leaf.Nth = summary.Runs
		if earlier != nil {
			return t.reuse(n, earlier)
		}
		if n.step.Role.Budget != nil {
			n.Account = &v1.Account{ID: nextSerial(t.state)}
		}
	}
	if t.queue.has(n.Frame) {
		return nil
	}
	if hasCome(t.now, leaf.NotBefore) {
		leaf.NotBefore = nil
	}
	if !t.tree.isReady(n) {
		return nil
	}
	if t.state.Attempts >= program.MaxAttempts {
		return fatalf(v1.ReasonLimitExceeded, "the run reached the limit of %d attempts", program.MaxAttempts)
	}
	return t.tree.refusePush(n)
}

// admit applies the part of the run's budget that is tested between steps. A leaf that is not
// admitted has either ended or must wait.
func (t *transition) admit(n *node) (ended *result, admitted bool) {
	written := t.budget.written
	if n.step.Kind != program.KindPrompt {
		return nil, true
	}
	if written.WhenLow == nil {
		if limit := written.Characters; limit != nil && t.status.Spend.Characters >= *limit {
			return fatalf(v1.ReasonBudgetExceeded, "the run's budget of %d characters was used up before %s", *limit, n.title()), false
		}
		return nil, true
	}
	low := t.budget.lowGauges()
	if len(low) == 0 {
		return nil, true
	}
	switch written.WhenLow.Action {
	case v1.LowSkip:
		return &result{phase: v1.PhaseSkipped, cause: v1.Cause{Reason: v1.ReasonBudgetLow, Message: "the budget is low"}}, false
	case v1.LowDowngrade:
		n.Leaf.Downgraded = true
	case v1.LowAsk:
		if i := slices.IndexFunc(low, func(g gauge) bool { return !*g.accepted }); i >= 0 && !n.skipsBudgetQuestion() {
			t.waits.askAboutBudget(n, low[i])
			return nil, false
		}
	}
	return nil, true
}
