package v1alpha1

import apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// Jump moves to another step of the same list.
type Jump struct {
	// when is a CEL condition. Unset, the jump is always taken.
	// +optional
	When string `json:"when,omitempty"`
	// goto is the name of a sibling, or $end.
	Goto string `json:"goto"`
}

// Step is a leaf (prompt, run, push or comment), a group (steps) or an approval alone. Its controls apply from
// the outside in: when, require, approval, forEach, loop, the work itself, output, failWhen, finally, next.
type Step struct {
	// name is unique in the workflow: letters, digits, "_" and "-", not starting with a digit or "-".
	Name string `json:"name"`
	// displayName is what headings, events and failures call the step. It may be any line of text.
	// +optional
	DisplayName string `json:"displayName,omitempty"`
	// reportAs is what the journal and patch lines call the step, in place of its name. A group that
	// has one counts as a single step, there and for a low budget's question.
	// +optional
	ReportAs string `json:"reportAs,omitempty"`

	// needs names other members of the same parallel group. The step starts when they have ended, and
	// sees their results and those of what they need. It is skipped if one failed without continueOnError.
	// +listType=atomic
	// +optional
	Needs []string `json:"needs,omitempty"`
	// when is a CEL condition. False skips the step, and its next.
	// +optional
	When string `json:"when,omitempty"`
	// skipWarning is shown as a warning if the step's when is false.
	// +optional
	SkipWarning string `json:"skipWarning,omitempty"`
	// require is a CEL condition. False fails the whole run before the step starts.
	// +optional
	Require string `json:"require,omitempty"`
	// approval waits for a person before the step, on every visit. A step with no other work only asks.
	// +optional
	Approval *Approval `json:"approval,omitempty"`
	// forEach runs one copy of the step for each element of a list.
	// +optional
	ForEach *ForEach `json:"forEach,omitempty"`
	// loop repeats the step, or each forEach copy of it. With continueOnError, a failed pass
	// does not end the loop.
	// +optional
	Loop *Loop `json:"loop,omitempty"`
	// parallel runs the members of a group at once, as far as their needs allow.
	// +optional
	Parallel *Concurrency `json:"parallel,omitempty"`
	// join says how the outputs of parallel members or forEach copies are put together:
	// under Headings (the default) or Plain.
	// +optional
	Join JoinStyle `json:"join,omitempty"`
	// maxTransitions is how many steps this group may visit in one pass. The default is 100
	// where its members have next.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxTransitions int32 `json:"maxTransitions,omitempty"`

	// role names the AgentRole. A run step takes only its Pod settings, its secrets and its budget.
	// +optional
	Role string `json:"role,omitempty"`
	// model is provider:id, provider/id or an alias. Unset, it is the role's, then that of
	// defaults, then the alias "default". It is a template whose possible values must be known
	// when the run starts.
	// +optional
	Model string `json:"model,omitempty"`
	// fallbackModel takes over the conversation when the model stays unavailable for 20 seconds,
	// and takes the model's place if no provider offers that when the run starts. Unset, it is the
	// role's, then that of defaults.
	// +optional
	FallbackModel string `json:"fallbackModel,omitempty"`
	// skills are offered to the model beside the role's.
	// +listType=atomic
	// +optional
	Skills []string `json:"skills,omitempty"`
	// session names a conversation that this step continues. Unset, each visit starts a new one.
	// A run step that names one adds its script and what that printed.
	// +optional
	Session string `json:"session,omitempty"`
	// isolation is Shared (the default), ReadOnly (no shell, no writes), Scratch (a copy of the
	// workspace, thrown away) or Merge (a copy whose patch is applied on success).
	// +optional
	Isolation Isolation `json:"isolation,omitempty"`
	// workdir is a template for the directory to work in, relative to the workspace.
	// +optional
	Workdir string `json:"workdir,omitempty"`
	// env sets variables for commands and tools. Values are templates.
	// +optional
	Env map[string]string `json:"env,omitempty"`
	// secrets are variables for commands and tools, beside the role's. Their values are masked in
	// all that leaves the step.
	// +optional
	Secrets map[string]SecretSource `json:"secrets,omitempty"`
	// pod overrides the image, resources and nodes. All other Pod settings belong to a role, to
	// defaults or to the run.
	// +optional
	Pod *StepPod `json:"pod,omitempty"`
	// services run beside each attempt, in its Pod. A local run refuses them.
	// +listType=atomic
	// +optional
	Services []Service `json:"services,omitempty"`
	// artifacts are patterns of files to keep with the run when an attempt ends, also if it fails. They
	// are relative to workdir. A folder stands for all in it, and a leading "!" leaves files out.
	// +listType=atomic
	// +optional
	Artifacts []string `json:"artifacts,omitempty"`

	// timeout bounds each attempt of a leaf, or all that a group contains. Time spent waiting for
	// a person or a quota does not count.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// totalTimeout bounds one visit of a leaf: all its attempts, passes and copies together.
	// +optional
	TotalTimeout Duration `json:"totalTimeout,omitempty"`
	// budget limits one visit of the step, with all its attempts, passes and copies.
	// +optional
	Budget *Limit `json:"budget,omitempty"`
	// retries is the number of attempts after the first.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Retries *int32 `json:"retries,omitempty"`
	// retryOn is Any (the default: every failure, at once) or Transient (timeouts, lost Pods and
	// unavailable models, with back-off).
	// +optional
	RetryOn RetryOn `json:"retryOn,omitempty"`
	// retryEmpty gives one more attempt, which is not counted in retries, after an empty answer or
	// maxIdleTurns.
	// +optional
	RetryEmpty bool `json:"retryEmpty,omitempty"`
	// maxIdleTurns fails the attempt of a Merge step that has changed no file after so many turns.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxIdleTurns int32 `json:"maxIdleTurns,omitempty"`
	// allowEmpty makes an empty answer a success.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// continueOnError lets the workflow go on when this step fails.
	// +optional
	ContinueOnError bool `json:"continueOnError,omitempty"`
	// signals are line prefixes with which the model asks a person or fails the step, and with
	// which the step reports its patch.
	// +optional
	Signals *Signals `json:"signals,omitempty"`
	// outputSchema is a JSON Schema for the result, which is then steps.NAME.json. An answer that
	// does not fit is asked for once more.
	// +kubebuilder:validation:Type=object
	// +optional
	OutputSchema *apiextensionsv1.JSON `json:"outputSchema,omitempty"`

	// prompt is the template sent to the model. The output is the model's last message.
	// +optional
	Prompt string `json:"prompt,omitempty"`
	// followUp replaces the prompt once this step has succeeded in its session.
	// +optional
	FollowUp string `json:"followUp,omitempty"`
	// run is a shell script. The output is its stdout, followed by its stderr if it failed.
	// +optional
	Run string `json:"run,omitempty"`
	// push commits the workspace and publishes it. The output is the address of the result.
	// +optional
	Push *Push `json:"push,omitempty"`
	// comment posts on the issue or the pull request of the run's event. The output is its address.
	// +optional
	Comment *Comment `json:"comment,omitempty"`
	// uses runs another workflow, whose output is the step's. It is a relative path such as
	// ./review.yaml, or the name of a Workflow: one in the run's namespace, or else a shared one.
	// +optional
	Uses string `json:"uses,omitempty"`
	// with gives the used workflow its declared inputs and, under the name input, its free text.
	// Strings are templates.
	// +optional
	With map[string]apiextensionsv1.JSON `json:"with,omitempty"`
	// steps are the members of a group. Groups nest to 4 levels.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Steps []Step `json:"steps,omitempty"`

	// output is a template that replaces the output of a step that succeeded. It can name the
	// step itself and its members.
	// +optional
	Output string `json:"output,omitempty"`
	// failWhen is a CEL condition that fails a step which would have succeeded.
	// +optional
	FailWhen string `json:"failWhen,omitempty"`
	// finally steps run in order once a group that has begun has ended, in whatever way. They can read
	// run.phase and run.message, and each has 5 minutes unless it sets a timeout.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Finally []Step `json:"finally,omitempty"`
	// next jumps to a sibling after this step. The first match wins; with none, the list goes on.
	// +listType=atomic
	// +optional
	Next []Jump `json:"next,omitempty"`
}

