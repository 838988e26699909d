package engine

import (
	"hash/fnv"
	"maps"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
)

// This file has what comes of a person's word on an approval: steps.NAME.decision, and onReject.

// decideApproval is endApproval for an event.
func (t *transition) decideApproval(n *node, decision *records.Decision) {
	if ended := t.endApproval(n, decision); ended != nil {
		t.decided[n.Frame] = *ended
	}
}

// followDecision starts the work of a visit that was approved, and returns the failure of any other.
// decision is nil after a timeout.
func (t *transition) followDecision(n *node, decision *records.Decision) *result {
	switch {
	case decision == nil:
		return failuref(v1.ReasonTimeout, "%s was not approved within %s", n.title(), n.step.Approval.Timeout)
	case !decision.Approved:
		return t.reject(n, *decision)
	}
	explain(t.summaries.of(n.step), v1.Cause{Message: "approved by " + decision.User})
	t.keepApproval(n)
	t.keepDecision(n, *decision)
	t.startClock(n)
	return nil
}

// keepDecision makes a decision known to the steps that read it.
func (t *transition) keepDecision(n *node, decision records.Decision) {
	n.update(func(outcome *v1.Outcome) { outcome.Decision = t.store.add(&records.Record{Decision: &decision}) })
}

// reject is the result of a visit whose approval a person has just refused.
func (t *transition) reject(n *node, decision records.Decision) *result {
	if n.step.OnReject == nil {
		t.keepDecision(n, decision)
		return failure(rejection(n.title(), decision.User, decision.Comment))
	}
	decision.Step, decision.Fingerprint = n.step.Name, approvalFingerprint(t.view(n))
	decision.Attempts, decision.Earlier = t.state.Attempts, t.state.SentBack
	t.state.SentBack = t.store.add(&records.Record{Decision: &decision})
	return n.sendBack(t.state.SentBack, &decision)
}

// sendBack ends a visit with a stored rejection that jumps. The fingerprints of all that follows depend on it.
func (n *node) sendBack(ref v1.Ref, decision *records.Decision) *result {
	n.update(func(outcome *v1.Outcome) { outcome.Decision = ref })
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(ref)) // It cannot fail.
	n.scope().After = converge(n.scope().After, int64(hash.Sum32()))
	return &result{phase: v1.PhaseFailed, cause: rejection(n.title(), decision.User, decision.Comment), sentBack: true}
}

// inheritRejection repeats an earlier run's rejection of the same question, so that the work which
// it led to is used again. An approval is never repeated. A failed read aborts the transition.
func (t *transition) inheritRejection(n *node) *result {
	if n.step.OnReject == nil || t.state.Reusable == "" {
		return nil
	}
	index, err := t.store.read(t.state.Reusable)
	if err != nil {
		return nil
	}
	ref, found := index.Reusable.Rejections[approvalFingerprint(t.view(n))]
	if !found {
		return nil
	}
	record, err := t.store.read(ref)
	if err != nil {
		return nil
	}
	noteDecision(t.state, n.Path, true)
	return n.sendBack(ref, record.Decision)
}

// approvalFingerprint is a hash of an approval's place, its message and all that came before it.
func approvalFingerprint(v view) string {
	n := v.at
	message, _ := n.step.Approval.Message.Render(v) // One that fails is never asked.
	return digest(n.scope().After, n.Path, message)
}

// dropStaleDecision is for a visit that has ended. If its approval failed unanswered, it has no decision.
func (n *node) dropStaleDecision(ended result) {
	if ended.phase == v1.PhaseFailed && n.Visit.Since == nil && ended.cause.Reason != v1.ReasonRejected {
		n.update(func(outcome *v1.Outcome) { outcome.Decision = "" })
	}
}

// Rejections finds, by fingerprint, the rejections of an ended run and its predecessors that a resume
// repeats. redo names a step that is to ask again, or is empty.
func Rejections(p *program.Program, ended *v1.WorkflowRunStatus, read records.Reader, redo string) (map[string]v1.Ref, error) {
	state, rejections := &ended.State, map[string]v1.Ref{}
	if state.Reusable != "" {
		index, err := read(state.Reusable)
		if err != nil {
			return nil, err
		}
		maps.Copy(rejections, index.Reusable.Rejections)
	}
	for ref := state.SentBack; ref != ""; {
		record, err := read(ref)
		if err != nil {
			return nil, err
		}
		// One that led straight to a refused push would only fail the successor too.
		if ended.Reason != v1.ReasonPushRefused || record.Decision.Attempts < state.Attempts {
			rejections[record.Decision.Fingerprint] = ref
		}
		ref = record.Decision.Earlier
	}
	for fingerprint, ref := range rejections {
		record, err := read(ref)
		if err != nil {
			return nil, err
		}
		if isWithin(p.Step(record.Decision.Step), redo) {
			delete(rejections, fingerprint)
		}
	}
	return rejections, nil
}

func (s stepState) Decision() (expr.Decision, error) {
	if s.outcome.Decision == "" {
		return expr.Decision{}, nil
	}
	record, err := s.read(s.outcome.Decision)
	if err != nil {
		return expr.Decision{}, err
	}
	return expr.Decision{Approved: record.Decision.Approved, Comment: record.Decision.Comment, User: record.Decision.User}, nil
}
