package cli

import (
	"maps"
	"strings"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/program"
)

// requestFlags say what one run asks of a workflow.
type requestFlags struct {
	set    []string
	budget v1.Limit
}

func (f *requestFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "give a declared input a value, as `NAME=VALUE`")
	limitFlags(cmd, &f.budget, "set the run's budget")
}

// spec is that of the file's own WorkflowRun, if it has one, with the flags laid over it.
func (f *requestFlags) spec(document *formats.Document) (v1.WorkflowRunSpec, error) {
	var spec v1.WorkflowRunSpec
	if document.Run != nil {
		spec = *document.Run.Spec.DeepCopy()
	}
	inputs := map[string]apiextensionsv1.JSON{}
	maps.Copy(inputs, spec.Inputs)
	for _, assignment := range f.set {
		name, value, err := compile.ParseInput(document.Spec.Inputs, assignment)
		if err != nil {
			return spec, usagef("--set: %w", err)
		}
		inputs[name] = value
	}
	spec.Inputs = inputs
	spec.Budget = client.WithLimit(spec.Budget, f.budget)
	return spec, nil
}

// compileRun reads the run's input into spec, and compiles the workflow for it. It checks all that
// it can first, since the input may be slow to come.
func compileRun(con console, w *client.Workflow, name string, spec *v1.WorkflowRunSpec, words []string, options compile.Options) (*program.Program, error) {
	options.Run = compile.RequestOf(name, *spec)
	options.Run.Input = "not read yet"
	p, problems := w.Compile(options)
	err := con.check(problems)
	triggered := spec.Event != nil && len(w.Spec.Triggers) > 0
	// Standard input may be another's, as in a shell's "while read" loop.
	if err == nil && (len(words) > 0 || !triggered && (p.ReadsInput || w.Spec.RequireInput)) {
		spec.Input, err = con.readInput(words, spec.Input)
	}
	if err != nil {
		return nil, err
	}
	if w.Spec.RequireInput && strings.TrimSpace(spec.Input) == "" {
		return nil, usagef("the workflow %s needs an input: give it as arguments, or on standard input", w.Name)
	}
	options.Run.Input = spec.Input
	if p, problems = w.Compile(options); p == nil {
		return nil, con.check(problems)
	}
	return p, nil
}
