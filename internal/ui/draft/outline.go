package draft

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/ui/draft/rewrite"
)

func (r *reading) outline() *Step {
	t, defaults := newTree(r.workflow.root()), r.defaults()
	steps := make([]*Step, len(t.nodes))
	for i, n := range t.nodes {
		step := &Step{
			Path: n.path, Name: n.name, Kind: n.kind(), Line: n.Line, EndLine: n.EndLine,
			Fields: map[string]any{}, Lines: map[string][2]int{}, Editable: r.workflow.editable(n.Value),
		}
		step.addFields(n.Value)
		step.Defaults = r.defaultsOf(n, defaults)
		switch steps[i] = step; n.list {
		case stepsKey:
			steps[n.parent.order].Steps = append(steps[n.parent.order].Steps, step)
		case finallyKey:
			steps[n.parent.order].Finally = append(steps[n.parent.order].Finally, step)
		}
	}
	steps[0].Name = r.workflow.name()
	return steps[0]
}

func (s *Step) addFields(v *rewrite.Value) {
	if v.Kind != source.Map {
		return
	}
	for _, field := range v.Children {
		if field.Line > 0 {
			s.Lines[field.Key] = [2]int{field.Line, field.EndLine}
		}
		if field.Key != "name" && field.Key != stepsKey && field.Key != finallyKey {
			s.Fields[field.Key] = field.Plain()
		}
	}
}

// defaults are those of the document, since another tool's are in no file.
func (r *reading) defaults() *rewrite.Value {
	if r.document == nil {
		return r.workflow.root().Get("defaults")
	}
	return valueOf(r.document.Spec.Defaults)
}

// valueOf is an object of the API as a value. It is null past the limits of a file.
func valueOf(object any) *rewrite.Value {
	data, _ := json.Marshal(object) // The API's types can be encoded.
	if v, err := rewrite.FromJSON(data); err == nil {
		return v
	}
	return &rewrite.Value{}
}

// defaultFields lists the defaults that a kind of step takes.
var defaultFields = map[string][]string{
	kindPrompt: {"timeout", "totalTimeout", "retries", "retryOn", "env", "role", "model", "fallbackModel", "session", "signals", "retryEmpty", "allowEmpty"},
	kindRun:    {"timeout", "totalTimeout", "retries", "retryOn", "env"},
	"push":     {"timeout", "totalTimeout", "retries", "retryOn"},
	"comment":  {"timeout", "totalTimeout", "retries", "retryOn"},
}

func (r *reading) defaultsOf(n *node, defaults *rewrite.Value) map[string]any {
	values := map[string]any{}
	for _, field := range defaultFields[n.kind()] {
		if v := defaults.Get(field); v != nil {
			values[field] = v.Plain()
		}
	}
	if r.document != nil && n.kind() == kindPrompt {
		name := n.Get("role").Scalar()
		if name == "" {
			name = defaults.Get("role").Scalar()
		}
		role := r.document.Spec.Roles[name]
		for field, model := range map[string]string{"model": role.Model, "fallbackModel": role.FallbackModel} {
			if model != "" {
				values[field] = model
			}
		}
	}
	maps.DeleteFunc(values, func(field string, _ any) bool { return n.has(field) })
	return values
}

// place gives a problem its step, its field and its columns.
func (r *reading) place(p diag.Problem, outline *Step) Problem {
	placed := Problem{Warning: p.Warning, Message: p.Message, Hint: p.Hint}
	if r.file == nil {
		placed.Line = p.Line
		return placed
	}
	if p.File != r.file.Path && p.File != "" {
		placed.Message = diag.Problem{File: p.File, Line: p.Line, Message: p.Message}.String()
		p.Line = 0
	}
	if placed.Line = p.Line; p.Line > 0 {
		placed.Column, placed.EndColumn = columns(r.file.Line(p.Line), strings.TrimSpace(p.Near))
	}
	if outline != nil {
		placed.Step, placed.Field = outline.locate(p)
	}
	return placed
}

// columns are those of a text within a line, or else of all that the line has.
func columns(line, near string) (first, end int) {
	if near == "" || !strings.Contains(line, near) {
		near = strings.TrimSpace(line)
	}
	before, _, _ := strings.Cut(line, near)
	first = len(utf16.Encode([]rune(before))) + 1
	return first, first + len(utf16.Encode([]rune(near)))
}

// locate finds the innermost step that has a problem's field, or else its line.
func (s *Step) locate(p diag.Problem) (step, field string) {
	for _, member := range slices.Concat(s.Steps, s.Finally) {
		if strings.HasPrefix(p.Field, member.Path) || p.Field == "" && member.Line <= p.Line && p.Line <= member.EndLine {
			return member.locate(p)
		}
	}
	if p.Field != "" {
		return s.Path, strings.TrimPrefix(strings.TrimPrefix(p.Field, s.Path), ".")
	}
	for key, lines := range s.Lines {
		if lines[0] <= p.Line && p.Line <= lines[1] {
			if field != "" { // They share the line.
				return s.Path, ""
			}
			field = key
		}
	}
	return s.Path, field
}
