package migrate

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// planV1 is what version 1 stored in the place of a program. Its spec has the run's overrides, and
// every role that a step names.
type planV1 struct {
	Name    string          `json:"name"`
	Spec    v1.WorkflowSpec `json:"spec"`
	Cluster bool            `json:"cluster"`
	Run     struct {
		Name   string                          `json:"name"`
		Input  string                          `json:"input"`
		Inputs map[string]apiextensionsv1.JSON `json:"inputs"`
	} `json:"run"`
	Models modelsV1 `json:"models"`
}

// modelsV1 has the model that each name stood for.
type modelsV1 map[string]protocol.Model

func (m modelsV1) Resolve(name string) (protocol.Model, string, error) {
	model, found := m[name]
	if !found {
		return model, "", errors.New("it was not stored")
	}
	model.Traits = providers.TraitsOf(model)
	return model, "", nil
}

// Version 1 did not store the system prompt of steps whose role has none. Each built-in prompt
// ended with the common one.
var (
	//go:embed v1/default.md
	defaultPromptV1 string
	//go:embed v1/common.md
	commonPromptV1 string

	builtinRolesV1 = []string{"architect", "developer", "developer:general", "developer:brief", "qa", "qa-adversarial", "researcher:general"}
)

// defaultsV1 were not stored either.
var defaultsV1 = compile.Defaults{
	Tools:    []v1.Tool{v1.ToolRead, v1.ToolWrite, v1.ToolEdit, v1.ToolBash, v1.ToolGrep, v1.ToolGlob},
	MaxTurns: 200, MaxTransitions: 100, Copies: 16, LowAt: 80,
}

// LoadProgram reads the program that a started run has stored.
func LoadProgram(ctx context.Context, store records.Store, status *v1.WorkflowRunStatus) (*program.Program, error) {
	if status.State.Version > v1.StateVersion {
		return nil, fmt.Errorf("the run cannot be read: %w", v1.ErrNewer)
	}
	record, _, err := records.Load(ctx, store, status.State.Program)
	if err != nil {
		return nil, fmt.Errorf("loading the run's program: %w", err)
	}
	stored, err := Program(record)
	if errors.Is(err, program.ErrUnreadable) {
		err = &records.Error{Op: "reading", Ref: status.State.Program, Err: fmt.Errorf("%w: %w", records.ErrCorrupt, err)}
	}
	return stored, err
}

// Program reads a run's program from its record, in any layout.
func Program(record *records.Record) (*program.Program, error) {
	if record.Version != 1 {
		return program.Decode(record.Program)
	}
	var plan planV1
	if err := json.Unmarshal(record.Program, &plan); err != nil {
		return nil, fmt.Errorf("%w: %w", program.ErrUnreadable, err)
	}
	builtins := map[string]v1.AgentRoleSpec{"": {System: defaultPromptV1 + "\n" + commonPromptV1}}
	for name, role := range plan.Spec.Roles {
		if slices.Contains(builtinRolesV1, name) && strings.HasSuffix(role.System, commonPromptV1) {
			builtins[name] = role
			delete(plan.Spec.Roles, name)
		}
	}
	compiled, problems := compile.Workflow(plan.Name, plan.Spec, compile.Options{
		Run:    &compile.RunRequest{Name: plan.Run.Name, Input: plan.Run.Input, Inputs: plan.Run.Inputs},
		Models: plan.Models, Cluster: plan.Cluster, Builtins: builtins, Defaults: &defaultsV1, Lenient: true,
	})
	if compiled == nil {
		return nil, fmt.Errorf("%w: %s", program.ErrUnreadable, problems)
	}
	dropTextOfSpans(compiled)
	compiled.JournalOfLatestVisits, compiled.IgnoresFailedBranches = compiled.ReadsJournal, true
	if !plan.Cluster {
		AskBeforePush(compiled)
	}
	return compiled, nil
}

// AskBeforePush gives each push an approval. A local run of version 1 works in its user's own
// checkout, and has no snapshot that tells its changes from theirs. So do its successors.
func AskBeforePush(p *program.Program) {
	for _, step := range p.Steps {
		if step.Kind == program.KindPush && step.Approval == nil {
			step.Approval = &program.Approval{Push: step.Name}
		}
	}
}
