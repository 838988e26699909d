package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

// This file lists, ahead of a run, all the values that a template can have. They can come from the
// run's inputs, from a forEach over such values, and from both branches of a condition. A list that
// depends on an input which has no value yet is empty.

// openError names a variable that can have any value.
type openError struct{ variable string }

func (e openError) Error() string { return "reads " + e.variable + ", which can have any value" }

var errTooManyValues = fmt.Errorf("needs more than the limit of %d evaluations to find its values", maxEvaluationsAhead)

func (e *expansion) mayEvaluate() bool {
	e.evaluations++
	return e.evaluations <= maxEvaluationsAhead
}

// textsOf lists what a template can give in a step's work.
func (n *node) textsOf(t template.Template) ([]any, error) {
	texts, err := n.evaluate(t.Variables(), func(scope expr.Scope) ([]any, error) {
		text, err := t.RenderWithin(scope, maxTextAhead)
		return []any{text.String()}, err
	})
	if _, open := errors.AsType[openError](err); !open {
		return texts, err
	}
	for i, part := range t {
		if part.Expr == nil || part.Expr.Branches() == nil {
			continue
		}
		if !n.owner.expansion.mayEvaluate() {
			return nil, errTooManyValues
		}
		for _, branch := range part.Expr.Branches() {
			either := slices.Clone(t)
			either[i].Expr = branch
			more, err := n.textsOf(either)
			if err != nil {
				return nil, err
			}
			texts = append(texts, more...)
		}
		return texts, nil
	}
	return nil, err
}

// evaluate collects the results for each combination of the variables' values.
func (n *node) evaluate(variables []string, results func(expr.Scope) ([]any, error)) (all []any, err error) {
	if slices.Contains(variables, expr.VarInputs) {
		for name := range n.owner.program.Inputs {
			variables = append(variables, expr.InputVariable(name))
		}
	}
	variables = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(variables))), func(name string) bool { return name == expr.VarInputs })
	choices := make([][]any, len(variables))
	for i, name := range variables {
		if choices[i], err = n.valuesOf(name); err != nil {
			return nil, err
		}
	}
	var try func(i int, scope expr.Ahead) error
	try = func(i int, scope expr.Ahead) error {
		if !n.owner.expansion.mayEvaluate() {
			return errTooManyValues
		}
		if i == len(variables) {
			more, err := results(scope)
			all = append(all, more...)
			n.owner.expansion.evaluations += max(len(more)-1, 0)
			return err
		}
		for _, value := range choices[i] {
			if name, isInput := strings.CutPrefix(variables[i], expr.VarInputs+"."); isInput {
				scope.Inputs[name] = value
			} else {
				scope.Copy = value
			}
			if err := try(i+1, scope); err != nil {
				return err
			}
		}
		return nil
	}
	err = try(0, expr.Ahead{Allowance: &n.owner.expansion.allowance, Inputs: map[string]any{}})
	return all, err
}

func (n *node) valuesOf(variable string) ([]any, error) {
	if name, isInput := strings.CutPrefix(variable, expr.VarInputs+"."); isInput {
		if n.owner.inputValues[name] == nil {
			put(&n.owner.inputValues, name, sync.OnceValues(func() ([]any, error) { return n.owner.valuesOfInput(name) }))
		}
		return n.owner.inputValues[name]()
	}
	for step := range n.outward {
		if variable == expr.VarItem && step.ForEach != nil && step.ForEach.Items != nil {
			// The step's own item is not among what its list can read.
			return step.parent.evaluate(step.ForEach.Items.Variables(), func(scope expr.Scope) ([]any, error) {
				list, err := step.ForEach.Items.Value(scope)
				items, _ := list.([]any)
				return items, err
			})
		}
	}
	return nil, openError{variable}
}

func (c *compiler) valuesOfInput(name string) ([]any, error) {
	input := c.program.Inputs[name]
	if c.call == nil {
		fix(c.program, name)
	} else if value, given := c.call.step.Use.With[name]; given {
		return c.call.step.valuesGiven(value, input)
	}
	if value, fits := input.Decode(); fits {
		return []any{value}, nil
	}
	return nil, nil
}

// valuesGiven lists what a step's with can give to an input.
func (n *node) valuesGiven(value program.Value, input program.Input) ([]any, error) {
	if program.IsString(input.Type) {
		return n.textsOf(value.Text)
	}
	return n.evaluate(value.Variables(), func(scope expr.Scope) ([]any, error) {
		given, err := value.As(input.Type, scope, maxTextAhead)
		decoded, _ := given.Decode()
		return []any{decoded}, err
	})
}

// fix notes that the value of an input has become part of the program.
func fix(p *program.Program, input string) {
	if !slices.Contains(p.FixedInputs, input) {
		p.FixedInputs = append(p.FixedInputs, input)
	}
}
