// Package draft is the builder's side of a workflow: a file becomes a Draft that a page can edit,
// and a Draft becomes files and a verdict. It judges nothing itself, and writes nothing to disk.
package draft

import (
	"encoding/json"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/formats/arcturn"
)

// Draft is a workflow being edited. Exactly one field is set.
type Draft struct {
	// Outline is an arcturn file, which is edited in its own terms.
	Outline *arcturn.Outline `json:"outline,omitempty"`
	Native  *Native          `json:"native,omitempty"`
}

// Native is a Workflow, and all that was in its file.
type Native struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	// Spec is not decoded here, so that a wrong value is reported as it would be in a file.
	Spec      json.RawMessage    `json:"spec"`
	Run       *v1.WorkflowRun    `json:"run,omitempty"`
	Providers []v1.ModelProvider `json:"providers,omitempty"`
	// Others are the documents of other APIs, such as a Secret, as they were written.
	Others []string `json:"others,omitempty"`
}

// Editor imports and checks drafts.
type Editor struct {
	// Options say where the roles and skills are that a file names.
	Options formats.Options
}

// load leaves missing roles to the compiler, so that a file can be edited without its kit.
func (e Editor) load(f *source.File) (*formats.Document, diag.List) {
	e.Options.KeepMissingRoles = true
	return formats.LoadText(f, e.Options)
}

// Import reads a file of any format. Only the base of its name is used. The draft is nil if the
// file cannot be read; one that only fails to compile is imported, to be corrected.
func (e Editor) Import(name string, data []byte) (*Draft, diag.List) {
	f, problems := source.FromBytes(filepath.Base(name), data)
	if f == nil {
		return nil, problems
	}
	if formats.FormatOf(f) == formats.Arcturn {
		outline, problems := arcturn.ReadOutline(f)
		if problems.HasErrors() {
			return nil, problems
		}
		return &Draft{Outline: outline}, nil // Its warnings come back with every check.
	}
	document, problems := e.load(f)
	if document == nil || problems.HasErrors() {
		return nil, problems
	}
	native, err := nativeOf(document)
	if err != nil {
		return nil, diag.List{{File: f.Path, Message: err.Error()}}
	}
	native.Others = document.OtherTexts()
	return &Draft{Native: native}, problems
}

func nativeOf(document *formats.Document) (*Native, error) {
	spec, err := json.Marshal(document.Spec)
	return &Native{Metadata: document.Workflow().ObjectMeta, Spec: spec, Run: document.Run, Providers: document.Providers}, err
}
