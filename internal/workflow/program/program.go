// Package program is what a run stores and the engine runs: a workflow with its defaults, roles,
// prompts, scripts and models resolved. Nothing here validates, so a program that was made once
// can always be loaded.
package program

import (
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// Limits on a run.
const (
	// MaxItems is the length of the longest list that a forEach takes.
	MaxItems = 10_000
	// MaxAttempts is the number of attempts that one run may make.
	MaxAttempts = 100_000
)

// internalTimeout ends an internal step whose remote never answers.
const internalTimeout = 30 * time.Minute

// Program is a compiled workflow, with what one run asked of it. It does not change once it is linked.
type Program struct {
	// Name is the workflow's name.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`

	// Cluster says that the steps run as Pods.
	Cluster bool `json:"cluster,omitempty"`
	// Debug is set for a run that only holds a Pod open on another run's files. It takes no snapshots.
	Debug bool `json:"debug,omitempty"`

	Run             expr.Run         `json:"run,omitzero"`
	Inputs          map[string]Input `json:"inputs,omitempty"`
	InputWhitespace v1.Whitespace    `json:"inputWhitespace,omitempty"`
	// Site is the forge on which a local run comments. Without one, its comments are only shown.
	Site protocol.ForgeSite `json:"site,omitzero"`
	// FixedInputs have chosen a model or the repository, so a run that keeps this program cannot change them.
	FixedInputs []string `json:"fixedInputs,omitempty"`

	// Budget has the limits that were written. The installation supplies the rest when the run starts.
	Budget v1.Budget `json:"budget,omitzero"`
	// Fast is the model that a low budget downgrades to.
	Fast protocol.Model `json:"fast,omitzero"`
	// FallbackModel is the name of the fallback of steps that have none of their own.
	FallbackModel string        `json:"fallbackModel,omitempty"`
	Workspace     *v1.Workspace `json:"workspace,omitempty"`
	Notify        *v1.Notify    `json:"notify,omitempty"`
	// Repository is set if that of the Workspace is reached through a Forge, and Checkout if it starts at the event's commit.
	Repository *protocol.Repository `json:"repository,omitempty"`
	Checkout   *protocol.Checkout   `json:"checkout,omitempty"`
	// Fork is set where Pods work on the files of a fork. LeftOut names what the Workspace lacks for that.
	Fork    bool     `json:"fork,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Caches are those of the Workspace that last across runs.
	Caches []Cache `json:"caches,omitempty"`
	// Pod lies under the settings of roles and steps.
	Pod v1.PodSettings `json:"pod,omitzero"`

	// Roles has the roles that steps use. The one with the empty name is for steps that name none.
	Roles  map[string]*Role    `json:"roles"`
	Skills map[string]v1.Skill `json:"skills,omitempty"`
	// Builtins are the built-in roles that were used, as Baton defined them then. A run that resumes
	// this one keeps them, so that an upgrade makes it repeat no step.
	Builtins map[string]v1.AgentRoleSpec `json:"builtins,omitempty"`
	// DefaultTools are those of a role that lists none. A successor keeps them, for the same reason.
	DefaultTools []v1.Tool `json:"defaultTools,omitempty"`
	// DefaultProjectInstructions is Baton's default for a role. A successor keeps that too.
	DefaultProjectInstructions bool `json:"defaultProjectInstructions,omitempty"`

	// Root is the workflow itself, as a nameless group.
	Root *Step `json:"root"`
	// ReadsJournal is set when some template uses {{journal}}.
	ReadsJournal bool `json:"readsJournal,omitempty"`
	// JournalOfLatestVisits keeps the journal as a run of version 1 read it. A successor keeps that
	// too, so that the steps which quoted it are not paid for again.
	JournalOfLatestVisits bool `json:"journalOfLatestVisits,omitempty"`
	// IgnoresFailedBranches keeps a failed copy or member out of the fingerprints after it, as a run of
	// version 1 did. A successor keeps that too.
	IgnoresFailedBranches bool `json:"ignoresFailedBranches,omitempty"`
	// ReadsInput is set when some step reads the run's input. Only whoever starts a run needs to know.
	ReadsInput bool `json:"-"`
	// UsesEvent is set when a step reads the event, or comments. That too is only for whoever starts a run.
	UsesEvent bool `json:"-"`

	// Steps holds every step but the roots, each group before its members.
	Steps  []*Step `json:"-"`
	byName map[string]*Step
}

// Role is what the steps with one role share. A run step takes only Budget, Pod and Secrets.
type Role struct {
	System     template.Template       `json:"system,omitempty"`
	Settings   v1.ModelSettings        `json:"settings,omitzero"`
	Tools      []v1.Tool               `json:"tools,omitempty"`
	MCPServers map[string]v1.MCPServer `json:"mcpServers,omitempty"`
	Skills     []string                `json:"skills,omitempty"`
	MaxTurns   int32                   `json:"maxTurns"`
	Harness    v1.Harness              `json:"harness,omitempty"`
	Budget     *v1.Limit               `json:"budget,omitempty"`
	Pod        v1.PodSettings          `json:"pod,omitzero"`

	Secrets map[string]v1.SecretSource `json:"secrets,omitempty"`

	ProjectInstructions bool `json:"projectInstructions,omitempty"`
}

// Link fills in the fields that are not stored, from those that are.
func (p *Program) Link() {
	p.Run.Inputs = decodeInputs(p.Inputs)
	p.Steps, p.byName = nil, map[string]*Step{}
	p.link(p.Root)
	for name, kind := range map[string]Kind{ReviewStep: KindReview, RestoreStep: KindRestore, CachesStep: KindCaches} {
		p.byName[name] = &Step{Name: name, Kind: kind, Leaf: Leaf{AttemptTimeout: internalTimeout}}
		p.link(p.byName[name])
	}
}

func (p *Program) link(step *Step) {
	step.Role = p.own(step).Roles[step.RoleName]
	if step.IsLeaf() {
		step.Shape = shapeOf(step, p.podAround(step), p.Fork)
	}
	step.LinkNeeds()
	for _, member := range step.Members() {
		member.Parent = step
		if !member.IsUsedRoot() {
			p.Steps, p.byName[member.Name] = append(p.Steps, member), member
		}
		p.link(member)
	}
}

// Step returns the step with the given name, or nil.
func (p *Program) Step(name string) *Step { return p.byName[name] }

// Has reports whether any step is of the given kind.
func (p *Program) Has(kind Kind) bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Kind == kind })
}

// Scripted reports whether any step's model answers from a script.
func (p *Program) Scripted() bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool { return step.Model.Scripted })
}

// SharesFiles is false where each Pod has a directory of its own.
func (p *Program) SharesFiles() bool {
	return !p.Cluster || p.Workspace == nil || p.Workspace.Type != v1.WorkspaceNone
}

// Git is the workspace's repository, or nil.
func (p *Program) Git() *v1.GitSource {
	if p.Workspace == nil {
		return nil
	}
	return p.Workspace.Git
}

// Protocols is the value of protocol.EnvProtocols for the program's agents.
func (p *Program) Protocols() string {
	var names []string
	add := func(model protocol.Model) {
		if name := string(model.Protocol); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, step := range p.Steps {
		for _, option := range step.Models() {
			add(option.Model)
			add(option.Fallback)
		}
	}
	add(p.Fast)
	return strings.Join(names, ",")
}
