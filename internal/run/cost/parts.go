// Package cost works out what a run has spent on each step and model, and adds that to the report of its day.
package cost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Unattributed is the step and the model of spend that no readable record accounts for.
const Unattributed = "(unattributed)"

// concurrentReads hides the latency of an API server.
const concurrentReads = 16

// Source is what a part of a run's spend went on.
type Source struct {
	Step     string `json:"step"`
	Model    string `json:"model"`
	Scripted bool   `json:"scripted,omitempty"`
}

// Parts is a run's own spend. What it has inherited is counted under the run that spent it.
type Parts map[Source]v1.Usage

func (p Parts) add(source Source, usage v1.Usage) {
	if usage.Amount != (v1.Amount{}) {
		p[source] = p[source].Plus(usage)
	}
}

// HasSpent reports whether a run has any spend of its own.
func HasSpent(status *v1.WorkflowRunStatus) bool {
	return status.Spend.Minus(status.Spend.Inherited) != v1.Amount{}
}

// Split reads a run's attempts. What they do not account for, such as calls in flight, is
// Unattributed, so the sum is always that of the status, even after an error.
func Split(ctx context.Context, store records.Store, status *v1.WorkflowRunStatus) (Parts, error) {
	return split(ctx, store, status, true)
}

// Sum is Split for a caller that needs no steps or models. It reads attempts only if it has to.
func Sum(ctx context.Context, store records.Store, status *v1.WorkflowRunStatus) (Parts, error) {
	return split(ctx, store, status, isSuccessor(status))
}

func isSuccessor(status *v1.WorkflowRunStatus) bool { return status.Spend.Inherited != v1.Amount{} }

func split(ctx context.Context, store records.Store, status *v1.WorkflowRunStatus, readAttempts bool) (parts Parts, err error) {
	parts = Parts{}
	if !HasSpent(status) {
		return parts, nil
	}
	if status.State.Program == "" {
		return Unsplit(status), nil
	}
	p, err := migrate.LoadProgram(ctx, store, status)
	if err == nil && readAttempts {
		err = parts.addAttempts(ctx, store, status, p)
	}
	// A deleted run's program may be gone already, and then only the status knows of a script.
	scripted := errors.Is(err, records.ErrNotFound) && status.Spend.Scripted
	if p != nil {
		scripted = allScripted(p)
	}
	parts.addRest(status, scripted)
	return parts, err
}

// Unsplit is the spend of a run whose records cannot be read.
func Unsplit(status *v1.WorkflowRunStatus) Parts {
	parts := Parts{}
	parts.addRest(status, false)
	return parts
}

func (p Parts) addRest(status *v1.WorkflowRunStatus, scripted bool) {
	rest := status.Spend.Usage
	for _, usage := range p {
		rest = rest.Since(usage)
	}
	if isSuccessor(status) {
		rest = v1.Usage{Amount: rest.Minus(status.Spend.Inherited), Unpriced: rest.Unpriced}
	}
	p.add(Source{Step: Unattributed, Model: Unattributed, Scripted: scripted}, rest)
}

// addAttempts goes on past a record that is lost, and stops at any other error.
func (p Parts) addAttempts(ctx context.Context, store records.Store, status *v1.WorkflowRunStatus, compiled *program.Program) error {
	running := sets.New[int32]()
	for _, attempt := range engine.Running(status) {
		running.Insert(attempt.ID)
	}
	var mu sync.Mutex
	var lost error
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentReads)
	for id := status.State.Inherited + 1; id <= status.State.Attempts && groupCtx.Err() == nil; id++ {
		if running.Has(id) {
			continue
		}
		group.Go(func() error {
			record, err := records.LoadAttempt(groupCtx, store, status, id)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case records.IsLost(err):
				lost = err
			case err != nil:
				return err
			default:
				p.addAttempt(record.Attempt, compiled)
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err(), lost)
}

func (p Parts) addAttempt(attempt *records.Attempt, compiled *program.Program) {
	if program.IsInternal(attempt.Step) {
		return
	}
	step, usage := compiled.Step(attempt.Step), attempt.Usage
	called, _ := step.Calls(attempt.Model)
	if fallback := attempt.Fallback; fallback != nil {
		p.add(Source{attempt.Step, fallback.Model, called.Fallback.Scripted}, fallback.Usage)
		usage = usage.Since(fallback.Usage)
	}
	p.add(Source{attempt.Step, attempt.Model, called.Model.Scripted}, usage)
}

func allScripted(p *program.Program) bool {
	return !slices.ContainsFunc(p.Steps, func(step *program.Step) bool {
		return step.Kind == program.KindPrompt && !step.Model.Scripted
	})
}
