package compile

import (
	v1 "baton.dev/baton/api/v1alpha1"
)

// flow knows which steps can run before which. It takes any condition to go either way.
type flow struct {
	// skipsPrompts is set when a low budget skips steps, whose jumps are then not taken.
	skipsPrompts bool
	// later caches, by position, the siblings that can be visited after a step.
	later map[*node][]bool
}

func newFlow(budget v1.Budget) flow {
	return flow{skipsPrompts: lowAction(budget) == v1.LowSkip, later: map[*node][]bool{}}
}

// precedes reports whether the target can have ended, or ended a pass, when the reader looks.
func (f flow) precedes(target *node, r reader) bool {
	switch {
	case !f.reachable(target):
		return false
	case r.step.endsWith(target):
		return f.revisited(r.step)
	case target.endsWith(r.step):
		return true
	case target == r.step || r.step.memberHolding(target) != nil:
		return r.moment >= afterPass || r.moment == duringWork && r.step.spec.Loop != nil || f.revisited(r.step)
	case r.within(target):
		return target.spec.Loop != nil || f.revisited(target)
	}
	group := commonGroup(target, r.step)
	from, to := group.memberHolding(target), group.memberHolding(r.step)
	if from.IsFinally || to.IsFinally {
		return f.precedesInFinally(from, to)
	}
	return f.leadsTo(from, to) || f.repeats(group)
}

// commonGroup is the innermost group that holds both steps.
func commonGroup(a, b *node) *node {
	group := a.parent
	for group.memberHolding(b) == nil {
		group = group.parent
	}
	return group
}

// revisited reports whether a step can be visited again where its earlier visit is still seen.
func (f flow) revisited(step *node) bool {
	if step.IsFinally {
		return f.revisited(step.parent)
	}
	return step.parent != nil && (f.leadsTo(step, step) || f.repeats(step.parent))
}

// repeats reports whether a group's members can see an earlier pass or visit. A forEach copy
// starts with none.
func (f flow) repeats(group *node) bool {
	return group.spec.Loop != nil || group.spec.ForEach == nil && f.revisited(group)
}

// reachable reports whether any path runs the step.
func (f flow) reachable(step *node) bool {
	return step.parent == nil || f.reachableInGroup(step) && f.reachable(step.parent)
}

func (f flow) reachableInGroup(step *node) bool {
	group := step.parent
	return step.position == 0 || step.IsFinally || group.spec.Parallel != nil || f.leadsTo(group.members[0], step)
}

// leadsTo reports whether a step can be followed, sooner or later, by a sibling or by itself.
func (f flow) leadsTo(from, to *node) bool {
	group := from.parent
	switch {
	case group.spec.Parallel != nil:
		return to.DependsOn(from.Step)
	case group.MaxTransitions == 0: // No member jumps.
		return from.position < to.position
	case f.later[from] == nil:
		f.later[from] = make([]bool, len(group.members))
		f.mark(from, f.later[from])
	}
	return f.later[from][to.position]
}

// afterRejection lists the siblings that can be visited after a step's onReject, before it asks again.
func (f flow) afterRejection(gate *node) (siblings []*node) {
	members, to := gate.parent.members, int(gate.OnReject.To)
	if to < 0 || to == len(members) || to == gate.position {
		return nil
	}
	later := make([]bool, len(members))
	later[gate.position], later[to] = true, true
	f.mark(members[to], later)
	for i, member := range members {
		if later[i] && member != gate {
			siblings = append(siblings, member)
		}
	}
	return siblings
}

// mark sets all the positions that can come after a step.
func (f flow) mark(step *node, later []bool) {
	visit := func(position int) {
		if position >= 0 && position < len(later) && !later[position] {
			later[position] = true
			f.mark(step.parent.members[position], later)
		}
	}
	if step.OnReject != nil {
		visit(int(step.OnReject.To))
	}
	fallsThrough := true
	for i, jump := range step.Next {
		visit(int(jump.To))
		// A jump to nowhere has been reported, and should not make other steps look unreachable.
		if step.spec.Next[i].When == "" && jump.To >= 0 {
			fallsThrough = false
			break
		}
	}
	if fallsThrough || step.spec.When != "" || f.skipsPrompts {
		visit(step.position + 1)
	}
}

// sideBySide reports whether two steps are in different members of one parallel group, of which
// neither waits for the other.
func sideBySide(a, b *node) bool {
	group := commonGroup(a, b)
	a, b = group.memberHolding(a), group.memberHolding(b)
	return group.spec.Parallel != nil && a != b && !a.IsFinally && !b.IsFinally && !a.DependsOn(b.Step) && !b.DependsOn(a.Step)
}
