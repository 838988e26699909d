package compile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

var inputForms = program.InputForms

func typeOf(input v1.Input) v1.InputType { return cmp.Or(input.Type, v1.InputString) }

// ParseInput reads NAME=VALUE as a value for one of the declared inputs. A string is taken as it
// stands, and any other type as JSON.
func ParseInput(declared map[string]v1.Input, assignment string) (string, apiextensionsv1.JSON, error) {
	var value apiextensionsv1.JSON
	name, text, found := strings.Cut(assignment, "=")
	if !found {
		return "", value, fmt.Errorf("%q is not NAME=VALUE", diag.Brief(assignment))
	}
	input, known := declared[name]
	if !known {
		return "", value, fmt.Errorf("the workflow has no input %q; %s", diag.Brief(name), knownInputs(name, sortedKeys(declared)))
	}
	var err error
	if program.IsString(typeOf(input)) {
		value.Raw, err = json.Marshal(text)
		return name, value, err
	}
	if !fits(input.Type, []byte(text)) {
		return "", value, fmt.Errorf("input '%s' must be %s, not %q", name, inputForms[input.Type], diag.Brief(text))
	}
	value.Raw = []byte(text)
	return name, value, nil
}

// knownInputs is the hint for an unknown input.
func knownInputs(name string, known []string) string {
	if len(known) == 0 {
		return "it declares none under inputs"
	}
	return cmp.Or(diag.DidYouMean(name, known), "it declares "+diag.Brief(strings.Join(known, ", ")))
}

func fits(inputType v1.InputType, raw []byte) bool {
	_, fits := program.Input{Type: inputType, Value: raw}.Decode()
	return fits
}

// compileInputs checks the declared inputs and gives each the run's value, or else its default.
func (c *compiler) compileInputs() {
	for _, name := range sortedKeys(c.spec.Inputs) {
		put(&c.program.Inputs, name, declareInput(inputSite(c.top, name), name, c.spec.Inputs[name]))
	}
	if c.opts.Run == nil {
		return
	}
	c.program.Run.Name = c.opts.Run.Name
	bindInputs(c.top, c.program, c.opts.Run)
	if c.spec.RequireInput && strings.TrimSpace(c.program.Run.Input) == "" {
		c.top.WithSubject("the run").Errorf("has no input, and this workflow needs one").
			Hint("give it as arguments, on standard input, or in the run's spec.input")
	}
}

func inputSite(top diag.Site, name string) diag.Site {
	return top.In("inputs").In(name).About("input", name)
}

func declareInput(at diag.Site, name string, spec v1.Input) program.Input {
	checkName(at, name)
	oneOf(at.In("type"), spec.Type, v1.InputString, v1.InputNumber, v1.InputInteger, v1.InputBoolean, v1.InputList, v1.InputObject, v1.InputCommand)
	input := program.Input{Type: typeOf(spec)}
	if spec.Default != nil {
		input.Value = append(json.RawMessage{}, spec.Default.Raw...)
		if form, known := inputForms[input.Type]; known && !fits(input.Type, input.Value) {
			at.In("default").Errorf("must be %s, not %s", form, diag.Brief(string(input.Value))).Hint("change the default, or the input's type")
		}
	}
	return input
}

// bindInputs puts a run's values in place of those that the program has.
func bindInputs(top diag.Site, p *program.Program, run *RunRequest) {
	for _, name := range sortedKeys(p.Inputs) {
		input := p.Inputs[name]
		form, known := inputForms[input.Type]
		switch given, set := run.Inputs[name]; {
		case !known:
		case set && !fits(input.Type, given.Raw):
			inputSite(top, name).Errorf("must be %s, not %s", form, cmp.Or(diag.Brief(string(given.Raw)), "null"))
		case set:
			p.Inputs[name] = program.Input{Type: input.Type, Value: slices.Clone(given.Raw)}
		case input.Value == nil:
			inputSite(top, name).Errorf("has no value and no default").Hint("pass --set " + diag.Brief(name) + "=VALUE, or set it in the run's spec.inputs")
		}
	}
	at := top.WithSubject("the run")
	for _, name := range sortedKeys(run.Inputs) {
		if _, declared := p.Inputs[name]; !declared {
			at.Errorf("sets input %q, which the workflow does not have", diag.Brief(name)).Suggest(name, sortedKeys(p.Inputs)).Hint("declare it under inputs")
		}
	}
	if run.Input != "" {
		p.Run.Input = program.Tidy(run.Input, p.InputWhitespace)
	}
	if len(p.Run.Input) > protocol.MaxOutput {
		at.Errorf("has an input larger than the limit of %d MiB", protocol.MaxOutput>>20).Hint("put it in a file in the workspace")
	}
}
