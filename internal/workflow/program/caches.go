package program

import (
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// Cache is one that lasts across runs.
type Cache struct {
	// Dir is its path in a Pod.
	Dir      string            `json:"dir"`
	Key      template.Template `json:"key,omitempty"`
	KeyFiles []string          `json:"keyFiles,omitempty"`
}

// runScope has the run's own inputs, also for a step of a used workflow.
type runScope struct {
	expr.Scope
	run expr.Run
}

func (s runScope) Run() expr.Run { return s.run }

func (r *renderer) caches(step *Step, p *Program) (rendered []protocol.Cache) {
	if !step.Shape.MountsCaches() {
		return nil
	}
	own := &renderer{scope: runScope{r.scope, p.Run}, err: r.err}
	for _, cache := range p.Caches {
		rendered = append(rendered, protocol.Cache{Dir: cache.Dir, Key: own.text("workspace.caches.key", cache.Key).String(), KeyFiles: cache.KeyFiles})
	}
	r.err = own.err
	return rendered
}
