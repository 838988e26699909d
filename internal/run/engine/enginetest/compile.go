package enginetest

import (
	"testing"

	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// Compile makes the program of a workflow's spec, written as YAML, with the input "hi". Every model
// name stands for itself. The program has been stored and read back, as after a restart.
func Compile(t testing.TB, spec string) *program.Program {
	t.Helper()
	return compileFor(t, spec, false)
}

// CompileForCluster is Compile for steps that run as Pods.
func CompileForCluster(t testing.TB, spec string) *program.Program {
	t.Helper()
	return compileFor(t, spec, true)
}

func compileFor(t testing.TB, spec string, cluster bool) *program.Program {
	t.Helper()
	var workflow v1.WorkflowSpec
	if err := yaml.UnmarshalStrict([]byte(spec), &workflow); err != nil {
		t.Fatal(err)
	}
	compiled, problems := compile.Workflow("test", workflow, compile.Options{Run: &compile.RunRequest{Name: "test-1", Input: "hi"}, Models: anyModel{}, Cluster: cluster})
	if compiled == nil {
		t.Fatalf("%s\nin:\n%s", problems, spec)
	}
	stored, err := compiled.Clone()
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

type anyModel struct{}

func (anyModel) Resolve(name string) (protocol.Model, string, error) {
	return protocol.Model{Provider: "test", ID: name, Protocol: v1.ProtocolOpenAI}, "", nil
}
