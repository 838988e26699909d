package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/expr"
)

// isUsedRoot reports whether n is one call of a used workflow. Nothing inside sees the outcomes,
// sessions or inputs around it, and what it binds ends with it.
func (n *node) isUsedRoot() bool { return n.Visit != nil && n.step.IsUsedRoot() }

// enterUsed gives a used workflow its inputs, and a scope of its own.
func (t *transition) enterUsed(n *node) *result {
	given, err := n.step.Parent.Use.Give(t.view(n.parent))
	if err != nil {
		return expressionFailure(n, "with", err)
	}
	if given.Input != "" || len(given.Inputs) > 0 {
		n.Visit.Given = t.store.add(&records.Record{Given: given})
	}
	n.Scope = &v1.Scope{After: n.scope().After}
	t.startClock(n)
	return nil
}

// leaveUsed makes the fingerprints after a used workflow depend on the attempts in it.
func (n *node) leaveUsed() { n.parent.scope().After = n.scope().After }

// Run has the inputs of the workflow that the node is in. A failed read aborts the call.
func (v view) Run() expr.Run {
	run := v.at.program.Run
	run.Phase, run.Message = v.at.ending()
	for at := range v.at.outward() {
		if !at.isUsedRoot() {
			continue
		}
		if at.Visit.Given != "" {
			if record, err := v.read(at.Visit.Given); err == nil {
				return record.Given.Run(run)
			}
		}
		run.Input, run.Inputs = "", map[string]any{}
		break
	}
	return run
}
