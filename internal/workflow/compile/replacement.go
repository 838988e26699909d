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
	m, at := newModelChecker(r.Models), top.In("the replacement of models")
	old, matched := slices.Sorted(maps.Keys(r.Names)), map[string]bool{"": true}
	var inUse []string
	for _, step := range p.Steps {
		if step.Kind != program.KindPrompt {
			continue
		}
		current, name := step.Model.String(), r.Names[""]
		inUse = append(inUse, current)
		for _, from := range old {
			if from != "" && (from == current || from == step.Model.ID || m.resolve(from).model.String() == current) {
				name, matched[from] = r.Names[from], true
			}
		}
		if name == "" {
			continue
		}
		needs := needsOf(p, step)
		asked := needs
		asked.fallback = "" // A model that was asked for by name does not give way unasked.
		step.Replaced, step.Model = cmp.Or(step.Replaced, step.Model), m.use(at, name, asked)
		step.Fallback = m.fallbackFor(at, step.Model, needs)
	}
	inUse = slices.Compact(slices.Sorted(slices.Values(inUse)))
	for _, from := range old {
		if !matched[from] {
			at.Failf("names %q, which no step has", diag.Brief(from)).Hint("the steps have " + cmp.Or(strings.Join(inUse, ", "), "none"))
		}
	}
}
