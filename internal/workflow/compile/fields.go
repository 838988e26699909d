package compile

import "baton.dev/baton/internal/source/diag"

// readsField checks a field that not every step has, of a step that the reader can see.
func (v visibility) readsField(at diag.Site, target *node, field string) {
	if field == "results" {
		target.KeepsResults = true
		if target.spec.ForEach == nil && target.spec.Parallel == nil {
			at.Errorf("reads the results of step '%s', which has neither forEach nor parallel", target.Name).
				Hint("read its output, or whether it has succeeded")
		}
	}
}
