package octomind

import (
	"fmt"
	"regexp"
	"slices"

	"baton.dev/baton/internal/diag"
	"baton.dev/baton/internal/formats/foreign"
	"baton.dev/baton/internal/formats/source"
	"baton.dev/baton/internal/providers"
)

// asked matches {{INPUT:KEY}} and {{ENV:KEY}}, and the doubled braces that escape them.
var asked = regexp.MustCompile(`\{{4}|\}{4}|\{\{(INPUT|ENV):([^{}\n]+)\}\}`)

// ask is a value that a role needs from the user: a stored input, or a variable.
type ask struct{ kind, key string }

func (a ask) String() string   { return "{{" + a.kind + ":" + a.key + "}}" }
func (a ask) isVariable() bool { return a.kind == "ENV" }

// name is valid for an input, and for a variable.
func (a ask) name() string { return foreign.Identifier(a.key) }

func isProviderKey(name string) bool { return slices.Contains(providers.KeyVariables(nil), name) }

// fill replaces each placeholder of a text by what native makes of it.
func fill(text string, native func(ask) string) string {
	return asked.ReplaceAllStringFunc(text, func(written string) string {
		if match := asked.FindStringSubmatch(written); match[1] != "" {
			return native(ask{match[1], match[2]})
		}
		return written[:2]
	})
}

// fillSystem makes an input of each placeholder, so that the workflow holds no value of the user's.
func (r *roles) fillSystem(role, system string, at *source.Node) string {
	return fill(system, func(a ask) string {
		if isProviderKey(a.name()) {
			r.Add(at.Place(diag.Problem{Warning: true, Near: a.String(), Message: a.String() + " is left empty, since no step is given a provider's key"}))
			return ""
		}
		return r.input(role, a, at)
	})
}

// input declares the input that stands for a placeholder, and returns the native placeholder.
func (r *roles) input(role string, a ask, at *source.Node) string {
	var preset foreign.Preset
	if a.isVariable() {
		preset.Variable = a.key
	} else if stored := r.stored().Get(a.key); stored != nil && stored.Kind == source.String {
		preset.Value = &stored.Text
	}
	origin := &source.Node{File: at.File, Line: at.Place(diag.Problem{Near: a.String()}).Line}
	r.workflow.AddInput(a.name(), fmt.Sprintf("Stands for %s:%s in the role %s.", a.kind, a.key, role), preset, origin)
	return "{{inputs." + a.name() + "}}"
}

func readStoredInputs(opts foreign.Options, report *foreign.Report) *source.Node {
	if path := foreign.FindFile(foreign.Under(opts.Home, dataDir), "inputs.toml"); path != "" {
		return readTOML(path, report)
	}
	return nil
}
