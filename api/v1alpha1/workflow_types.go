package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LabelShared lets steps in all namespaces use a Workflow of the operator's namespace. Its value
// must be "true".
const LabelShared = "baton.dev/shared"

// WorkflowSpec is a list of steps and all that they need.
type WorkflowSpec struct {
	// description says what the workflow is for.
	// +optional
	Description string `json:"description,omitempty"`
	// requireInput refuses a run whose input is blank.
	// +optional
	RequireInput bool `json:"requireInput,omitempty"`
	// inputWhitespace is Trim, to remove the white space around the input, or Collapse, to also
	// make one space of each run of it. Unset, the input stays as it is.
	// +optional
	InputWhitespace Whitespace `json:"inputWhitespace,omitempty"`
	// inputs declares named, typed values that a run supplies.
	// +optional
	Inputs map[string]Input `json:"inputs,omitempty"`
	// budget limits each run. Unset, the installation's default applies.
	// +optional
	Budget *Budget `json:"budget,omitempty"`
	// timeout bounds the whole run. Time spent waiting for a person or a quota does not count.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// keepGoing runs the remaining top-level steps after one has failed. The run still ends with
	// that failure.
	// +optional
	KeepGoing bool `json:"keepGoing,omitempty"`
	// workspace is the directory that the steps share.
	// +optional
	Workspace *Workspace `json:"workspace,omitempty"`
	// defaults apply to the fields that a leaf step does not set.
	// +optional
	Defaults *Defaults `json:"defaults,omitempty"`
	// maxTransitions is how many top-level steps a run may visit. The default is 100 where they
	// have next.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxTransitions int32 `json:"maxTransitions,omitempty"`
	// parallel runs the top-level steps at once, as far as their needs allow.
	// +optional
	Parallel *Concurrency `json:"parallel,omitempty"`
	// steps run in order, unless parallel is set.
	// +listType=atomic
	Steps []Step `json:"steps"`
	// output is a template for the run's result. Unset, it is the output of the last step that ran.
	// +optional
	Output string `json:"output,omitempty"`
	// failWhen is a CEL condition that fails a run which would have succeeded.
	// +optional
	FailWhen string `json:"failWhen,omitempty"`
	// finally steps run in order once the others have ended, in whatever way, or the run is cancelled.
	// They can read run.phase and run.message, and each has 5 minutes unless it sets a timeout.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Finally []Step `json:"finally,omitempty"`
	// roles are looked up before AgentRoles and the built-in roles.
	// +optional
	Roles map[string]AgentRoleSpec `json:"roles,omitempty"`
	// skills can be named by steps and roles.
	// +optional
	Skills map[string]Skill `json:"skills,omitempty"`
	// workflows are the specs that steps can name in uses, by path or by name. They are looked up
	// before files and Workflows. "baton convert" and "baton submit" put the used files here.
	// +optional
	Workflows map[string]apiextensionsv1.JSON `json:"workflows,omitempty"`
	// schedule starts runs at set times. It applies only to a Workflow on a cluster.
	// +optional
	Schedule *Schedule `json:"schedule,omitempty"`
	// triggers start runs on a forge's events. They apply only to a Workflow on a cluster.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Triggers []Trigger `json:"triggers,omitempty"`
	// notify calls a webhook when a run waits or ends. It applies only on a cluster.
	// +optional
	Notify *Notify `json:"notify,omitempty"`
}

// Whitespace is a way to tidy the white space of a text.
// +kubebuilder:validation:Enum=Trim;Collapse
type Whitespace string

// The ways to tidy white space.
const (
	WhitespaceTrim     Whitespace = "Trim"
	WhitespaceCollapse Whitespace = "Collapse"
)

// Input declares one value of a run.
type Input struct {
	// type is string (the default), number, integer, boolean, list, object or command. A command
	// is a string that a run step may run.
	// +optional
	Type InputType `json:"type,omitempty"`
	// description says what the value is for.
	// +optional
	Description string `json:"description,omitempty"`
	// default is used when a run gives no value. Without one, the input is required.
	// +optional
	Default *apiextensionsv1.JSON `json:"default,omitempty"`
}

