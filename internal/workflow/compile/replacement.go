package compile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// Replacement gives a successor's prompts other models, and leaves their finished results valid.
type Replacement struct {
	// Names has the new model for each old one. The entry for the empty name is for all others.
	Names  map[string]string
	Models ModelResolver
}

// Replace returns nil if there is nothing to replace.
func Replace(names map[string]string, models ModelResolver) *Replacement {
	if len(names) == 0 {
		return nil
	}
	return &Replacement{Names: names, Models: models}
}

func (r *Replacement) apply(top diag.Site, p *program.Program) {
	m, at := newModelChecker(r.Models), top.WithSubject("the replacement of models")
	old, matched := slices.Sorted(maps.Keys(r.Names)), map[string]bool{"": true}
	var inUse []string
	for _, step := range p.Steps {
		if step.Kind != program.KindPrompt {
			continue
		}
		options, needs := step.Models(), needsOf(p, step)
		asked := needs
		asked.fallback = "" // A model that was asked for by name does not give way unasked.
		for i := range options {
			option := &options[i]
			current, name := option.Model.String(), r.Names[""]
			inUse = append(inUse, current)
			for _, from := range old {
				if from != "" && (from == current || from == option.Model.ID || m.resolve(from).model.String() == current) {
					name, matched[from] = r.Names[from], true
				}
			}
			if name != "" {
				option.Replaced, option.Model = cmp.Or(option.Replaced, option.Model), m.use(at, name, asked)
				option.Fallback = m.fallbackFor(at, option.Model, needs)
			}
		}
		setModels(step, options)
	}
	inUse = slices.Compact(slices.Sorted(slices.Values(inUse)))
	for _, from := range old {
		if !matched[from] {
			at.Failf("names %q, which no step has", diag.Brief(from)).Hint("the steps have " + cmp.Or(strings.Join(inUse, ", "), "none"))
		}
	}
}
