package compile

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// Options are all that the compiler takes from outside the workflow.
type Options struct {
	// Run is nil to validate the workflow alone.
	Run *RunRequest
	// Roles is asked after the inline roles and before the built-in ones. It may be nil.
	Roles func(name string) (v1.AgentRoleSpec, bool)
	// Workflows finds what uses names, unless the workflow holds that itself. Its error ends the sentence
	// "uses names X, but". If it is nil, all are ErrUnchecked.
	Workflows func(name string) (v1.WorkflowSpec, error)
	// Models is nil to leave models unchecked.
	Models ModelResolver
	// Forges is nil to leave the repository as it is written.
	Forges Forges
	// Cluster says that steps run as Pods, in a workspace that starts empty or as a clone.
	Cluster bool
	// Local says that steps are about to run on this machine. With neither, they could run anywhere.
	Local bool
	// Replacement, if set, gives the prompts of a successor other models.
	Replacement *Replacement
	// Builtins are used in place of today's built-in roles. They come from the program of an earlier run.
	Builtins map[string]v1.AgentRoleSpec
	// Defaults are used in place of today's, unless they are nil.
	Defaults *Defaults
	// Lenient applies no rule and no limit, for a workflow that an earlier release accepted.
	Lenient bool
}

// Defaults are what applies where a workflow says nothing.
type Defaults struct {
	// Tools, MaxTurns and ProjectInstructions are those of a role.
	Tools               []v1.Tool
	MaxTurns            int32
	ProjectInstructions bool
	// MaxTransitions is that of a list with jumps.
	MaxTransitions int32
	// Copies is how many forEach copies run at once.
	Copies int32
	// LowAt is the percentage of a limit from which a budget is low.
	LowAt int32
}

func (o Options) defaults() Defaults {
	return ptr.Deref(o.Defaults, Defaults{Tools: allTools, MaxTurns: 200, ProjectInstructions: true, MaxTransitions: 100, Copies: 16, LowAt: 80})
}

// ModelResolver finds the model that a name or an alias stands for.
type ModelResolver interface {
	Resolve(name string) (model protocol.Model, warning string, err error)
}

// RunRequest is what someone asks of one run. The fields mean what they do in a WorkflowRun.
type RunRequest struct {
	Name   string
	Input  string
	Inputs map[string]apiextensionsv1.JSON
	// Event becomes the program's Run.Event. A successor has that of its predecessor.
	Event *v1.Event
	// Fork restricts the Pods of a run without an event as those of a fork's run.
	Fork bool
	// OwnClaim says that Baton made the claim of the Workspace, for a run that this one resumes.
	OwnClaim bool

	Budget    *v1.Budget
	Workspace *v1.Workspace
	Pod       *v1.PodSettings
}

// RequestOf is the request that a WorkflowRun makes.
func RequestOf(name string, spec v1.WorkflowRunSpec) *RunRequest {
	return &RunRequest{
		Name: name, Input: spec.Input, Inputs: spec.Inputs, Event: spec.Event,
		Budget: spec.Budget, Workspace: spec.Workspace, Pod: spec.Pod,
	}
}
