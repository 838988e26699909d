package expr

import (
	"cmp"
	"strings"

	"github.com/google/cel-go/cel"

	v1 "baton.dev/baton/api/v1alpha1"
)

// The names that templates and expressions know. Only templates have the journal, and only
// expressions have steps, the event and the fields of run.
const (
	VarInput      = "input"
	VarInputs     = "inputs"
	VarPrev       = "prev"
	VarJournal    = "journal"
	VarItem       = "item"
	VarIndex      = "index"
	VarIteration  = "iteration"
	VarSteps      = "steps"
	VarEvent      = "event"
	VarRunName    = "run.name"
	VarRunPhase   = "run.phase"
	VarRunMessage = "run.message"
	// VarEventPayload is no variable of its own. Only a Visibility is told of it.
	VarEventPayload = "event.payload"
)

// variable is a value that can be read from a source, with its type in CEL.
type variable[Source any] struct {
	celType *cel.Type
	read    func(Source) (any, error)
}

var variables = map[string]variable[Scope]{
	VarInput:      {cel.StringType, func(s Scope) (any, error) { return s.Run().Input, nil }},
	VarInputs:     {cel.MapType(cel.StringType, cel.DynType), func(s Scope) (any, error) { return s.Run().Inputs, nil }},
	VarEvent:      {eventType, readEvent},
	VarRunName:    {cel.StringType, func(s Scope) (any, error) { return s.Run().Name, nil }},
	VarRunPhase:   {cel.StringType, func(s Scope) (any, error) { return s.Run().Phase, nil }},
	VarRunMessage: {cel.StringType, func(s Scope) (any, error) { return s.Run().Message, nil }},
	VarPrev:       {cel.StringType, func(s Scope) (any, error) { return s.Prev() }},
	VarJournal:    {nil, func(s Scope) (any, error) { return s.Journal(), nil }},
	VarItem:       {cel.DynType, Scope.Item},
	VarIndex:      {cel.IntType, func(s Scope) (any, error) { return s.Index(), nil }},
	VarIteration:  {cel.IntType, func(s Scope) (any, error) { return s.Iteration(), nil }},
}

var stepFields = map[string]variable[StepState]{
	"output":    {cel.StringType, func(s StepState) (any, error) { return s.Output() }},
	"outputs":   {cel.ListType(cel.StringType), func(s StepState) (any, error) { return s.Outputs() }},
	"results":   {cel.ListType(resultType), func(s StepState) (any, error) { return s.Results() }},
	"decision":  {decisionType, func(s StepState) (any, error) { return s.Decision() }},
	"json":      {cel.DynType, StepState.JSON},
	"patch":     {cel.StringType, func(s StepState) (any, error) { return s.Patch() }},
	"succeeded": {cel.BoolType, func(s StepState) (any, error) { return s.Succeeded(), nil }},
	"failed":    {cel.BoolType, func(s StepState) (any, error) { return s.Failed(), nil }},
	"skipped":   {cel.BoolType, func(s StepState) (any, error) { return s.Skipped(), nil }},
	"visits":    {cel.IntType, func(s StepState) (any, error) { return s.Visits(), nil }},
}

var inputTypes = map[v1.InputType]*cel.Type{
	v1.InputString:  cel.StringType,
	v1.InputCommand: cel.StringType,
	v1.InputNumber:  cel.DoubleType,
	v1.InputInteger: cel.IntType,
	v1.InputBoolean: cel.BoolType,
	v1.InputList:    cel.ListType(cel.DynType),
	v1.InputObject:  cel.MapType(cel.StringType, cel.DynType),
}

// declarations makes each input, and each field of each step, a variable of its own, such as
// "steps.fix.output". That gives each its type, and lets it be fetched without its neighbours.
func (e *Env) declarations() (declarations []cel.EnvOption) {
	for name, variable := range variables {
		if variable.celType != nil {
			declarations = append(declarations, cel.Variable(name, variable.celType))
		}
	}
	for name, inputType := range e.inputs {
		declarations = append(declarations, cel.Variable(InputVariable(name), cmp.Or(inputTypes[inputType], cel.DynType)))
	}
	for _, step := range e.steps {
		for name, field := range stepFields {
			declarations = append(declarations, cel.Variable(StepVariable(step, name), field.celType))
		}
	}
	return declarations
}

// InputVariable is the variable that holds an input.
func InputVariable(input string) string { return VarInputs + "." + input }

// StepVariable is the variable that holds a field of a step.
func StepVariable(step, field string) string { return VarSteps + "." + step + "." + field }

// isDeclared tells a variable from the name of a type, in an expression that has been checked.
func isDeclared(name string) bool {
	head, _, _ := strings.Cut(name, ".")
	return head == VarSteps || head == VarInputs || variables[name].read != nil
}

// Read fetches one of the declared variables.
func Read(scope Scope, name string) (any, error) {
	switch head, rest, dotted := strings.Cut(name, "."); {
	case head == VarSteps:
		step, field, _ := strings.Cut(rest, ".")
		return stepFields[field].read(scope.Step(step))
	case head == VarInputs && dotted:
		return scope.Run().Inputs[rest], nil
	}
	return variables[name].read(scope)
}