// InputType is the type of an input.
// +kubebuilder:validation:Enum=string;number;integer;boolean;list;object;command
type InputType string

// The input types.
const (
	InputString  InputType = "string"
	InputNumber  InputType = "number"
	InputInteger InputType = "integer"
	InputBoolean InputType = "boolean"
	InputList    InputType = "list"
	InputObject  InputType = "object"
	InputCommand InputType = "command"
)

// Defaults apply to each leaf that can have the field and does not set it.
type Defaults struct {
	// role of prompt steps.
	// +optional
	Role string `json:"role,omitempty"`
	// model of prompt steps whose role names none.
	// +optional
	Model string `json:"model,omitempty"`
	// fallbackModel of prompt steps whose role names none.
	// +optional
	FallbackModel string `json:"fallbackModel,omitempty"`
	// projectInstructions of the roles that do not set it, built-in ones included. The default is true.
	// +optional
	ProjectInstructions *bool `json:"projectInstructions,omitempty"`
	// session of prompt steps.
	// +optional
	Session string `json:"session,omitempty"`
	// timeout of each attempt.
	// +optional
	Timeout Duration `json:"timeout,omitempty"`
	// totalTimeout of each visit.
	// +optional
	TotalTimeout Duration `json:"totalTimeout,omitempty"`
	// retries after the first attempt.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	Retries *int32 `json:"retries,omitempty"`
	// retryOn is Any or Transient.
	// +optional
	RetryOn RetryOn `json:"retryOn,omitempty"`
	// retryEmpty gives each prompt step one more attempt after an empty answer or maxIdleTurns.
	// +optional
	RetryEmpty bool `json:"retryEmpty,omitempty"`
	// maxIdleTurns of prompt steps that have isolation Merge and no harness.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxIdleTurns int32 `json:"maxIdleTurns,omitempty"`
	// allowEmpty makes empty answers successes.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// signals of prompt steps.
	// +optional
	Signals *Signals `json:"signals,omitempty"`
	// env sets variables for prompt and run steps, under their own env and secrets. Values are
	// templates that can read no step.
	// +optional
	Env map[string]string `json:"env,omitempty"`
	// pod settings, which a role's and then a step's override.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`
}

// Skill is a set of instructions that a model can load, as in a SKILL.md folder.
type Skill struct {
	// description tells the model when the skill is of use.
	// +optional
	Description string `json:"description,omitempty"`
	// instructions are the body of the skill.
	Instructions string `json:"instructions"`
	// files are further texts of the skill, by relative path.
	// +optional
	Files map[string]string `json:"files,omitempty"`
}

// WorkflowStatus says whether the workflow can run.
type WorkflowStatus struct {
	// observedGeneration is the generation that was validated.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// conditions holds Ready, and Stalled with every error when the workflow is invalid. With triggers,
	// TriggersReady says whether each has a Forge that grants its repository.
	// +listType=atomic
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// lastScheduleTime is the latest time for which the schedule made a run.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`
	// nextScheduleTime is the first time that the schedule has not acted on.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`
	// triggeredRuns are those of the hour before the latest, the oldest first.
	// +listType=atomic
	// +optional
	TriggeredRuns []TriggeredRun `json:"triggeredRuns,omitempty"`
	// ignoredEvents say why the last events started no run, the latest first.
	// +listType=atomic
	// +optional
	IgnoredEvents []IgnoredEvent `json:"ignoredEvents,omitempty"`
}

// Workflow is a reusable definition of steps, which a WorkflowRun executes.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=bwf,categories=baton
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextScheduleTime`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Workflow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec WorkflowSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WorkflowStatus `json:"status,omitzero"`
}

// WorkflowList is a list of Workflows.
// +kubebuilder:object:root=true
type WorkflowList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Workflow `json:"items"`
}
