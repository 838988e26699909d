package program

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/shell"
	"baton.dev/baton/internal/workflow/template"
)

// Kind tells the steps apart.
type Kind string

// The kinds of step.
const (
	KindGroup   Kind = "group"
	KindPrompt  Kind = "prompt"
	KindRun     Kind = "run"
	KindPush    Kind = "push"
	KindComment Kind = "comment"
	// KindApproval is a step that only asks.
	KindApproval Kind = "approval"
	// KindClone is the step that comes first when the workspace starts as a clone.
	KindClone Kind = "clone"
	// KindReview, KindRestore and KindCaches are the internal steps.
	KindReview  Kind = "review"
	KindRestore Kind = "restore"
	KindCaches  Kind = "caches"
)

// The names of Baton's own steps, which no declared step can have.
const (
	CloneStep = "$clone"
	// ReviewStep finds what an approver is shown.
	ReviewStep = "$review"
	// RestoreStep takes out of a successor's workspace what the steps that run again had changed.
	RestoreStep = "$restore"
	// CachesStep saves the caches that last across runs.
	CachesStep = "$caches"
)

// IsInternal is true of the steps that the engine runs for itself. They are in no group, and no
// display lists them.
func IsInternal(step string) bool {
	return step == ReviewStep || step == RestoreStep || step == CachesStep
}

// Step is a compiled step. A field means what its namesake in the API does, with defaults filled
// in. Expressions and templates that were not written are nil, and a zero duration is no limit.
type Step struct {
	Name string `json:"name,omitempty"`
	Kind Kind   `json:"kind"`
	// Title is the displayName.
	Title    string `json:"title,omitempty"`
	ReportAs string `json:"reportAs,omitempty"`
	// Observed is set when something reads how the step ended: an expression, a template, the
	// journal, or its own followUp. The engine keeps no outcome for other steps.
	Observed bool `json:"observed,omitempty"`
	// KeepsResults is set when something reads how each of the step's copies or members ended.
	KeepsResults bool `json:"keepsResults,omitempty"`

	// IsFinally is set on the steps in the Finally of their Parent.
	IsFinally bool `json:"isFinally,omitempty"`

	// What applies before the work, from the outside in.
	Needs       []int32    `json:"needs,omitempty"` // Positions among its siblings.
	When        *expr.Expr `json:"when,omitempty"`
	SkipWarning string     `json:"skipWarning,omitempty"`
	Require     *expr.Expr `json:"require,omitempty"`
	Approval    *Approval  `json:"approval,omitempty"`
	// OnReject is the jump that a rejection makes. It has no When.
	OnReject *Jump `json:"onReject,omitempty"`
	// VisitTimeout is a group's timeout, or a leaf's totalTimeout.
	VisitTimeout time.Duration `json:"visitTimeout,omitempty"`
	Budget       *v1.Limit     `json:"budget,omitempty"`
	ForEach      *ForEach      `json:"forEach,omitempty"`
	Loop         *Loop         `json:"loop,omitempty"`

	Group `json:"group,omitzero"`
	Leaf  `json:"leaf,omitzero"`

	// What applies after the work.
	Join            v1.JoinStyle      `json:"join,omitempty"`
	Output          template.Template `json:"output,omitempty"`
	FailWhen        *expr.Expr        `json:"failWhen,omitempty"`
	ContinueOnError bool              `json:"continueOnError,omitempty"`
	// KeepGoing says that the step's list goes on after its failure, and fails at its end.
	KeepGoing bool   `json:"keepGoing,omitempty"`
	Next      []Jump `json:"next,omitempty"`

	// Link sets these. Role is never nil, and only a leaf has a Shape.
	Parent *Step `json:"-"`
	Role   *Role `json:"-"`
	Shape  Shape `json:"-"`
	Links  `json:"-"`
}

// Group is the work of a step that has members.
type Group struct {
	Children []*Step `json:"children,omitempty"`
	// Use is set on a step that runs another workflow.
	Use *Use `json:"use,omitempty"`
	// Parallel is nil for a list.
	Parallel *v1.Concurrency `json:"parallel,omitempty"`
	// MaxTransitions is zero for a group that has no limit.
	MaxTransitions int32 `json:"maxTransitions,omitempty"`
	// Finally has the group as its Parent, but is outside its copies, its passes and its timeout.
	Finally []*Step `json:"finally,omitempty"`
}

// Leaf is the work of a step that an agent runs.
type Leaf struct {
	RoleName  string                       `json:"role,omitempty"`
	Pod       v1.StepPod                   `json:"pod,omitzero"`
	Services  []v1.Service                 `json:"services,omitempty"`
	Session   string                       `json:"session,omitempty"`
	Isolation v1.Isolation                 `json:"isolation,omitempty"`
	Workdir   string                       `json:"workdir,omitempty"`
	Env       map[string]template.Template `json:"env,omitempty"`
	// WorkdirOf is set if Workdir has placeholders.
	WorkdirOf template.Template `json:"workdirOf,omitempty"`
	Artifacts []string          `json:"artifacts,omitempty"`
	// Secrets are the step's own. Its Shape has the role's too.
	Secrets map[string]v1.SecretSource `json:"secrets,omitempty"`

	AttemptTimeout time.Duration `json:"attemptTimeout,omitempty"`
	Retries        int32         `json:"retries,omitempty"`
	RetryOn        v1.RetryOn    `json:"retryOn,omitempty"`

	// Only a prompt step has these.
	Model        protocol.Model    `json:"model,omitzero"`
	Prompt       template.Template `json:"prompt,omitempty"`
	FollowUp     template.Template `json:"followUp,omitempty"`
	Skills       []string          `json:"skills,omitempty"`
	OutputSchema json.RawMessage   `json:"outputSchema,omitempty"`
	Signals      v1.Signals        `json:"signals,omitzero"`
	MaxIdleTurns int32             `json:"maxIdleTurns,omitempty"`
	RetryEmpty   bool              `json:"retryEmpty,omitempty"`
	AllowEmpty   bool              `json:"allowEmpty,omitempty"`
	// Replaced is the model that the step had before a resume replaced it. Fingerprints keep that one.
	Replaced protocol.Model `json:"replaced,omitzero"`
	// FallbackName is the step's own or its role's. Without one, the program's applies.
	FallbackName string `json:"fallbackName,omitempty"`
	// Fallback is zero if there is none that the step can use.
	Fallback protocol.Model `json:"fallback,omitzero"`
	// Choice is set if the step has several models.
	Choice *ModelChoice `json:"choice,omitempty"`

	Script  *shell.Script `json:"script,omitempty"`
	Push    *Push         `json:"push,omitempty"`
	Comment *Comment      `json:"comment,omitempty"`
}

