package engine

import (
	"fmt"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
)

// budget is the run's limits, and its spend against them.
type budget struct {
	// written has only the limits that the workflow or the run has set.
	written v1.Budget
	status  *v1.WorkflowRunStatus
}

// spend counts an amount against the budgets around a leaf.
func (n *node) spend(amount v1.Amount) {
	for at := range n.outward() {
		if at.Account != nil {
			at.Account.Spent = at.Account.Spent.Plus(amount)
		}
	}
}

// forfeit counts as spent all that was granted, and returns what that adds.
func forfeit(spend *v1.Spend) v1.Amount {
	lost := spend.Granted.Minus(spend.Amount)
	spend.Amount, spend.Unconfirmed = spend.Amount.Plus(lost), spend.Unconfirmed.Plus(lost)
	return lost
}

// forfeitGrant charges every live budget too, since it is not known which step spent the grant.
func (b budget) forfeitGrant(live tree, serial int32) {
	lost := forfeit(&b.status.Spend)
	for n := range live.nodes() {
		if n.Account != nil && n.Account.ID <= serial {
			n.Account.Spent = n.Account.Spent.Plus(lost)
		}
	}
}

// gauge is one limit of the run's budget, as far as it has been raised.
type gauge struct {
	unit        string
	used, limit int64
	// accepted is set once a person has said to go on, however little is left.
	accepted *bool
}

const unitDollars = "dollars"

func (g gauge) String() string {
	if g.unit == unitDollars {
		return fmt.Sprintf("%s of %s", v1.USD(g.used), v1.USD(g.limit))
	}
	return fmt.Sprintf("%d of %d %s", g.used, g.limit, g.unit)
}

// lowGauges looks only at the limits that the workflow has written.
func (b budget) lowGauges() (low []gauge) {
	budget, spend, state := b.written, b.status.Spend, &b.status.State
	if budget.USD != nil {
		low = append(low, gauge{unitDollars, int64(spend.USD), int64(*spend.Limit.USD), &state.LowAccepted})
	}
	if budget.Tokens != nil {
		low = append(low, gauge{"tokens", spend.Tokens, *spend.Limit.Tokens, &state.LowTokensAccepted})
	}
	if budget.Characters != nil {
		low = append(low, gauge{"characters", spend.Characters, *budget.Characters, &state.LowCharactersAccepted})
	}
	share := float64(budget.WhenLow.At)
	return slices.DeleteFunc(low, func(g gauge) bool { return float64(g.used)*100 < float64(g.limit)*share })
}

// acceptLow notes that a person has said to go on, however little is left of one limit.
func (b budget) acceptLow(unit string) {
	for _, low := range b.lowGauges() {
		*low.accepted = *low.accepted || low.unit == unit
	}
}

// skipsBudgetQuestion is true in a run that is going to fail whatever it spends, in a finally step, and
// in the middle of a group that counts as one step.
func (n *node) skipsBudgetQuestion() bool {
	if n.step.InFinally() {
		return true
	}
	for at := range n.outward() {
		if list := at.List; list != nil && (list.Failure != nil || (list.Ran && at.step.Reported().ReportAs != "")) {
			return true
		}
	}
	return false
}
