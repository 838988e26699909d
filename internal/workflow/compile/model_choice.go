package compile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

// nameModels finds the names that a prompt step's model can have. There are none after an error,
// or while an input has no value.
func (c *compiler) nameModels(step *node) {
	at, source := c.modelOf(step)
	step.modelAt, step.FallbackName = at, cmp.Or(step.spec.FallbackModel, step.role.FallbackModel)
	if c.call != nil {
		step.FallbackName = cmp.Or(step.FallbackName, c.defaults().FallbackModel)
	}
	if !c.isTemplate(source) {
		step.models = []string{source}
		return
	}
	errorsBefore := at.Errors()
	name := template.ParsePlain(at, source, c.namesAt(step, duringWork))
	if at.Errors() > errorsBefore {
		return
	}
	texts, err := step.textsOf(name)
	if _, open := errors.AsType[openError](err); open {
		at.Errorf("%v, and every model is checked before the run starts", err).
			Hint(`choose between models that are written out, as in ${{ CONDITION ? "smart" : "fast" }}`)
		return
	} else if err != nil {
		at.Errorf("cannot be filled in: %v", err)
		return
	}
	for _, text := range texts {
		step.models = append(step.models, strings.TrimSpace(text.(string)))
	}
	step.models = slices.Compact(slices.Sorted(slices.Values(step.models)))
	if len(step.models) > maxModelsOfStep {
		at.Errorf("can be more than the limit of %d models", maxModelsOfStep)
		step.models = nil
	} else if len(step.models) > 1 {
		step.Choice = &program.ModelChoice{Name: name}
	}
}

// isTemplate is for the fields that were plain text in the first release.
func (c *compiler) isTemplate(source string) bool {
	return !c.opts.Lenient && (strings.Contains(source, "{{") || strings.Contains(source, "context>"))
}

// setModels gives a step its models, of which the first stands for all.
func setModels(step *program.Step, options []program.ModelOption) {
	if len(options) > 0 {
		step.Model, step.Fallback, step.Replaced = options[0].Model, options[0].Fallback, options[0].Replaced
	}
	if step.Choice != nil {
		step.Choice.Options = options
	}
}

func (m modelChecker) option(step *node, name string, needs modelNeeds) program.ModelOption {
	model := m.use(step.modelAt, cmp.Or(name, DefaultModel), needs)
	return program.ModelOption{Name: name, Model: model, Fallback: m.fallbackFor(step.at, model, needs)}
}
