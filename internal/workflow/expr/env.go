package expr

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr/uniregexp"
)

const (
	maxExpressions = 5_000
	maxLength      = 20_000
)

// celLibrary has the functions of all workflows. It is built when the first expression is met.
var celLibrary = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(), ext.Strings(), ext.Lists(), ext.Regex(), ext.TwoVarComprehensions(), ext.Bindings(),
		cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.Function("toJSON", cel.Overload("to_json", []*cel.Type{cel.DynType}, cel.StringType, cel.UnaryBinding(toJSON))),
		withUnicodePattern(matchesUnicode, cel.BoolType, (*uniregexp.Regexp).Matches),
		withUnicodePattern(extractUnicode, cel.ListType(cel.StringType), (*uniregexp.Regexp).Extract),
	)
})

// Env holds the names that one workflow declares.
type Env struct {
	steps  []string
	inputs map[string]v1.InputType

	// cel is nil until the first expression.
	cel *cel.Env
	// expressions is shared with the workflows that this one uses.
	expressions *int
}

// NewEnv declares a workflow's steps and inputs.
func NewEnv(steps []string, inputs map[string]v1.InputType) *Env {
	return &Env{steps: steps, inputs: inputs, expressions: new(0)}
}

// CountWith puts the expressions of a used workflow under the limit of its caller.
func (e *Env) CountWith(caller *Env) { e.expressions = caller.expressions }

// IsCommand reports whether a variable is an input of the type command.
func (e *Env) IsCommand(variable string) bool {
	name, isInput := strings.CutPrefix(variable, VarInputs+".")
	return isInput && e.inputs[name] == v1.InputCommand
}

// Visibility is told of each name that is read at one place in a workflow. It reports those that
// have no value there.
type Visibility interface {
	ReadsStep(at diag.Site, step, field string)
	ReadsVariable(at diag.Site, variable string)
}

// Steps lists the names of the steps.
func (e *Env) Steps() []string { return e.steps }

// HasStep reports whether a step has the name.
func (e *Env) HasStep(name string) bool { return slices.Contains(e.steps, name) }

// HasInput reports whether an input has the name.
func (e *Env) HasInput(name string) bool {
	_, declared := e.inputs[name]
	return declared
}

// CheckInput is HasInput, with an error if there is none.
func (e *Env) CheckInput(at diag.Site, name string) bool {
	if !e.HasInput(name) {
		at.Failf("reads inputs.%s, which is not declared", diag.Brief(name)).
			Suggest(name, slices.Sorted(maps.Keys(e.inputs))).Hint("declare it under inputs")
	}
	return e.HasInput(name)
}

// admit applies the limits on expressions, and makes sure that there is a CEL environment.
func (e *Env) admit(at diag.Site, source string) bool {
	*e.expressions++
	if at.Exceeds(*e.expressions, maxExpressions) {
		if *e.expressions == maxExpressions+1 {
			at.Errorf("is past the limit of %d expressions in a workflow", maxExpressions)
		}
		return false
	}
	if at.Exceeds(len(source), maxLength) {
		at.Errorf("has an expression longer than the limit of %d bytes", maxLength).Hint("put large data in an input")
		return false
	}
	if e.cel == nil {
		library, err := celLibrary()
		if err == nil {
			e.cel, err = library.Extend(append(e.declarations(), cel.CustomTypeProvider(objectTypes{library.CELTypeProvider()}))...)
		}
		if err != nil {
			at.Failf("cannot be compiled: %v", err)
		}
	}
	return e.cel != nil
}