// Approval is a wait for a person.
type Approval struct {
	Message   template.Template `json:"message,omitempty"`
	Approvers []string          `json:"approvers,omitempty"`
	Timeout   time.Duration     `json:"timeout,omitempty"`
	// Push names the first push that can follow, if there is one.
	Push string `json:"push,omitempty"`
}

// ForEach fans a step out over a list.
type ForEach struct {
	Items   *expr.Expr `json:"items"`
	AgreeOn string     `json:"agreeOn,omitempty"`
	v1.Concurrency
}

// Loop repeats a step.
type Loop struct {
	Max         int32          `json:"max"`
	Until       *expr.Expr     `json:"until,omitempty"`
	OnExhausted v1.OnExhausted `json:"onExhausted,omitempty"`
}

// Jump is a next rule.
type Jump struct {
	When *expr.Expr `json:"when,omitempty"`
	// To is the target's position among its siblings, or their number for $end.
	To int32 `json:"to"`
}

// Push publishes the workspace's changes.
type Push struct {
	Branch      template.Template `json:"branch"`
	Message     template.Template `json:"message"`
	PullRequest *PullRequest      `json:"pullRequest,omitempty"`
}

// PullRequest describes the pull request of a Push.
type PullRequest struct {
	Title template.Template `json:"title"`
	Body  template.Template `json:"body,omitempty"`
	Forge string            `json:"forge,omitempty"`
}

// IsLeaf is true of a step that an agent runs.
func (s *Step) IsLeaf() bool { return s.Kind != KindGroup && s.Kind != KindApproval }

// Outward yields the step and then the groups around it, up to the root.
func (s *Step) Outward(yield func(*Step) bool) {
	for s != nil && yield(s) {
		s = s.Parent
	}
}

// FanOutAround is the outermost step at or above this one whose parts run at once, or nil.
func (s *Step) FanOutAround() *Step {
	var outermost *Step
	for at := range s.Enclosing {
		if at.Parallel != nil || at.ForEach != nil {
			outermost = at
		}
	}
	return outermost
}

// DisplayName is what headings, events and failures call the step.
func (s *Step) DisplayName() string { return cmp.Or(s.Title, s.Name) }

// Target is the name of the step that one of this step's jumps goes to, or $end.
func (s *Step) Target(jump Jump) string {
	if siblings := s.Parent.Children; int(jump.To) < len(siblings) {
		return siblings[jump.To].Name
	}
	return v1.End
}

// Servers are the MCP servers that the step starts. A ReadOnly step has none, since nothing says
// what a server's tools change.
func (s *Step) Servers() map[string]v1.MCPServer {
	if s.Kind != KindPrompt || s.Isolation == v1.IsolationReadOnly {
		return nil
	}
	return s.Role.MCPServers
}

// WritesWorkspace reports whether an attempt of the step can change the files that steps share.
func (s *Step) WritesWorkspace() bool {
	switch {
	case s.Isolation == v1.IsolationReadOnly || s.Isolation == v1.IsolationScratch:
		return false
	case s.Kind != KindPrompt:
		return s.Kind == KindRun
	}
	writes := func(tool v1.Tool) bool { return !slices.Contains(ReadingTools, tool) }
	return slices.ContainsFunc(s.Role.Tools, writes) || len(s.Role.MCPServers) > 0 || s.Role.Harness != ""
}

// Reported is the step that represents this one in the journal and in patch lines: the nearest with
// a reportAs, or else itself.
func (s *Step) Reported() *Step {
	for at := range s.Outward {
		if at.ReportAs != "" {
			return at
		}
	}
	return s
}

// InJournal is true of the steps that have a row in the journal: leaves, groups that are reported
// as one, and forEach groups and used workflows, whose members cannot be seen from outside.
func (s *Step) InJournal() bool {
	return s.Kind != KindClone && s.Reported() == s && (s.Kind != KindGroup || s.ForEach != nil || s.Use != nil || s.ReportAs != "")
}

// IsTestedBeforeMerge reports whether the step's output and failWhen decide if its patch is applied.
// Those of a step with copies or passes see them all, and so come after their merges.
func (s *Step) IsTestedBeforeMerge() bool {
	return s.Isolation == v1.IsolationMerge && (s.Output != nil || s.FailWhen != nil) && s.ForEach == nil && s.Loop == nil
}

// CanBeStoppedEarly reports whether the step is in a fan with stopEarly.
func (s *Step) CanBeStoppedEarly() bool {
	for at := range s.Enclosing {
		if at.Parallel != nil && at.Parallel.StopEarly || at.ForEach != nil && at.ForEach.StopEarly {
			return true
		}
	}
	return false
}
