package draft

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/formats/arcturn"
	"baton.dev/baton/internal/workflow/formats/foreign"
	"baton.dev/baton/internal/workflow/formats/manifest"
)

// The names under which a draft is loaded. A workflow without a name takes theirs.
const (
	yamlFile     = "workflow.yaml"
	markdownFile = "workflow.md"
)

// Verdict is the result of checking a draft.
type Verdict struct {
	// Name is the one under which the workflow will be known.
	Name     string    `json:"name"`
	Valid    bool      `json:"valid"`
	Problems []Problem `json:"problems"`
	YAML     Export    `json:"yaml"`
	Markdown Export    `json:"markdown"`
	// Roles are the inline and the built-in ones.
	Roles []string `json:"roles"`
	// Native is an outline converted, for going on beyond what arcturn can say.
	Native *Native `json:"native,omitempty"`
}

// Export is a draft in one format. The text is empty where the format cannot say it.
type Export struct {
	Text string `json:"text"`
	// Problems are those of this format alone.
	Problems []Problem `json:"problems"`
}

// Problem is an error or a warning at a field of the draft.
type Problem struct {
	// Field is a path from the outline or from the spec, or metadata.name. It is empty for the whole.
	Field   string `json:"field"`
	Warning bool   `json:"warning"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Step is the path of the step that holds the field.
	Step string `json:"step,omitempty"`
	// Line and the columns count from 1, in UTF-16 units. They are 0 for a problem with no place in the text.
	Line      int `json:"line,omitempty"`
	Column    int `json:"column,omitempty"`
	EndColumn int `json:"endColumn,omitempty"`
}

// ErrEmpty is returned for a Draft with no field set.
var ErrEmpty = errors.New("the draft has neither an outline nor a native workflow")

// Check writes a draft as a file, and has that loaded and compiled as `baton validate` would.
func (e Editor) Check(d Draft) (*Verdict, error) {
	switch {
	case d.Outline != nil:
		return e.checkOutline(d.Outline)
	case d.Native != nil:
		return e.checkNative(*d.Native)
	}
	return nil, ErrEmpty
}

func (e Editor) checkOutline(outline *arcturn.Outline) (*Verdict, error) {
	text, fields := outline.Markdown()
	document, problems := e.validate(markdownFile, text, nil)
	verdict := verdictOf(document, problems, func(p diag.Problem) string {
		if p.File != markdownFile || p.Line < 1 || p.Line > len(fields) {
			return ""
		}
		return fields[p.Line-1]
	})
	verdict.Markdown.Text = text
	if document == nil {
		return verdict, nil
	}
	verdict.warnOfName("frontmatter.name", outline.Frontmatter["name"])
	converted, err := document.Manifest()
	verdict.YAML.Text = string(converted)
	if err == nil {
		verdict.Native, err = nativeOf(document)
	}
	return verdict, err
}

func (e Editor) checkNative(native Native) (*Verdict, error) {
	typed := native.Metadata.Name
	if len(validation.IsDNS1123Subdomain(typed)) > 0 {
		native.Metadata.Name = foreign.ObjectName(typed, yamlFile)
	}
	text, err := manifest.Marshal(map[string]any{
		"apiVersion": v1.GroupVersion.String(), "kind": "Workflow", "metadata": native.Metadata, "spec": native.Spec,
	})
	if err != nil {
		return nil, err
	}
	document, problems := e.validate(yamlFile, string(text), native.Run)
	verdict := verdictOf(document, problems, fieldFinder(text))
	verdict.YAML.Text = string(text)
	if document == nil {
		return verdict, nil
	}
	verdict.warnOfName("metadata.name", typed)
	// A problem without a field may be a value that was not decoded, and is missing from the document.
	if !slices.ContainsFunc(problems, func(p diag.Problem) bool { return !p.Warning && p.Field == "" }) {
		verdict.YAML.Text, err = native.manifest(*document)
	}
	if verdict.Valid {
		markdown, problems := formats.ToArcturn(document)
		verdict.Markdown = Export{Text: string(markdown), Problems: place(problems, fieldFinder(text))}
	}
	return verdict, err
}

// manifest puts the checked workflow back among the other objects of its file.
func (n Native) manifest(document formats.Document) (string, error) {
	document.Providers, document.Run = n.Providers, n.Run.DeepCopy()
	switch run := document.Run; {
	case run == nil:
	case run.Spec.WorkflowRef != nil:
		run.Spec.WorkflowRef.Name = document.Name
	case run.Name != "":
		run.Name = document.Name
	case foreign.ObjectName(run.GenerateName, yamlFile) != document.Name:
		run.GenerateName = document.Name + "-"
	}
	text, err := document.Manifest()
	return strings.Join(append([]string{string(text)}, n.Others...), "---\n"), err
}

func (e Editor) validate(name, text string, run *v1.WorkflowRun) (*formats.Document, diag.List) {
	f, problems := source.FromBytes(name, []byte(text))
	if f == nil {
		return nil, problems
	}
	document, problems := e.load(f)
	if document == nil {
		return nil, problems
	}
	options := compile.Options{Roles: e.Options.Roles}
	if run != nil {
		options.Run = compile.RequestOf(document.Name, run.Spec)
	}
	_, more := compile.Workflow(document.Name, document.Spec, options)
	return document, append(problems, document.Locate(more)...)
}

func verdictOf(document *formats.Document, problems diag.List, fieldOf func(diag.Problem) string) *Verdict {
	verdict := &Verdict{Name: foreign.Stem(yamlFile), Valid: !problems.HasErrors(), Problems: place(problems, fieldOf), Roles: compile.BuiltinRoles()}
	if document != nil {
		verdict.Name = document.Name
		verdict.Roles = foreign.Distinct(slices.Sorted(maps.Keys(document.Spec.Roles)), verdict.Roles)
	}
	return verdict
}

func (v *Verdict) warnOfName(field, typed string) {
	if typed != v.Name {
		v.Problems = append(v.Problems, Problem{Field: field, Warning: true, Message: fmt.Sprintf("the name will become %q", v.Name)})
	}
}

func place(problems diag.List, fieldOf func(diag.Problem) string) (placed []Problem) {
	for _, p := range problems {
		if p.File != "" && p.File != yamlFile && p.File != markdownFile {
			p.Message = p.File + ": " + p.Message
		}
		placed = append(placed, Problem{Field: fieldOf(p), Warning: p.Warning, Message: p.Message, Hint: p.Hint})
	}
	return placed
}

// fieldFinder gives a problem's own field, or else the one at its line of a native file.
func fieldFinder(text []byte) func(diag.Problem) string {
	var root *source.Node
	return func(p diag.Problem) string {
		if p.Field != "" || p.File != yamlFile || p.Line == 0 {
			return p.Field
		}
		if root == nil {
			f, _ := source.FromBytes(yamlFile, text)
			if f == nil {
				return ""
			}
			root, _ = source.ParseOneYAML(f)
		}
		return strings.TrimPrefix(strings.TrimPrefix(pathAt(root, p.Line), ".spec"), ".")
	}
}

func pathAt(n *source.Node, line int) string {
	for i, child := range slices.Backward(n.Members()) {
		switch {
		case child.Line > line:
		case n.Kind == source.List:
			return fmt.Sprintf("[%d]", i) + pathAt(child, line)
		default:
			return "." + child.Key + pathAt(child, line)
		}
	}
	return ""
}
