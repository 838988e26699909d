package compile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	k8sjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func decode[T any](t tester, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatalf("the test's YAML is faulty: %v", err)
	}
	return value
}

func problemsOf(t tester, workflow string, opts compile.Options) diag.List {
	t.Helper()
	compiled, problems := compile.Workflow("test", decode[v1.WorkflowSpec](t, workflow), opts)
	if (compiled == nil) != problems.HasErrors() {
		t.Fatalf("the program is %v, with these problems:\n%s", compiled, problems)
	}
	return problems
}

func compileYAML(t tester, workflow string, opts compile.Options) *program.Program {
	t.Helper()
	return compileSpec(t, decode[v1.WorkflowSpec](t, workflow), opts)
}

func compileSpec(t tester, spec v1.WorkflowSpec, opts compile.Options) *program.Program {
	t.Helper()
	compiled, problems := compile.Workflow("test", spec, opts)
	if compiled == nil {
		t.Fatalf("unexpected errors:\n%s", problems)
	}
	// What runs is the program as it was stored.
	stored, err := compiled.Clone()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return stored
}

// wantProblem checks that there is one problem, whose printed form has the text, or that there
// is none if the text is empty.
func wantProblem(t *testing.T, problems diag.List, text string) {
	t.Helper()
	if text == "" && len(problems) == 0 {
		return
	}
	if text == "" || len(problems) != 1 || !strings.Contains(problems[0].String(), text) {
		t.Errorf("want the problem %q, got:\n%s", text, problems)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// afterTwoSteps is a workflow in which the given step, named "s", can read every kind of name.
func afterTwoSteps(t tester, step v1.Step) v1.WorkflowSpec {
	spec := decode[v1.WorkflowSpec](t, `
inputs:
  count: {type: integer, default: 3}
  ratio: {type: number, default: 2}
  dry-run: {type: boolean, default: true}
  names: {type: list, default: [a, "<b>", 7]}
steps: [{name: a, prompt: x}, {name: b-c, prompt: x}]`)
	step.Name = "s"
	spec.Steps = append(spec.Steps, v1.Step{Name: "each", ForEach: &v1.ForEach{Items: "[1]"}, Loop: &v1.Loop{Max: 2}, Steps: []v1.Step{step}})
	return spec
}

// assign renders the step "s" of afterTwoSteps.
func assign(t tester, step v1.Step, s *scope) (protocol.Assignment, error) {
	t.Helper()
	compiled := compileSpec(t, afterTwoSteps(t, step), compile.Options{Run: &compile.RunRequest{Name: "run-1", Input: s.input}})
	s.run = compiled.Run
	return compiled.Assignment(compiled.Step("s"), s, false)
}

func stepProblems(t tester, step v1.Step) diag.List {
	t.Helper()
	_, problems := compile.Workflow("test", afterTwoSteps(t, step), compile.Options{})
	return problems
}

var errUnreadable = errors.New("the record cannot be read")

// scope has an output for each step that has succeeded. The outputs of others cannot be read.
type scope struct {
	run     expr.Run
	input   string
	outputs map[string]string
	reads   int
}

func (s *scope) Run() expr.Run                   { return s.run }
func (s *scope) Prev() (string, error)           { return "previous", nil }
func (s *scope) Journal() string                 { return "the journal" }
func (s *scope) Item() (any, error)              { return map[string]any{"id": int64(9007199254740993)}, nil }
func (s *scope) Index() int                      { return 4 }
func (s *scope) Iteration() int                  { return 2 }
func (s *scope) Step(name string) expr.StepState { return stepState{s, name} }

type stepState struct {
	scope *scope
	name  string
}

func (s stepState) Output() (string, error) {
	s.scope.reads++
	if !s.Succeeded() {
		return "", errUnreadable
	}
	return s.scope.outputs[s.name], nil
}

func (s stepState) JSON() (value any, err error) {
	output, err := s.Output()
	if err == nil {
		err = k8sjson.Unmarshal([]byte(output), &value)
	}
	return value, err
}

func (s stepState) Outputs() (expr.List, error) {
	output, err := s.Output()
	return expr.List{Len: 1, Read: func(int) (any, error) { return output, nil }}, err
}

func (s stepState) Results() (expr.List, error) { return expr.List{}, nil }

func (s stepState) Decision() (expr.Decision, error) { return expr.Decision{}, nil }

func (s stepState) Succeeded() bool {
	_, found := s.scope.outputs[s.name]
	return found
}

func (s stepState) Patch() (string, error) { return "patch of " + s.name, nil }
func (s stepState) Failed() bool           { return !s.Succeeded() }
func (s stepState) Skipped() bool          { return false }
func (s stepState) Visits() int            { return 1 }

// models resolves the names that it holds, and takes a tier for the default with a warning.
type models map[string]protocol.Model

func (m models) Resolve(name string) (protocol.Model, string, error) {
	if model, found := m[name]; found {
		return model, "", nil
	}
	if strings.HasPrefix(name, "tier:") {
		return m["default"], "the tier is unknown", nil
	}
	return protocol.Model{}, "", errors.New("no provider has it")
}

var someModels = models{
	"default": {Provider: "acme", ID: "big", Protocol: v1.ProtocolOpenAI},
	"fast":    {Provider: "acme", ID: "small", Protocol: v1.ProtocolOpenAI},
	"claude":  {Provider: "anthropic", ID: "claude", Protocol: v1.ProtocolAnthropic},
	"free":    {Provider: "home", ID: "llama", Protocol: v1.ProtocolOpenAI, Unpriced: true},
}
