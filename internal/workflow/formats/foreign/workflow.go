package foreign

import (
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

// Workflow is a native workflow, and where each part of it was written.
type Workflow struct {
	Name        string
	Annotations map[string]string
	Spec        v1.WorkflowSpec
	// Origin has the shape of Spec. Where it ends, problems are put at the nearest node.
	Origin *source.Node
	// Presets are kept apart from Spec, which may be published.
	Presets map[string]Preset
	// ClusterWarnings apply only if the workflow is sent to a cluster.
	ClusterWarnings diag.List
}

// Preset says where the other tool finds the value of an input on this machine.
type Preset struct {
	// Value is from one of the user's own files. Without one, Variable names an environment variable.
	Value    *string
	Variable string
}

// AddInput declares an input that has no default, unless it is declared already.
func (w *Workflow) AddInput(name, description string, preset Preset, origin *source.Node) {
	if _, declared := w.Spec.Inputs[name]; declared {
		return
	}
	if w.Spec.Inputs == nil {
		w.Spec.Inputs, w.Presets = map[string]v1.Input{}, map[string]Preset{}
	}
	w.Spec.Inputs[name], w.Presets[name] = v1.Input{Description: description}, preset
	w.addOrigin("inputs", name, origin)
}

// AddRole puts a role inline. Its origin is nil when it came from no file.
func (w *Workflow) AddRole(name string, role v1.AgentRoleSpec, origin *source.Node) {
	if w.Spec.Roles == nil {
		w.Spec.Roles = map[string]v1.AgentRoleSpec{}
	}
	w.Spec.Roles[name] = role
	w.addOrigin("roles", name, origin)
}

// MissingRoles lists the roles that are named but not inline.
func (w *Workflow) MissingRoles() []string {
	var named []string
	if w.Spec.Defaults != nil {
		named = append(named, w.Spec.Defaults.Role)
	}
	for _, step := range AllSteps(w.Spec.Steps, w.Spec.Finally) {
		named = append(named, step.Role)
	}
	return slices.DeleteFunc(Distinct(named), func(name string) bool {
		_, inline := w.Spec.Roles[name]
		return inline || name == ""
	})
}

func (w *Workflow) addOrigin(field, name string, origin *source.Node) {
	members := w.Origin.Get(field)
	if members == nil {
		members = &source.Node{File: w.Origin.File, Line: w.Origin.Line}
	}
	w.Origin = w.Origin.With(field, members.With(name, origin))
}

// Step is a native step and where it was written.
type Step struct {
	v1.Step
	Origin *source.Node
}

// SetSteps sets the members of a group.
func (s *Step) SetSteps(members ...Step) { s.Steps, s.Origin = split(members, s.Origin) }

// SetSteps sets the top-level steps.
func (w *Workflow) SetSteps(steps []Step) { w.Spec.Steps, w.Origin = split(steps, w.Origin) }

func split(members []Step, parent *source.Node) ([]v1.Step, *source.Node) {
	var steps []v1.Step
	list := &source.Node{File: parent.File, Line: parent.Line, Kind: source.List}
	for _, member := range members {
		steps, list.Children = append(steps, member.Step), append(list.Children, member.Origin)
	}
	return steps, parent.With("steps", list)
}

// AllSteps lists every step of the lists, each group before its members and its finally steps.
func AllSteps(lists ...[]v1.Step) (all []*v1.Step) {
	for _, steps := range lists {
		for i := range steps {
			all = append(append(all, &steps[i]), AllSteps(steps[i].Steps, steps[i].Finally)...)
		}
	}
	return all
}
