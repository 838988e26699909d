package engine

import (
	"slices"

	"k8s.io/utils/ptr"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	// maxRejections is how many rejections the state tells apart. One more is kept under
	// otherRejections, and is never lifted.
	maxRejections           = 32
	otherRejections v1.Path = "another step"
)

// noteDecision keeps a rejection until a person says yes at the same place.
func noteDecision(state *v1.State, at v1.Path, rejected bool) {
	at = at.WithoutPasses()
	state.Rejected = slices.DeleteFunc(state.Rejected, func(path v1.Path) bool { return path == at })
	if len(state.Rejected) >= maxRejections {
		at = otherRejections
	}
	if rejected && !slices.Contains(state.Rejected, at) {
		state.Rejected = append(state.Rejected, at)
	}
}

// refusePush fails a push while a person's rejection holds, or in a run that is going to fail.
// The workspace then has work that must not be published. It is nil for any other step.
func (t tree) refusePush(n *node) *result {
	if n.step.Kind != program.KindPush {
		return nil
	}
	for _, rejected := range t.state.Rejected {
		// A visit is about to ask again, which can lift the rejection of its own approval.
		if n.Visit == nil || rejected != n.Path.WithoutPasses() {
			return failuref(v1.ReasonPushRefused, "%s pushed nothing, since %s was rejected", n.title(), rejected)
		}
	}
	if n.isAfterStop() {
		return failuref(v1.ReasonPushRefused, "%s pushed nothing, since the work before it was stopped", n.title())
	}
	for other := range t.nodes() {
		if cause := other.pendingFailure(); cause != nil {
			return failuref(v1.ReasonPushRefused, "%s pushed nothing after a failure: %s", n.title(), cause.Message)
		}
	}
	return nil
}

// pendingFailure is a failure inside a list, a fan or a visit that goes on, and that nothing will tolerate.
func (n *node) pendingFailure() (cause *v1.Cause) {
	switch {
	case n.List != nil:
		cause = n.List.Failure
	case n.Fan != nil:
		cause = n.Fan.Failure
	case n.isInFinally() && n.Visit.Finally.Phase == v1.PhaseFailed:
		cause = &n.Visit.Finally.Cause
	}
	if cause != nil && !cause.Fatal && n.toleratesFailure() {
		return nil
	}
	return cause
}

// toleratesFailure reports whether the run may succeed although n fails.
func (n *node) toleratesFailure() bool {
	for at := range n.outward() {
		if at.step.ContinueOnError || at.Fan != nil && at.rules().MinSuccess != nil {
			return true
		}
	}
	return false
}

// previewPush is the push that follows the approval under review, as far as that can be told now.
func previewPush(v view) (push *protocol.Push, branchIsTemplate bool) {
	gate := v.at.parent
	step := v.at.program.Step(gate.step.Approval.Push)
	if step == nil {
		return nil, false
	}
	text := func(t template.Template) (_ protocol.Text, isTemplate bool) {
		if t.HasPlaceholder() && step.Caller() != gate.step.Caller() { // Its names are those of another workflow.
			return protocol.Text{{Literal: t.String()}}, true
		}
		scope := &earlyScope{view: v, own: step == gate.step && step.Loop == nil}
		rendered, err := t.Render(scope)
		if err != nil || scope.tooEarly {
			return protocol.Text{{Literal: t.String()}}, true
		}
		return rendered, false
	}
	git := ptr.Deref(v.at.program.Git(), v1.GitSource{})
	push = &protocol.Push{URL: git.URL, Base: git.Ref}
	push.Branch, branchIsTemplate = text(step.Push.Branch)
	push.Message, _ = text(step.Push.Message)
	if request := step.Push.PullRequest; request != nil {
		push.PullRequest = &protocol.PullRequest{Forge: request.Forge}
	}
	return push, branchIsTemplate
}

// earlyScope renders a later step's template, and notes whether that read a value which may yet change.
type earlyScope struct {
	view
	// own is set when no step, and no pass of the push itself, comes between.
	own      bool
	tooEarly bool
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
	name = s.at.parent.step.Qualify(name)
	outcome, ended := s.at.outcome(name)
	s.tooEarly = s.tooEarly || !s.own && (!ended || s.endsAgain(name))
	if name == s.at.parent.step.Name {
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
	gate, p := s.at.parent.step, s.at.program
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

// hasItem reports whether the push is in the same forEach copy as its approval.
func (s *earlyScope) hasItem() bool {
	same := s.own && s.at.parent.step.ForEach == nil
	s.tooEarly = s.tooEarly || !same
	return same
}
