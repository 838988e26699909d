package resume

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Plan is what a successor takes over. Making one changes nothing.
type Plan struct {
	predecessor *Predecessor
	successor   *program.Program
	attempts    []*records.Attempt
	reusable    *records.Reusable
	inheritance engine.Inheritance
}

// Undone lists the attempts whose changes to files are taken out before the successor begins.
func (p *Plan) Undone() []int32 { return p.reusable.Undone }

// Plan works out what a successor with the given program uses again. The step named by redo, if
// any, is to run again, and so are the leaves of the attempts whose changes are takenOut already.
func (p *Predecessor) Plan(ctx context.Context, successor *program.Program, redo string, takenOut ...int32) (*Plan, error) {
	if redo != "" && (p.Program.Step(redo) == nil || program.IsInternal(redo)) {
		return nil, fmt.Errorf("%w: it has no step %q", ErrCannotResume, redo)
	}
	plan := &Plan{predecessor: p, successor: successor, reusable: &records.Reusable{}, inheritance: engine.InheritanceOf(p.Program, p.status)}
	var err error
	if plan.attempts, err = p.attempts(ctx); err == nil {
		err = plan.findReusable(p.records.with(ctx), redo, takenOut)
	}
	if err == nil && successor.ReadsJournal {
		plan.reusable.Tallies = engine.Tallies(plan.attempts)
	}
	if err == nil {
		err = plan.findUndone(p.records.with(ctx))
	}
	return plan, asCannotResume(err)
}

// attempts returns the attempts in order, without their texts.
func (p *Predecessor) attempts(ctx context.Context) ([]*records.Attempt, error) {
	attempts := make([]*records.Attempt, p.status.State.Attempts)
	return attempts, p.records.eachAttempt(ctx, func(_ context.Context, record *records.Record) error {
		whole := record.Attempt
		p.records.noteParts(&whole.Result)
		short := &records.Attempt{ID: whole.ID, Step: whole.Step, Path: whole.Path, Fingerprint: whole.Fingerprint}
		short.Try, short.History, short.Failure = whole.Try, whole.History, whole.Failure
		short.Checkpoint, short.Usage = whole.Checkpoint, whole.Usage
		if change := whole.Change; change != nil {
			short.Change = &protocol.Change{Changed: change.Changed, Missing: change.Missing}
		}
		attempts[whole.ID-1] = short
		return nil
	})
}

func (p *Plan) findReusable(read records.Reader, redo string, takenOut []int32) error {
	old, status, attempts := p.predecessor.Program, p.predecessor.status, p.attempts
	excluded, err := engine.Excluded(&status.State, read)
	if err != nil {
		return err
	}
	excluded = excluded.Union(migrate.Excluded(old, status, attempts)).Union(engine.ExcludedByAbort(old, &status.State, attempts))
	excluded = excluded.Union(excludedByLoss(old, attempts))
	p.reusable.Stops, err = engine.Stops(&status.State, read)
	if err != nil {
		return err
	}
	p.reusable.Attempts, p.reusable.Answers = engine.Reusable(old, attempts, excluded, redo), map[v1.Ref]v1.Ref{}
	p.reusable.Unfinished, err = engine.Unfinished(old, &status.State, read, attempts, redo)
	if err != nil {
		return err
	}
	p.reusable.Rejections, err = engine.Rejections(old, status, read, redo)
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		if slices.Contains(takenOut, attempt.ID) {
			p.forget(attempt)
		}
	}
	for ref := status.State.Answered; ref != ""; {
		record, err := read(ref)
		if err != nil {
			return err
		}
		p.reusable.Answers[record.Text.From], ref = ref, record.Text.EarlierAnswer
	}
	return nil
}

// forget has the successor make an attempt's leaf from its beginning.
func (p *Plan) forget(attempt *records.Attempt) {
	delete(p.reusable.Attempts, attempt.Fingerprint)
	delete(p.reusable.Unfinished, attempt.Fingerprint)
}

// findUndone lists the attempts of every leaf that the successor will neither find done nor go on with.
func (p *Plan) findUndone(read records.Reader) error {
	attempts, successor, changed := p.attempts, p.successor, p.mayHaveChanged
	if !successor.SharesFiles() || !slices.ContainsFunc(attempts, changed) {
		return nil
	}
	reused, err := p.replay(read)
	if err != nil {
		return err
	}
	// A leaf's earlier attempts have its fingerprint, and its result was built on what they left.
	kept, hasClone := sets.New[string](), false
	for id := range reused {
		kept.Insert(attempts[id-1].Fingerprint)
		hasClone = hasClone || attempts[id-1].Step == program.CloneStep
	}
	for _, attempt := range attempts {
		if program.IsInternal(attempt.Step) || kept.Has(attempt.Fingerprint) {
			continue
		}
		p.reusable.Undone = append(p.reusable.Undone, attempt.ID)
		// Should the run take another way than the replay did, a result without its files must not be used.
		if changed(attempt) {
			p.forget(attempt)
		}
	}
	// A new clone replaces all files anyway.
	p.inheritance.Files.Restore = hasClone || !successor.Has(program.KindClone)
	return nil
}

func (p *Plan) mayHaveChanged(attempt *records.Attempt) bool {
	return engine.MayHaveChanged(p.predecessor.Program.Step(attempt.Step), attempt)
}

func (p *Plan) replay(read records.Reader) (sets.Set[int32], error) {
	store := records.NewScratch(read)
	from := p.inheritance
	from.Reusable, _ = store.Add(&records.Record{Reusable: p.reusable}) // It cannot fail.
	return engine.Engine{Program: p.successor, Records: store}.Replay(from)
}

// HandOver marks the predecessor as resumed, and copies its results into the successor's store.
// After a crash it can be repeated.
func (p *Plan) HandOver(ctx context.Context, successor string, store records.Store) (*engine.Inheritance, error) {
	if err := p.predecessor.markResumed(ctx, successor); err != nil {
		return nil, err
	}
	if err := p.copyRecords(ctx, store); err != nil {
		return nil, asCannotResume(err)
	}
	index, err := records.Encode(&records.Record{Reusable: p.reusable})
	if err != nil {
		return nil, err
	}
	inheritance := p.inheritance
	inheritance.Reusable = index.Ref
	return &inheritance, records.PutOnce(ctx, store, index.Ref, index.Data)
}

func (p *Plan) copyRecords(ctx context.Context, to records.Store) error {
	from, writer := p.predecessor, records.NewWriter(to)
	values := slices.AppendSeq(slices.Collect(maps.Values(p.reusable.Answers)), maps.Values(p.reusable.Rejections))
	for _, session := range p.inheritance.Continued {
		values = append(values, session.Record)
	}
	// A value is named by its bytes, so it is not encoded anew.
	for _, ref := range values {
		plain, err := records.LoadBytes(ctx, from.store, ref)
		if err == nil {
			err = writer.PutOnce(ctx, records.Compress(ref, plain))
		}
		if err != nil {
			return err
		}
	}
	return from.records.eachAttempt(ctx, func(ctx context.Context, record *records.Record) error {
		encoded, err := records.Encode(record.WithoutTranscript())
		if err != nil {
			return err
		}
		return writer.PutOnce(ctx, encoded)
	})
}
