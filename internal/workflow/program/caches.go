package program

import (
	v1 "baton.dev/baton/api/v1alpha1"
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

// HasKey reports whether a cache is to last across runs.
func HasKey(cache v1.Cache) bool { return cache.Key != "" || len(cache.KeyFiles) > 0 }

// SavesCaches is false of a debug run, whose shell is searched by no agent.
func (p *Program) SavesCaches() bool { return len(p.Caches) > 0 && !p.Debug }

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
