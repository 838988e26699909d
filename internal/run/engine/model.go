package engine

import "baton.dev/baton/internal/workflow/program"

// chooseModel settles the model of a leaf whose step has several, for all its attempts.
func chooseModel(v view) *result {
	n := v.at
	if n.step.Choice == nil {
		return nil
	}
	var err error
	if n.Leaf.Choice, err = n.step.Choice.Choose(v); err != nil {
		return expressionFailure(n, "model", err)
	}
	return nil
}

// model is that of a leaf, unless a low budget has downgraded it.
func (n *node) model() program.ModelOption { return n.step.Models()[n.Leaf.Choice] }
