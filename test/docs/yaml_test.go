package docs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark/ast"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/workflowtest"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/spend/quota"
	"baton.dev/baton/internal/spend/scripted"
	"baton.dev/baton/internal/workflow/compile"
)

var (
	hereDocument = regexp.MustCompile(`(?s)<<'EOF'\n(apiVersion:.*?\n)EOF\n`)
	separator    = regexp.MustCompile(`(?m)^---\n`)
)

func TestYAMLInTheManualIsValid(t *testing.T) {
	c := newChecker(t)
	for _, p := range pages(t) {
		if p.path == filepath.Join(root, "docs", "steps.md") {
			continue // The tests of internal/workflow/program check this one.
		}
		for node := range p.nodes() {
			for _, text := range yamlOf(node, p.source) {
				if err := c.check(text); err != nil {
					t.Errorf("%s:\n%s\n%v", p.path, text, err)
				}
			}
		}
	}
}

func TestManifestsAmongTheExamplesAreValid(t *testing.T) {
	c := newChecker(t)
	for _, path := range files(t, ".yaml", "examples", "internal/cli/scaffold") {
		text, err := os.ReadFile(path)
		if err == nil && strings.Contains(string(text), v1.GroupVersion.String()) {
			err = c.check(string(text))
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestFaultyYAMLIsNoticed(t *testing.T) {
	const head = "apiVersion: baton.dev/v1alpha1\nmetadata: {name: a}\n"
	c := newChecker(t)
	for text, want := range map[string]string{
		head + "kind: Workflow\nspec: {steps: [{name: a, promt: b}]}":       "promt",
		head + "kind: Workflow\nspec: {steps: [{name: a, run: 'x {{b}}'}]}": "steps[0].run",
		head + "kind: SpendQuota\nspec: {usd: 1, period: Day, timeZone: X}": "timeZone",
		"budget: {uds: 1}":    "uds",
		"replies: [{txt: a}]": "txt",
	} {
		if err := c.check(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want an error about %s", text, err, want)
		}
	}
}

// yamlOf gives a YAML block, or the manifests that a shell block has as here-documents.
func yamlOf(node ast.Node, source []byte) (texts []string) {
	block, isCode := node.(*ast.FencedCodeBlock)
	// What a guide has its reader do outside the terminal is in another tool's format.
	if !isCode || block.Info != nil && strings.Contains(string(block.Info.Value(source)), " do=") {
		return nil
	}
	text := string(block.Lines().Value(source))
	if string(block.Language(source)) == "yaml" {
		return []string{text}
	}
	for _, match := range hereDocument.FindAllStringSubmatch(text, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

type checker struct{ schema *jsonschema.Schema }

func newChecker(t *testing.T) checker {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(root, "config", "schema", "baton.json"))
	if err != nil {
		t.Fatal(err)
	}
	return checker{schema}
}

func (c checker) check(text string) (err error) {
	for _, document := range separator.Split(text, -1) {
		err = errors.Join(err, c.checkDocument(document))
	}
	return err
}

func (c checker) checkDocument(text string) error {
	var fields map[string]any
	if err := yaml.UnmarshalStrict([]byte(text), &fields); err != nil {
		return err
	}
	switch version := fields["apiVersion"]; {
	case len(fields) == 0:
		return nil
	case version == nil:
		return checkFragment(text)
	case strings.HasPrefix(fmt.Sprint(version), v1.GroupVersion.Group):
		return errors.Join(c.schema.Validate(fields), checkObject(fields["kind"], text))
	}
	return nil
}

// checkObject applies the rules that a schema cannot.
func checkObject(kind any, text string) error {
	switch kind {
	case "Workflow":
		return as(text, func(w *v1.Workflow) diag.List { return problemsOf(&w.Spec) })
	case "ModelProvider":
		return as(text, providers.Validate)
	case "SpendQuota":
		return as(text, func(q *v1.SpendQuota) diag.List { return quota.Validate(q.Spec) })
	}
	return nil
}

// kustomization has the fields of kustomize that the manual uses.
type kustomization struct {
	Resources []string            `json:"resources"`
	Images    []map[string]string `json:"images"`
}

// checkFragment passes a text that is valid as any of the things that the manual shows parts of.
func checkFragment(text string) error {
	_, scriptProblems := scripted.Parse([]byte(text))
	faults := []error{
		checkObject("Workflow", text), as(text, problemsOf), as[v1.AgentRoleSpec](text, nil), errorOf(scriptProblems),
		as[workflowtest.File](text, nil), as[workflowtest.Case](text, nil), as[workflowtest.Expect](text, nil), as[kustomization](text, nil),
	}
	for _, fault := range faults {
		if fault == nil {
			return nil
		}
	}
	return errors.Join(faults...)
}

// compile gives a step to a part of a workflow that has none.
func problemsOf(spec *v1.WorkflowSpec) diag.List {
	if len(spec.Steps) == 0 {
		spec.Steps = []v1.Step{{Name: "any", Prompt: "Anything."}}
	}
	_, problems := compile.Workflow("example", *spec, compile.Options{})
	return problems
}

// as decodes the text as Baton does, and then validates it, unless validate is nil.
func as[T any](text string, validate func(*T) diag.List) error {
	file, problems := source.FromBytes(fmt.Sprintf("as %T", *new(T)), []byte(text))
	if file == nil {
		return errorOf(problems)
	}
	documents, problems := source.ParseYAML(file)
	for _, document := range documents {
		value := new(T)
		problems = append(problems, source.Decoder{}.Decode(document, value)...)
		if validate != nil && !problems.HasErrors() {
			problems = append(problems, validate(value)...)
		}
	}
	return errorOf(problems)
}

func errorOf(problems diag.List) error {
	if problems.HasErrors() {
		return errors.New(problems.String())
	}
	return nil
}
