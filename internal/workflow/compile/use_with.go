package compile

import (
	"bytes"
	"encoding/json"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

// compileWith checks a step's with against the workflow that it uses, which is nil if it is not known.
func (c *compiler) compileWith(step *node, used *v1.WorkflowSpec) {
	at, use, names := step.at.In("with"), step.Use, c.namesAt(step, duringWork)
	for _, name := range sortedKeys(step.spec.With) {
		value := compileValue(at.In(name), decodeNumbers(step.spec.With[name].Raw), names)
		if used == nil {
			continue
		}
		switch input, declared := used.Inputs[name]; {
		case declared:
			c.checkGiven(at.In(name), value, typeOf(input))
			put(&use.With, name, value)
		case name == expr.VarInput:
			c.checkGiven(at.In(name), value, v1.InputString)
			use.Input = value.Text
		default:
			at.In(name).Errorf("is not an input of %s", diag.Brief(use.Source)).Hint(knownInputs(name, sortedKeys(used.Inputs)))
		}
	}
	if used != nil {
		checkAllGiven(step, used)
	}
}

func checkAllGiven(step *node, used *v1.WorkflowSpec) {
	at := step.at.In("uses")
	for _, name := range sortedKeys(used.Inputs) {
		if _, given := step.spec.With[name]; !given && used.Inputs[name].Default == nil {
			at.Errorf("needs a value for the input '%s', which has no default", diag.Brief(name)).Hint("add it under with")
		}
	}
}

// checkInputUnneeded is for a compiled workflow whose caller gives it no free text.
func checkInputUnneeded(at diag.Site, used *compiler) {
	const hint = `add with: {input: TEXT}; "{{input}}" passes on this workflow's own`
	if used.spec.RequireInput {
		at.Errorf("names a workflow that needs an input").Hint(hint)
	} else if used.program.ReadsInput {
		at.Warnf("names a workflow that reads an input, and gives it none").Hint(hint)
	}
}

// checkGiven checks the type of a value that is written out, and where a command comes from.
func (c *compiler) checkGiven(at diag.Site, value program.Value, inputType v1.InputType) {
	isData := func(part template.Part) bool { return part.IsPlaceholder() && !c.names.IsCommand(part.Variable) }
	form, known := inputForms[inputType]
	switch {
	case !known:
	case program.IsString(inputType) && !value.IsText():
		at.Errorf("must be %s", form).Hint("put it in quotes")
	case inputType == v1.InputCommand && slices.ContainsFunc(value.Text, isData):
		at.Errorf("is a command, and can hold no placeholder but {{inputs.NAME}} of another command").
			Hint("pass the value as an input of its own, which the used workflow puts into env")
	case len(value.Variables()) == 0:
		if _, err := value.As(inputType, expr.Ahead{Allowance: &c.expansion.allowance}, protocol.MaxOutput); err != nil {
			at.Errorf("is wrong: %v", err)
		}
	}
}

// decodeNumbers keeps each number as it was written. A null has no bytes, and is nil too.
func decodeNumbers(raw []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func compileValue(at diag.Site, written any, names expr.Compiler) (value program.Value) {
	switch typed := written.(type) {
	case string:
		value.Text = template.ParsePlain(at, typed, names)
	case []any:
		value.List = make([]program.Value, len(typed))
		for i, element := range typed {
			value.List[i] = compileValue(at, element, names)
		}
	case map[string]any:
		value.Object = map[string]program.Value{}
		for _, key := range sortedKeys(typed) {
			value.Object[key] = compileValue(at.In(key), typed[key], names)
		}
	default:
		literal, _ := json.Marshal(typed) // It has just been decoded.
		value.Literal = string(literal)
	}
	return value
}
