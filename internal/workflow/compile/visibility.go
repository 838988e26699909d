package compile

import (
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
)

// moment is the part of a visit in which an expression or a template is read.
type moment int

const (
	beforeWork moment = iota // when, require, approval, items
	duringWork               // a leaf's templates
	afterPass                // until
	afterWork                // output, failWhen, next
)

// reader is who reads a name, and when.
type reader struct {
	step   *node
	moment moment
}

// within reports whether the reader is inside the copies and passes of a step.
func (r reader) within(step *node) bool {
	if step == r.step {
		return r.moment == duringWork || r.moment == afterPass
	}
	return step.memberHolding(r.step) != nil && !step.endsWith(r.step)
}

func (r reader) inForEach() bool {
	return r.withinAny(func(s *node) bool { return s.spec.ForEach != nil })
}

func (r reader) inLoop() bool {
	return r.withinAny(func(s *node) bool { return s.spec.Loop != nil })
}

func (r reader) withinAny(matches func(*node) bool) bool {
	for step := range r.step.outward {
		if matches(step) && r.within(step) {
			return true
		}
	}
	return false
}

// hiddenBy returns a forEach group whose copies hold the target but not the reader, or nil.
func (r reader) hiddenBy(target *node) *node {
	for group := range target.parent.outward {
		if group.spec.ForEach != nil && !r.within(group) && !group.endsWith(target) {
			return group
		}
	}
	return nil
}

// visibility is the expr.Visibility of one reader.
type visibility struct {
	reader
	compiler *compiler
}

// namesAt compiles the expressions and templates that a step reads at one moment.
func (c *compiler) namesAt(step *node, when moment) expr.Compiler {
	return expr.Compiler{Env: c.names, Visibility: visibility{reader{step, when}, c}}
}

// ReadsStep checks that the reader can see how a step ended, and has the engine keep that.
func (v visibility) ReadsStep(at diag.Site, name, field string) {
	c, r := v.compiler, v.reader
	target := c.byName[name]
	target.Observed = true
	switch group := r.hiddenBy(target); {
	case group != nil:
		at.Errorf("reads step '%s', which is only visible inside the copies of '%s'", name, group.Name).
			Hint("read {{" + group.Name + "}} or steps." + group.Name + ".outputs instead")
	case c.flow.precedes(target, r) || field == "decision" && r.within(target):
		v.readsField(at, target, field)
	case r.step.parent != nil && sideBySide(target, r.step):
		at.Errorf("reads step '%s', which runs at the same time", name).Hint(needsHint(target, r.step))
	default:
		at.Errorf("reads step '%s', which no path runs earlier", name).
			Hint("move that step before this one, or put both in a loop")
	}
}

// ReadsVariable checks a variable that only a forEach, a loop or a finally defines, and notes a use of the input, the event or the journal.
func (v visibility) ReadsVariable(at diag.Site, name string) {
	switch {
	case name == expr.VarInput:
		v.compiler.program.ReadsInput = true
	case name == expr.VarEvent:
		v.compiler.expansion.usesEvent = true
	case name == expr.VarEventPayload:
		v.compiler.expansion.readsPayload = true
	case name == expr.VarJournal:
		v.compiler.program.ReadsJournal = true
		v.warnIfNothingPrecedes(at, name)
	case name == expr.VarPrev:
		v.warnIfNothingPrecedes(at, name)
	case (name == expr.VarItem || name == expr.VarIndex) && !v.inForEach():
		at.Errorf("reads %s outside a forEach", name).
			Hint("item and index exist inside a copy, and not in the step's own when, approval, items, output, failWhen or next")
	case (name == expr.VarRunPhase || name == expr.VarRunMessage) && !v.step.InFinally():
		at.Errorf("reads %s outside a finally step", name).Hint("other steps can test steps.NAME.failed of one with continueOnError")
	case name == expr.VarIteration && !v.inLoop():
		at.Errorf("reads %s outside a loop", name).
			Hint("iteration exists inside a pass and in until; steps.NAME.visits counts the visits that jumps make")
	}
}
