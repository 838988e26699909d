package runner

import (
	"context"
	"maps"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/spend/ledger"
	"baton.dev/baton/internal/workflow/program"
)

// accounts holds the ledger's account for the run's budget, and those for the budgets of its live steps.
type accounts struct {
	program *program.Program
	quotas  Quotas
	// flush has the status written with a new grant.
	flush func(context.Context) error
	// hasCalled reports whether the attempt with a key has made a call.
	hasCalled func(key string) bool

	run *ledger.Account
	// steps are by the id of their budget.
	steps map[int32]*ledger.Account
}

func newAccounts(p *program.Program, quotas Quotas, flush func(context.Context) error, hasCalled func(key string) bool) *accounts {
	return &accounts{program: p, quotas: quotas, flush: flush, hasCalled: hasCalled, steps: map[int32]*ledger.Account{}}
}

func (a *accounts) open(spend v1.Spend) {
	a.run = ledger.NewAccount(ledger.AccountConfig{
		Name: "the run's budget", Kind: ledger.KindRun, Flush: a.flush,
		Limit: spend.Limit, DefaultUSD: a.hasDefaultUSD(), Spent: spend.Amount,
	})
}

func (a *accounts) hasDefaultUSD() bool { return a.program.Budget.USD == nil }

// grant puts into a status what may be spent before the next write, and lets that be spent once
// store has succeeded. With ahead, the grant covers calls that have not been asked for yet.
func (a *accounts) grant(status *v1.WorkflowRunStatus, ahead bool, store func() error) error {
	callers, firstCalls := 0, 0
	for _, live := range engine.Running(status) {
		if !isPrompt(a.program.Step(live.Step)) {
			continue
		}
		callers++
		if !a.hasCalled(live.Key) {
			firstCalls++
		}
	}
	a.run.Expect(firstCalls)
	grant := a.run.Propose(ahead && callers > 0)
	status.Spend.Granted = grant
	if grant.Minus(status.Spend.Amount) == (v1.Amount{}) {
		status.Spend.Granted = v1.Amount{}
	}
	if err := store(); err != nil {
		return err
	}
	a.run.Confirm(grant)
	a.run.SetLimit(status.Spend.Limit, a.hasDefaultUSD())
	return nil
}

// newSpender charges a task to the run's budget, to those of its steps and its role, and to the quotas.
func (a *accounts) newSpender(task engine.Task) *ledger.Spender {
	charged := []*ledger.Account{a.run}
	for _, budget := range task.Budgets {
		if a.steps[budget.ID] == nil {
			a.steps[budget.ID] = ledger.NewAccount(ledger.AccountConfig{
				Name: budget.Name, Kind: ledger.KindStep, Limit: budget.Limit, Spent: budget.Spent,
			})
		}
		charged = append(charged, a.steps[budget.ID])
	}
	return ledger.NewSpender(a.quotas.Accounts, charged...)
}

// prune forgets the budgets that no attempt runs under. The status holds what they have spent.
func (a *accounts) prune(running []engine.Task) {
	used := map[int32]bool{}
	for _, task := range running {
		for _, budget := range task.Budgets {
			used[budget.ID] = true
		}
	}
	maps.DeleteFunc(a.steps, func(id int32, _ *ledger.Account) bool { return !used[id] })
}