// Loop repeats a step.
type Loop struct {
	// max is the largest number of passes.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	Max int32 `json:"max"`
	// until is a CEL condition, tested after each pass, that ends the loop.
	// +optional
	Until string `json:"until,omitempty"`
	// onExhausted is Fail (the default) or Continue, with a warning, when until never held.
	// +optional
	OnExhausted OnExhausted `json:"onExhausted,omitempty"`
}

// OnExhausted is what a loop does when it runs out of passes.
// +kubebuilder:validation:Enum=Fail;Continue
type OnExhausted string

// The ends of an exhausted loop.
const (
	ExhaustedFail     OnExhausted = "Fail"
	ExhaustedContinue OnExhausted = "Continue"
)

// ForEach fans a step out over a list.
type ForEach struct {
	// items is a CEL list of up to 10,000 elements. Each copy sees its own as item, and its
	// position from 0 as index.
	Items string `json:"items"`
	// agreeOn is a field of the outputSchema. If at least two copies succeed, all with one value in
	// it, the step's result is that of the first. Otherwise the step fails.
	// +optional
	AgreeOn     string `json:"agreeOn,omitempty"`
	Concurrency `json:",inline"`
}

// Concurrency governs things that run at once. In a parallel group, each copy of a forEach
// member counts as one.
type Concurrency struct {
	// concurrency is how many run at once. The default is 16 copies, or all members.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`
	// minSuccess is how many must succeed. Unset, none may fail.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinSuccess *int32 `json:"minSuccess,omitempty"`
	// stopEarly stops the rest as soon as success or failure is certain. What it stops applies no patch.
	// +optional
	StopEarly bool `json:"stopEarly,omitempty"`
}

