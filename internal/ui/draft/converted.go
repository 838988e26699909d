package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/ui/draft/rewrite"
	"baton.dev/baton/internal/workflow/formats"
)

// convertedFile is an octomind or a pikit file. It is shown as the native workflow that it becomes,
// and only the texts that it has already can be changed.
type convertedFile struct {
	spec *rewrite.Value
	// written has, for the workflow and its steps, the strings of the file by their native names.
	written map[*rewrite.Value]map[string]*rewrite.Value
	write   func() (string, error)
}

// textFields gives the native names of the other tools' texts.
var textFields = map[string]string{"description": "description", "prompt": "prompt", "command": "run", "role": "role", "model": "model", "workdir": "workdir"}

// newConverted takes a document that is nil if the file has errors. Its steps are then listed as they are written.
func newConverted(file *rewrite.Value, document *formats.Document, write func() (string, error)) *convertedFile {
	f := &convertedFile{written: map[*rewrite.Value]map[string]*rewrite.Value{}, write: write}
	if document == nil {
		f.spec = f.sketch(file)
	} else {
		f.spec = valueOf(document.Spec)
		f.match(file, document)
	}
	if name := file.Get("name"); name != nil && name.Kind == source.String {
		f.written[f.spec]["name"] = name
	}
	return f
}

func writtenMembers(step *rewrite.Value) []*rewrite.Value {
	return slices.Concat(step.Get(stepsKey).Items(), step.Get("run").Items())
}

func (f *convertedFile) sketch(written *rewrite.Value) *rewrite.Value {
	step := &node{Value: &rewrite.Value{Kind: source.Map}}
	step.put("name", rewrite.String(cmp.Or(written.Get("id").Scalar(), written.Get("name").Scalar())))
	f.link(step, written, func(string) bool { return true })
	if members := writtenMembers(written); len(members) > 0 {
		list := &rewrite.Value{Kind: source.List}
		for _, member := range members {
			list.Children = append(list.Children, f.sketch(member))
		}
		step.put(stepsKey, list)
	}
	return step.Value
}

// match finds each native step in the file, by the line that the converter gives it.
func (f *convertedFile) match(file *rewrite.Value, document *formats.Document) {
	byLine := map[int][]*rewrite.Value{}
	for pending := writtenMembers(file); len(pending) > 0; pending = append(pending[1:], writtenMembers(pending[0])...) {
		byLine[pending[0].Line] = append(byLine[pending[0].Line], pending[0])
	}
	steps := newTree(f.spec).nodes
	f.link(steps[0], file, func(field string) bool { return field == "description" })
	for _, step := range steps[1:] {
		for _, at := range document.Locate(diag.List{{Field: step.path}}) {
			step.Line, step.EndLine = at.Line, at.Line
		}
		if found := byLine[step.Line]; len(found) == 1 {
			f.link(step, found[0], func(field string) bool { return step.kind() == kindPrompt && field != kindRun || step.kind() == field })
		}
	}
}

// link shows the step's texts as they are written, since that is what gets edited.
func (f *convertedFile) link(step *node, written *rewrite.Value, applies func(field string) bool) {
	step.Line, step.EndLine, f.written[step.Value] = written.Line, written.EndLine, map[string]*rewrite.Value{}
	for key, field := range textFields {
		if text := written.Get(key); text != nil && text.Kind == source.String && applies(field) {
			step.put(field, rewrite.String(text.Text))
			shown := step.Get(field)
			shown.Line, shown.EndLine, f.written[step.Value][field] = text.Line, text.EndLine, text
		}
	}
}

func (f *convertedFile) root() *rewrite.Value  { return f.spec }
func (f *convertedFile) name() string          { return f.written[f.spec]["name"].Scalar() }
func (f *convertedFile) ops() []Op             { return []Op{Set} }
func (f *convertedFile) text() (string, error) { return f.write() }

func (f *convertedFile) editable(step *rewrite.Value) []string {
	fields := slices.AppendSeq([]string{}, maps.Keys(f.written[step]))
	slices.Sort(fields)
	return fields
}

func (f *convertedFile) apply(change Change) (outcome, error) {
	e, err := begin(f.spec, change)
	if err != nil {
		return outcome{}, err
	}
	text := f.written[e.step.Value][change.Field]
	switch {
	case text == nil:
		return outcome{}, fmt.Errorf("%s is no text that this file has there; use the editor, or convert it to native YAML", source.Quote(change.Field))
	case e.value.Kind != source.String && e.value.Kind != source.Null:
		return outcome{}, errors.New("the value must be a text")
	}
	text.Text = e.value.Text
	return outcome{step: change.Step}, nil
}
