package compile

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

// compileCaches checks the keys in a local run too, so that a file is valid in both places or in neither.
func (c *compiler) compileCaches() {
	if c.call != nil {
		return // A used workflow has its caller's workspace.
	}
	for i, cache := range cachesOf(c.program) {
		at := c.top.In("workspace").Element("caches", i)
		key := template.ParsePlain(at.In("key"), cache.Key, expr.Compiler{Env: c.names, Visibility: keyVisibility{visibility{reader{c.root, beforeWork}, c}}})
		checkPatterns(at, "keyFiles", cache.KeyFiles)
		if c.opts.Cluster && program.HasKey(cache) {
			c.program.Caches = append(c.program.Caches, program.Cache{Dir: protocol.PodPath(cache.Path), Key: key, KeyFiles: cache.KeyFiles})
		}
	}
}

// keyVisibility keeps a key the same for all of a run's steps.
type keyVisibility struct{ visibility }

func (v keyVisibility) ReadsVariable(at diag.Site, name string) {
	if name == expr.VarPrev || name == expr.VarJournal {
		at.Errorf("reads %s, which differs from step to step", name).Hint("a key can read the inputs, and keyFiles the workspace")
	}
	v.visibility.ReadsVariable(at, name)
}

// checkSameKeys is for a successor without a workflow, which compiles no template.
func checkSameKeys(top diag.Site, earlier, p *program.Program) {
	keyed := func(of *program.Program) (caches []v1.Cache) {
		for _, cache := range cachesOf(of) {
			if program.HasKey(cache) {
				caches = append(caches, cache)
			}
		}
		return caches
	}
	switch now := keyed(p); {
	case len(now) == 0:
		p.Caches = nil
	case !equality.Semantic.DeepEqual(now, keyed(earlier)):
		top.In("workspace.caches").Errorf("cannot get other keys without the workflow").Hint("give the run a workflow, or start a new one")
	}
}

func cachesOf(p *program.Program) []v1.Cache { return ptr.Deref(p.Workspace, v1.Workspace{}).Caches }
