package program

import "slices"

// Members lists the steps of a group, and then its finally steps.
func (s *Step) Members() []*Step { return slices.Concat(s.Children, s.Finally) }

// Enclosing is Outward without the groups that the step follows as part of their finally.
func (s *Step) Enclosing(yield func(*Step) bool) {
	follows := false
	for at := range s.Outward {
		if !follows && !yield(at) {
			return
		}
		follows = at.IsFinally
	}
}

// InFinally reports whether the step is a finally step, or inside one.
func (s *Step) InFinally() bool {
	for at := range s.Outward {
		if at.IsFinally {
			return true
		}
	}
	return false
}

// HasFinally reports whether the workflow or any group has finally steps.
func (p *Program) HasFinally() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.IsFinally })
}
