package draft

import (
	"errors"
	"fmt"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
)

// nativeFile is native YAML, in which all can be changed.
type nativeFile struct {
	file *rewrite.YAML
	// document is the one that holds the workflow.
	document *rewrite.Value
}

// specOf finds the workflow in a document, even in one that still lacks its header.
func specOf(document *rewrite.Value) *rewrite.Value {
	switch kind := document.Get("kind").Scalar(); {
	case kind == "WorkflowRun":
		return document.Get("spec", "workflow")
	case kind == "Workflow" || kind == "" && document.Get("spec", stepsKey) != nil:
		return document.Get("spec")
	case kind == "" && document.Get(stepsKey) != nil:
		return document
	}
	return nil
}

func (f *nativeFile) root() *rewrite.Value             { return specOf(f.document) }
func (f *nativeFile) name() string                     { return f.document.Get("metadata", "name").Scalar() }
func (f *nativeFile) ops() []Op                        { return []Op{Set, Insert, Delete, Move, Rename} }
func (f *nativeFile) editable(*rewrite.Value) []string { return nil }
func (f *nativeFile) text() (string, error)            { return f.file.Text() }

func (f *nativeFile) apply(change Change) (outcome, error) {
	e, err := begin(f.root(), change)
	if err != nil {
		return outcome{}, err
	}
	switch renames := change.Op == Rename || change.Op == Set && change.Field == "name"; {
	case renames && e.step.parent == nil:
		err = f.rename(e.value)
	case renames:
		err = e.rename()
	case change.Op == Set:
		err = e.set()
	case change.Op == Insert:
		e.nameNewSteps()
		fallthrough
	default:
		err = e.rearrange()
	}
	if err != nil {
		return outcome{}, err
	}
	return e.finish(), nil
}

// rename names the workflow, also in a run that refers to it.
func (f *nativeFile) rename(name *rewrite.Value) error {
	if name.Kind != source.String {
		return errors.New("the workflow needs a name")
	}
	for _, document := range f.file.Documents {
		if ref := document.Get("spec", "workflowRef", "name"); ref != nil && ref.Text == f.name() && document.Get("kind").Scalar() == "WorkflowRun" {
			ref.Assign(name)
		}
	}
	return setField(f.document, []segment{{key: "metadata"}, {key: "name"}}, name, []string{"apiVersion", "kind", "metadata"})
}

func (e *edit) set() error {
	path, err := parseField(e.Field)
	switch {
	case err != nil:
		return err
	case path[0].key == "" || path[0].key == "name" || path[0].key == stepsKey || path[0].key == finallyKey:
		return fmt.Errorf("%s is not a field that can be set; insert, move, rename or delete a step", source.Quote(e.Field))
	case e.value.Kind == source.Null:
		clearField(e.step.Value, path)
		return nil
	}
	return setField(e.step.Value, path, e.value, e.step.keyOrder())
}
