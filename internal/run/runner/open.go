package runner

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
)

// open makes the runner's first write, which starts the run or takes it over.
func (r *Runner) open(ctx context.Context) error {
	d := r.committer.newDraft(ctx)
	err := guard(r.config.Log, func() error {
		if d.status.State.Version > 0 {
			return d.takeOver()
		}
		if err := d.start(r.config.DefaultBudget, r.config.Inheritance); err != nil {
			return err
		}
		return d.hold(r.inbox.holds(), r.config.Quotas.Status())
	})
	if err != nil {
		return err
	}
	r.accounts.open(d.status.Spend)
	if err := r.commit(ctx, d, false); err != nil {
		return err
	}
	r.adopt(nil)
	close(r.opened)
	r.traceStored(d)
	return nil
}

func (r *Runner) isOpen() bool { return isClosed(r.opened) }

func (d *draft) start(defaultBudget v1.Amount, inheritance *engine.Inheritance) error {
	encoded, err := d.program.Encode()
	if err != nil {
		return err
	}
	ref, err := d.Add(&records.Record{Program: encoded})
	if err != nil {
		return err
	}
	return d.apply(engine.Started{Program: ref, DefaultBudget: defaultBudget, Inheritance: inheritance})
}

// takeOver applies the results that the last runner stored and did not apply, and counts as spent
// the rest of what that runner was allowed to spend.
func (d *draft) takeOver() error {
	migrate.State(&d.status.State)
	serial := d.status.State.Serial
	for _, live := range engine.Running(d.status) {
		record, err := d.Read(records.AttemptRef(live.ID))
		if errors.Is(err, records.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		if err := d.finish(record.Attempt); err != nil {
			return err
		}
	}
	return d.apply(engine.Recovered{Serial: serial})
}
