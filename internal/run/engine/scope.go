package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
)

// scope is where a node's outcomes go. Each branch of a fan has its own, so what a live leaf can
// see never changes, and its prompt is the same whenever it is rendered.
func (n *node) scope() *v1.Scope {
	for n.Scope == nil {
		n = n.parent
	}
	return n.Scope
}

func (n *node) outcome(step string) (v1.Outcome, bool) {
	needed := func(member *node) bool { return member.step.DependsOn(n.program.Step(step)) }
	return lookUp(n, step, func(s *v1.Scope) map[string]v1.Outcome { return s.Steps }, needed)
}

func (n *node) session(name string) v1.Ref {
	// Members share a session only if one needs the other.
	ref, _ := lookUp(n, name, func(s *v1.Scope) map[string]v1.Ref { return s.Sessions }, func(*node) bool { return true })
	return ref
}

// lookUp searches the scopes around n. needed says whether a member of a graph has waited for the
// sibling that bound the name.
func lookUp[V any](n *node, name string, in func(*v1.Scope) map[string]V, needed func(member *node) bool) (V, bool) {
	for at := range n.outward() {
		if at.Scope != nil {
			if value, found := in(at.Scope)[name]; found {
				return value, true
			}
		}
		if learned := at.learnedBefore(); learned != nil {
			if value, found := in(learned)[name]; found && needed(at) {
				return value, true
			}
		}
		if at.isUsedRoot() {
			break
		}
	}
	var none V
	return none, false
}

// bind makes a result the latest of its step.
func (n *node) bind(ended result) {
	if ended.latest.Ran {
		n.scope().Prev = ended.latest.Output
	}
	n.update(func(outcome *v1.Outcome) {
		outcome.Phase = ended.phase
		if ended.phase != v1.PhaseSkipped {
			outcome.Output = ended.latest.Output
		}
	})
}

func (n *node) update(change func(*v1.Outcome)) {
	if n.step.Observed {
		outcome, _ := n.outcome(n.step.Name)
		change(&outcome)
		put(&n.scope().Steps, n.step.Name, outcome)
	}
}

func mergeScope(into, from *v1.Scope) {
	for name, outcome := range from.Steps {
		put(&into.Steps, name, outcome)
	}
	for name, ref := range from.Sessions {
		put(&into.Sessions, name, ref)
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
