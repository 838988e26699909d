package engine

import (
	"slices"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

// previewPush is the push that follows the approval under review, as far as that can be told now.
func previewPush(v view) (push *protocol.Push, branchIsTemplate bool) {
	gate := view{v.at.parent, v.read}
	step := v.at.program.Step(gate.at.step.Approval.Push)
	if step == nil {
		return nil, false
	}
	text := func(t template.Template) (_ protocol.Text, isTemplate bool) {
		if scope := scopeAhead(gate, step, t.Variables()); scope != nil {
			if rendered, err := t.Render(scope); err == nil && !scope.tooEarly {
				return rendered, false
			}
		}
		return protocol.Text{{Literal: t.String()}}, true
	}
	push = v.at.program.NewPush()
	push.Branch, branchIsTemplate = text(step.Push.Branch)
	push.Message, _ = text(step.Push.Message)
	if request := step.Push.PullRequest; request != nil {
		push.PullRequest = &protocol.PullRequest{Forge: request.Forge}
	}
	return push, branchIsTemplate
}

// scopeAhead is the scope in which a later step will read some variables. It is nil if they cannot be known yet.
func scopeAhead(gate view, step *program.Step, variables []string) *earlyScope {
	own := step == gate.at.step && step.Loop == nil
	if !own && (slices.Contains(variables, expr.VarRunPhase) || slices.Contains(variables, expr.VarRunMessage)) {
		return nil
	}
	caller := step.Caller()
	for at := range gate.at.outward() {
		if at.Visit != nil && at.step.Caller() == caller {
			return &earlyScope{view: view{at, gate.read}, own: own}
		}
	}
	// The step's workflow has not begun, so only what its caller gives it can be known.
	use := caller.Use.Giving(variables)
	around := scopeAhead(gate, caller, use.Variables())
	if around == nil {
		return nil
	}
	given, err := use.Give(around)
	if err != nil || around.tooEarly {
		return nil
	}
	return &earlyScope{view: gate, given: given}
}

// earlyScope renders a later step's template, and notes whether that read a value which may yet change.
type earlyScope struct {
	// view is that of the approval, or of the step by which the later step's workflow has reached it.
	view
	// given is set if the later step is in a workflow that has not begun.
	given *program.Given
	// own is set when no step, and no pass of the later step itself, comes between.
	own      bool
	tooEarly bool
}

func (s *earlyScope) Run() expr.Run {
	if s.given != nil {
		return s.given.Run(s.at.program.Run)
	}
	return s.view.Run()
}

func (s *earlyScope) Prev() (string, error) {
	s.tooEarly = s.tooEarly || !s.own
	return s.view.Prev()
}

func (s *earlyScope) Journal() string {
	s.tooEarly = s.tooEarly || !s.own
	return s.view.Journal()
}

func (s *earlyScope) Step(name string) expr.StepState {
	if s.given != nil {
		s.tooEarly = true
		return stepState{read: s.read}
	}
	name = s.at.step.Qualify(name)
	outcome, ended := s.at.outcome(name)
	s.tooEarly = s.tooEarly || !s.own && (!ended || s.endsAgain(name))
	if name == s.at.step.Name {
		return undecided{stepState{outcome, s.read}, s}
	}
	return stepState{outcome, s.read}
}

// undecided is the step whose approval is under review.
type undecided struct {
	expr.StepState
	scope *earlyScope
}

func (u undecided) Decision() (expr.Decision, error) {
	u.scope.tooEarly = true
	return expr.Decision{}, nil
}

// endsAgain is true of a step whose outcome can only be that of an earlier pass or visit.
func (s *earlyScope) endsAgain(name string) bool {
	gate, p := s.at.step, s.at.program
	for member := range gate.Outward {
		if group := member.Parent; group != nil && group.IsGraph() && !holds(member, p.Step(name)) && holds(group, p.Step(name)) {
			return !member.DependsOn(p.Step(name))
		}
	}
	return isWithin(gate, name) || slices.Index(p.Steps, p.Step(name)) > slices.Index(p.Steps, gate)
}

func holds(group, step *program.Step) bool {
	return slices.Contains(slices.Collect(step.Outward), group)
}

func (s *earlyScope) Iteration() int {
	s.tooEarly = s.tooEarly || !s.own
	return s.view.Iteration()
}

func (s *earlyScope) Index() int {
	if !s.hasItem() {
		return 0
	}
	return s.view.Index()
}

func (s *earlyScope) Item() (any, error) {
	if !s.hasItem() {
		return "", nil
	}
	return s.view.Item()
}

// hasItem reports whether the later step is in the same forEach copy as its approval.
func (s *earlyScope) hasItem() bool {
	same := s.own && s.at.step.ForEach == nil
	s.tooEarly = s.tooEarly || !same
	return same
}