// JoinStyle is a way to put outputs together.
// +kubebuilder:validation:Enum=Headings;Plain
type JoinStyle string

// The join styles. Both trim each part, leave out blank ones and put a blank line between.
const (
	JoinHeadings JoinStyle = "Headings"
	JoinPlain    JoinStyle = "Plain"
)

// End is the target of a jump that ends the enclosing list.
const End = "$end"

// Approval is a wait for a person.
type Approval struct {
	// message is a template, shown to the approver.
	// +optional
	Message string `json:"message,omitempty"`
	// approvers are user or group names. Unset, anyone who may create a Decision can approve.
	// +listType=atomic
	// +optional
	Approvers []string `json:"approvers,omitempty"`
	// timeout fails the step when nobody has decided by then.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// onReject makes a rejection jump, where it would fail the run. The step's work is left out, and
	// steps.NAME.decision has the comment.
	// +optional
	OnReject *OnReject `json:"onReject,omitempty"`
}

// OnReject is where a list goes on after a rejection.
type OnReject struct {
	// goto is the name of a sibling, or $end.
	Goto string `json:"goto"`
}

// Signals are prefixes that count at the start of any line of an answer.
type Signals struct {
	// ask makes the run wait for a person, whose answer becomes the step's output.
	// +optional
	Ask string `json:"ask,omitempty"`
	// halt fails the step, with no retry. It wins over ask.
	// +optional
	Halt string `json:"halt,omitempty"`
	// patch starts a last line of the output, which says what became of the patch of a Scratch or
	// Merge step. The model's own lines with this prefix are removed.
	// +optional
	Patch string `json:"patch,omitempty"`
	// mask replaces these prefixes wherever they occur in the strings of the step's JSON result.
	// +optional
	Mask string `json:"mask,omitempty"`
}

// RetryOn chooses the failures that are retried.
// +kubebuilder:validation:Enum=Any;Transient
type RetryOn string

// The retry policies.
const (
	RetryAny       RetryOn = "Any"
	RetryTransient RetryOn = "Transient"
)

// Isolation is how far a step is kept from the shared workspace.
// +kubebuilder:validation:Enum=Shared;ReadOnly;Scratch;Merge
type Isolation string

// The isolation modes.
const (
	IsolationShared   Isolation = "Shared"
	IsolationReadOnly Isolation = "ReadOnly"
	IsolationScratch  Isolation = "Scratch"
	IsolationMerge    Isolation = "Merge"
)

// Push publishes the workspace's changes. Without changes it does nothing.
type Push struct {
	// branch is a template for the branch to create or update.
	Branch string `json:"branch"`
	// message is a template for the commit message.
	Message string `json:"message"`
	// pullRequest opens a pull request on GitHub, GitLab or Gitea, or updates the branch's open one.
	// +optional
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
}

// PullRequest describes a pull or merge request.
type PullRequest struct {
	// title is a template.
	Title string `json:"title"`
	// body is a template.
	// +optional
	Body string `json:"body,omitempty"`
	// forge is GitHub, GitLab or Gitea. Unset, it is the type of the repository's Forge, or else is
	// inferred from its host name.
	// +kubebuilder:validation:Enum=GitHub;GitLab;Gitea
	// +optional
	Forge string `json:"forge,omitempty"`
}

// Comment is text for an issue or a pull request. It can mention nobody, and gives no command.
type Comment struct {
	// body is a template, in Markdown.
	Body string `json:"body"`
	// lines is a CEL expression for a list of objects with path, line and body, which become line
	// comments of the pull request.
	// +optional
	Lines string `json:"lines,omitempty"`
}
