package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/compile"
)

// checkRemap refuses a --model FROM=TO that would replace nothing.
func checkRemap(w *client.Workflow, spec v1.WorkflowRunSpec, values []string) error {
	remap, err := providers.ParseRemap(values)
	delete(remap, "") // That one replaces every model.
	if len(remap) == 0 {
		return err
	}
	var request *compile.RunRequest
	p, _ := w.Compile(compile.Options{})
	if p != nil && len(p.FixedInputs) > 0 { // Inputs may choose its models.
		request = compile.RequestOf(w.Name, spec)
		request.Input = "not read yet"
		p, _ = w.Compile(compile.Options{Run: request})
	}
	if p == nil {
		return nil // Its names cannot be trusted, and its errors are reported next.
	}
	used := modelNames{}
	_, _ = w.Compile(compile.Options{Run: request, Models: used})
	names := slices.Sorted(maps.Keys(used))
	for _, from := range slices.Sorted(maps.Keys(remap)) {
		if !used[from] {
			return usagef("--model: the workflow has no model %q: %s", from,
				cmp.Or(diag.DidYouMean(from, names), "it uses "+cmp.Or(strings.Join(names, ", "), "none")))
		}
	}
	return nil
}

// modelNames is a resolver that only notes what it is asked for.
type modelNames map[string]bool

func (m modelNames) Resolve(name string) (protocol.Model, string, error) {
	m[name] = true
	return protocol.Model{}, "", nil
}

// lenientModels lets a program be shown before there is a key for each of its models.
type lenientModels struct{ actual, keyless compile.ModelResolver }

func (l lenientModels) Resolve(name string) (protocol.Model, string, error) {
	model, warning, missing := l.actual.Resolve(name)
	if missing == nil {
		return model, warning, nil
	}
	model, _, err := l.keyless.Resolve(name)
	return model, "this would not run yet: " + missing.Error(), err
}
