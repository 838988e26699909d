package plan

import (
	"slices"

	"baton.dev/baton/internal/protocol"
)

// Protocols names those in which the plan's steps may call models, each once.
func (p *Plan) Protocols() (names []string) {
	add := func(model protocol.Model) {
		if name := string(model.Protocol); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, step := range p.Steps {
		add(step.Model)
	}
	add(p.Fast)
	return names
}
