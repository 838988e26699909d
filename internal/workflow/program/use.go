package program

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// Use is a workflow that a step runs. That step is a group with one child: the used workflow's
// root, which has the step's name and is in no path, status or list of steps. The steps below the
// root are named STEP.NAME.
type Use struct {
	// Source is the step's uses.
	Source string `json:"source"`
	// Input and With are read where the step is. With has the inputs that it sets.
	Input template.Template `json:"input,omitempty"`
	With  map[string]Value  `json:"with,omitempty"`

	// The rest is the used workflow's own. Its Inputs have their defaults.
	Inputs          map[string]Input    `json:"inputs,omitempty"`
	InputWhitespace v1.Whitespace       `json:"inputWhitespace,omitempty"`
	RequireInput    bool                `json:"requireInput,omitempty"`
	Roles           map[string]*Role    `json:"roles,omitempty"`
	Skills          map[string]v1.Skill `json:"skills,omitempty"`
	// Pod lies over the settings of the workflows around it.
	Pod v1.PodSettings `json:"pod,omitzero"`
}

// IsUsedRoot reports whether the step is a used workflow itself.
func (s *Step) IsUsedRoot() bool { return s.Parent != nil && s.Parent.Use != nil }

// Body is the group whose members are shown below the step: a used workflow, or else the step itself.
func (s *Step) Body() *Step {
	if s.Use != nil && len(s.Children) > 0 {
		return s.Children[0]
	}
	return s
}

// Caller is the step that uses the workflow in which this one is written, or nil.
func (s *Step) Caller() *Step {
	for at := range s.Parent.Outward {
		if at.Use != nil {
			return at
		}
	}
	return nil
}

// Qualify gives the program's name for a step that this one reads.
func (s *Step) Qualify(name string) string {
	if caller := s.Caller(); caller != nil {
		return caller.Name + "." + name
	}
	return name
}

// LocalName is the name that the step has in its own workflow.
func (s *Step) LocalName() string { return s.Name[strings.LastIndexByte(s.Name, '.')+1:] }

// Heading is what outputs call the step, which does not depend on who uses its workflow.
func (s *Step) Heading() string { return cmp.Or(s.Title, s.LocalName()) }

// own is what belongs to the workflow in which a step is written.
func (p *Program) own(step *Step) *Use {
	if caller := step.Caller(); caller != nil {
		return caller.Use
	}
	return &Use{Inputs: p.Inputs, Roles: p.Roles, Skills: p.Skills}
}

// podAround is the settings that lie under those of a step and its role.
func (p *Program) podAround(step *Step) v1.PodSettings {
	if caller := step.Caller(); caller != nil {
		return MergePod(p.podAround(caller), caller.Use.Pod)
	}
	return p.Pod
}

// Given is what one call gives to a used workflow.
type Given struct {
	Input  string           `json:"input,omitempty"`
	Inputs map[string]Input `json:"inputs,omitempty"`

	// Each copy of a forEach reads the inputs, which may hold its whole list.
	once    sync.Once
	decoded map[string]any
}

// Run is the run as the used workflow sees it.
func (g *Given) Run(run expr.Run) expr.Run {
	g.once.Do(func() { g.decoded = decodeInputs(g.Inputs) })
	run.Input, run.Inputs = g.Input, g.decoded
	return run
}

// Give renders the step's with. An error from the scope keeps its identity.
func (u *Use) Give(scope expr.Scope) (*Given, error) {
	text, err := u.Input.RenderWithin(scope, protocol.MaxOutput)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	given := &Given{Input: Tidy(text.String(), u.InputWhitespace), Inputs: maps.Clone(u.Inputs)}
	if u.RequireInput && strings.TrimSpace(given.Input) == "" {
		return nil, fmt.Errorf("input is blank, and %s needs one", u.Source)
	}
	left := protocol.MaxOutput - len(given.Input)
	for _, name := range slices.Sorted(maps.Keys(u.With)) {
		input, err := u.With[name].As(u.Inputs[name].Type, scope, left)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		given.Inputs[name], left = input, left-len(input.Value)
	}
	return given, nil
}

// Giving is the use with only that part of its with which some variables of the used workflow hold.
func (u *Use) Giving(variables []string) *Use {
	part := *u
	if !slices.Contains(variables, expr.VarInput) {
		part.Input, part.RequireInput = nil, false
	}
	if !slices.Contains(variables, expr.VarInputs) {
		part.With = maps.Clone(u.With)
		maps.DeleteFunc(part.With, func(name string, _ Value) bool { return !slices.Contains(variables, expr.InputVariable(name)) })
	}
	return &part
}

// Variables lists the names that the step's with may read.
func (u *Use) Variables() []string { return Value{Text: u.Input, Object: u.With}.Variables() }

// Value is JSON whose strings are templates. The zero one is the empty string.
type Value struct {
	Text template.Template `json:"text,omitempty"`
	// Literal is a number, a boolean or null, as JSON.
	Literal string           `json:"literal,omitempty"`
	List    []Value          `json:"list,omitzero"`
	Object  map[string]Value `json:"object,omitzero"`
}

// IsText reports whether the value is one template.
func (v Value) IsText() bool { return v.Literal == "" && v.List == nil && v.Object == nil }

// Variables lists the names that the value may read.
func (v Value) Variables() []string {
	names := v.Text.Variables()
	for _, part := range slices.AppendSeq(slices.Clone(v.List), maps.Values(v.Object)) {
		names = append(names, part.Variables()...)
	}
	return names
}

// As renders the value for an input of a type, with at most limit bytes of text. For any type but a
// string, the text of a template is read as JSON.
func (v Value) As(inputType v1.InputType, scope expr.Scope, limit int) (Input, error) {
	input := Input{Type: inputType}
	value, err := v.render(scope, &limit)
	if text, isText := value.(string); isText && !IsString(inputType) {
		input.Value = json.RawMessage(text)
	} else if err == nil {
		input.Value, err = expr.EncodeJSON(value)
	}
	if _, fits := input.Decode(); err == nil && !fits {
		err = fmt.Errorf("the value must be %s, not %s", InputForms[inputType], cmp.Or(diag.Brief(string(input.Value)), "empty"))
	}
	return input, err
}

func (v Value) render(scope expr.Scope, left *int) (_ any, err error) {
	switch {
	case v.Literal != "":
		return json.RawMessage(v.Literal), nil
	case v.List != nil:
		list := make([]any, len(v.List))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = v.List[i].render(scope, left)
		}
		return list, err
	case v.Object != nil:
		object := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v.Object)) {
			if object[key], err = v.Object[key].render(scope, left); err != nil {
				break
			}
		}
		return object, err
	}
	parts, err := v.Text.RenderWithin(scope, protocol.MaxOutput)
	text := parts.String()
	if *left -= len(text); *left < 0 {
		err = expr.TooLarge(protocol.MaxOutput)
	}
	return text, err
}
