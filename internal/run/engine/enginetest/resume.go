package enginetest

import (
	"context"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/workflow/program"
)

// Resume starts a run that goes on from this one, which has ended. The step named by redo, if any, runs again.
func (r *Run) Resume(p *program.Program, redo string, answer func(Call) Reply) (*Run, error) {
	next, inheritance, err := r.Successor(p, redo, answer)
	if err != nil {
		return nil, err
	}
	return next, next.Go(engine.Started{DefaultBudget: defaultBudget, Inheritance: inheritance})
}

// Successor makes the run that Resume starts, and returns what it is to be started with.
func (r *Run) Successor(p *program.Program, redo string, answer func(Call) Reply) (*Run, *engine.Inheritance, error) {
	ctx, status, next := context.Background(), r.Status, New(p, answer)
	next.Now = r.Now
	encoded, err := r.Engine.Program.Encode()
	if err != nil {
		return nil, nil, err
	}
	status.State.Program, err = r.records.Add(&records.Record{Program: encoded})
	if err != nil {
		return nil, nil, err
	}
	predecessor, err := resume.Load(ctx, &store{records: r.records}, &status)
	if err != nil {
		return nil, nil, err
	}
	plan, err := predecessor.Plan(ctx, p, redo)
	if err != nil {
		return nil, nil, err
	}
	inheritance, err := plan.HandOver(ctx, "successor", &store{records: next.records})
	return next, inheritance, err
}

// store is a run's memory as a records.Store.
type store struct {
	mu      sync.Mutex
	records memory
	// stored has the records that were put, as they came.
	stored sync.Map
}

func (s *store) Get(_ context.Context, ref v1.Ref) ([]byte, error) {
	if data, found := s.stored.Load(ref); found {
		return data.([]byte), nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	record, err := s.records.Read(ref)
	if err != nil {
		return nil, err
	}
	encoded, err := records.Encode(record)
	return encoded.Data, err
}

func (s *store) Put(ctx context.Context, ref v1.Ref, data []byte) error {
	if _, err := s.Get(ctx, ref); err == nil {
		return records.ErrExists
	}
	s.stored.Store(ref, data)
	record, _, err := records.Load(ctx, s, ref)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records[ref] = record
	return nil
}
