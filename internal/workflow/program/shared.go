package program

import (
	"slices"

	"baton.dev/baton/internal/workflow/expr"
)

// watchedScope notes when a prompt first reads a value that differs between the copies of its step,
// or else between its passes. The text before that is worth a place of its own in a provider's cache.
type watchedScope struct {
	expr.Scope
	program *Program
	step    *Step
	// repeated is the step or the group that repeats.
	repeated *Step
	// loops is set if the step is in a loop within that, and follows if another step there can come before it.
	loops, follows bool

	differs bool
}

func (p *Program) watch(step *Step, scope expr.Scope) *watchedScope {
	around := slices.Collect(step.Outward)
	last := slices.IndexFunc(around, func(s *Step) bool { return s.ForEach != nil })
	if last < 0 && step.Session == "" { // The passes of a session share all that came before.
		last = slices.IndexFunc(around, func(s *Step) bool { return s.Loop != nil })
	}
	w := &watchedScope{Scope: scope, program: p, step: step, differs: last < 0}
	for i, at := range around[:last+1] {
		w.repeated, w.loops = at, w.loops || at.Loop != nil
		w.follows = w.follows || i > 0 && (at.Parallel == nil && at.Children[0] != around[i-1] || around[i-1].Needs != nil)
	}
	return w
}

// Run has the inputs of a used workflow, which differ where its caller repeats.
func (w *watchedScope) Run() expr.Run {
	if caller := w.step.Caller(); caller != nil && !w.differs {
		w.differs = slices.Contains(slices.Collect(caller.Outward), w.repeated)
	}
	return w.Scope.Run()
}

func (w *watchedScope) Item() (any, error) {
	w.differs = true
	return w.Scope.Item()
}

func (w *watchedScope) Index() int {
	w.differs = true
	return w.Scope.Index()
}

func (w *watchedScope) Journal() string {
	w.differs = true
	return w.Scope.Journal()
}

func (w *watchedScope) Iteration() int {
	w.differs = w.differs || w.loops
	return w.Scope.Iteration()
}

func (w *watchedScope) Prev() (string, error) {
	w.differs = w.differs || w.loops || w.follows
	return w.Scope.Prev()
}

func (w *watchedScope) Step(name string) expr.StepState {
	for at := range w.program.Step(w.step.Qualify(name)).Outward {
		w.differs = w.differs || at == w.repeated
	}
	return w.Scope.Step(name)
}
