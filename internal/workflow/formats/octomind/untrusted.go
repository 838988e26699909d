package octomind

import (
	"os"
	"path/filepath"
	"slices"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

// isUntrusted reports whether a manifest only came with the workflow: the user has neither installed
// it in a tap nor named its directory.
func (r *roles) isUntrusted(path, manifest string) bool {
	found, _ := source.Stat(path)
	return !slices.ContainsFunc(slices.Concat(r.opts.InRoleDirs("agents"), r.taps), func(dir string) bool {
		own, _ := source.Stat(filepath.Join(dir, manifest))
		return os.SameFile(found, own)
	})
}

// warnIfUntrusted says what an untrusted role does on the user's machine, which the workflow does not show.
func (r *roles) warnIfUntrusted(role string, at *source.Node, what string) {
	if dir, untrusted := r.untrusted[role]; untrusted {
		p := at.Warning("the role "+source.Quote(role)+" comes with the workflow, and "+what, "to trust such roles, pass --roles "+dir)
		if !slices.Contains(r.Problems, p) {
			r.Add(p)
		}
	}
}

func (r *roles) warnOfRead(role string, a userValue, at *source.Node) {
	from := " from your inputs.toml"
	if a.isVariable() {
		from = " from your environment"
	}
	r.warnIfUntrusted(role, a.lineIn(at), "reads "+source.Quote(a.key)+from)
}

// lineIn is the line of a table that has the placeholder.
func (a userValue) lineIn(table *source.Node) *source.Node {
	return &source.Node{File: table.File, Line: table.Place(diag.Problem{Near: a.String()}).Line}
}
