package program

import (
	"fmt"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// ModelChoice is a model that is chosen as its step begins. All that can be chosen were resolved
// and checked when the run started, and no value leads to any other.
type ModelChoice struct {
	Name    template.Template `json:"name"`
	Options []ModelOption     `json:"options"`
}

// ModelOption is what one value of a ModelChoice stands for.
type ModelOption struct {
	Name     string         `json:"name"`
	Model    protocol.Model `json:"model"`
	Fallback protocol.Model `json:"fallback,omitzero"`
	Replaced protocol.Model `json:"replaced,omitzero"`
}

// Choose is the position of the option that the name stands for in a scope.
func (c *ModelChoice) Choose(scope expr.Scope) (int32, error) {
	text, err := c.Name.Render(scope)
	if err != nil {
		return 0, err
	}
	name := strings.TrimSpace(text.String())
	i := slices.IndexFunc(c.Options, func(option ModelOption) bool { return option.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("%q is not among the models that the step had when the run started", diag.Brief(name))
	}
	return int32(i), nil
}

// Models are those that a prompt step may call. The first is also its Model.
func (s *Step) Models() []ModelOption {
	if s.Choice != nil && len(s.Choice.Options) > 0 {
		return s.Choice.Options
	}
	return []ModelOption{{Model: s.Model, Fallback: s.Fallback, Replaced: s.Replaced}}
}

// Calls finds one of the step's Models by its full name.
func (s *Step) Calls(model string) (ModelOption, bool) {
	options := s.Models()
	i := slices.IndexFunc(options, func(option ModelOption) bool { return option.Model.String() == model })
	return options[max(i, 0)], i >= 0
}

// Unpriced reports whether any of the step's Models has no price.
func (s *Step) Unpriced() bool {
	return slices.ContainsFunc(s.Models(), func(option ModelOption) bool { return option.Model.Unpriced })
}
