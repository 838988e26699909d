package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Labels that Baton puts on what it makes for a run.
const (
	// LabelRunUID holds the UID of the run.
	LabelRunUID = "baton.dev/run-uid"
	// LabelRun holds the name of the run, cut to the length of a label.
	LabelRun = "baton.dev/run"
)

// LabelGenerated marks a run that no manifest describes, so that nothing would create it again if
// its TTL deleted it.
const LabelGenerated = "baton.dev/generated"

// The values of LabelGenerated.
const (
	GeneratedByCLI      = "cli"
	GeneratedBySchedule = "schedule"
	GeneratedByTrigger  = "trigger"
	// GeneratedForDebug marks a run of one step, which holds a Pod open for "baton debug".
	GeneratedForDebug = "debug"
)

// AnnotationWorkflow names the workflow of a run that holds it inline.
const AnnotationWorkflow = "baton.dev/workflow"

// WorkflowName is the name of the workflow that the run executes, or else the run's own.
func (r *WorkflowRun) WorkflowName() string {
	return cmp.Or(r.Status.Workflow, r.RequestedWorkflowName(), r.Name)
}

// RequestedWorkflowName is the name that the run's author gave its workflow, if any.
func (r *WorkflowRun) RequestedWorkflowName() string {
	if r.Spec.WorkflowRef != nil {
		return r.Spec.WorkflowRef.Name
	}
	return r.Annotations[AnnotationWorkflow]
}

// Unstarted reports whether the run has neither started nor ended.
func (r *WorkflowRun) Unstarted() bool {
	return r.Status.State.Version == 0 && !r.Status.Phase.Final()
}

// EndedUnstarted reports whether the run was ended before it had a program.
func (r *WorkflowRun) EndedUnstarted() bool {
	return r.Status.State.Version == 0 && r.Status.Phase.Final()
}

// WorkflowRunSpec asks for one execution of a workflow. Only suspend, cancel and
// ttlAfterFinished can be changed.
// +kubebuilder:validation:XValidation:rule="has(self.workflowRef) ? !has(self.workflow) : has(self.workflow) || has(self.resumeFrom)",message="set exactly one of workflowRef and workflow, or neither with resumeFrom"
type WorkflowRunSpec struct {
	// workflowRef names a Workflow in this namespace. Later edits of it do not change this run.
	// +optional
	WorkflowRef *corev1.LocalObjectReference `json:"workflowRef,omitempty"`
	// workflow is an inline workflow. "kubectl explain workflow.spec" describes its fields.
	// +optional
	Workflow *WorkflowSpec `json:"workflow,omitempty"`
	// input is the text of {{input}}.
	// +optional
	Input string `json:"input,omitempty"`
	// inputs are values for the workflow's declared inputs.
	// +optional
	Inputs map[string]apiextensionsv1.JSON `json:"inputs,omitempty"`
	// event is what happened on a forge to start the run. A trigger sets it.
	// +optional
	Event *Event `json:"event,omitempty"`
	// continueSessions goes on with the conversations of the last run on the event's pull request, or
	// of the run that opened it.
	// +optional
	ContinueSessions bool `json:"continueSessions,omitempty"`
	// budget overrides the workflow's, field by field.
	// +optional
	Budget *Budget `json:"budget,omitempty"`
	// workspace replaces the workflow's.
	// +optional
	Workspace *Workspace `json:"workspace,omitempty"`
	// pod overrides the workflow's defaults.pod, field by field.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`
	// resumeFrom goes on from a run that has ended, with its results, volume, event and spend. Its input,
	// inputs, pod and workspace apply unless this run gives its own, so "pod: {}" runs a corrected workflow
	// without its pod. Without workflowRef and workflow, its workflow applies too, as it was when it started.
	// +optional
	ResumeFrom *ResumeFrom `json:"resumeFrom,omitempty"`
	// startedBy is the name of whoever creates the run, as "kubectl auth whoami" shows it. The API
	// server refuses any other, except that a trigger's run has forge:NAME:LOGIN.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	StartedBy string `json:"startedBy,omitempty"`
	// suspend lets running steps finish and starts no more, until it is false again.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// cancel stops the run for good. Its finally steps still run.
	// +optional
	Cancel bool `json:"cancel,omitempty"`
	// ttlAfterFinished is how long an ended run keeps its volume and records. A run that the command
	// line, a schedule or a trigger made is then deleted, and has the installation's default TTL. Any other
	// run stays, so that applying it again does not pay for it again, and has no default.
	// +optional
	TTLAfterFinished Duration `json:"ttlAfterFinished,omitempty"`
}

// ResumeFrom names a run to go on from. A result of that run is used again if its step, its
// rendered input and all that ran before it are unchanged. A run can be resumed once.
type ResumeFrom struct {
	// run is the name of a WorkflowRun in this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Run string `json:"run"`
	// step is run again although it has a result, and so is all that follows it.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Step string `json:"step,omitempty"`
	// models replace those of the prompts that still run: TO for all, or FROM=TO for those that have
	// the model FROM. The results of finished prompts are used again all the same.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	// +optional
	Models []string `json:"models,omitempty"`
	// dryRun keeps this run Pending, with a message that says what it would use again. It takes nothing over.
	// +optional
	DryRun bool `json:"dryRun,omitempty"`
}

// Phase is the state of a run or a step.
type Phase string

// The phases. Only a step can be Skipped.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseWaiting   Phase = "Waiting"
	PhaseSucceeded Phase = "Succeeded"
	PhaseFailed    Phase = "Failed"
	PhaseCancelled Phase = "Cancelled"
	PhaseSkipped   Phase = "Skipped"
)

// Final reports whether the phase is an end.
func (p Phase) Final() bool {
	return p == PhaseSucceeded || p == PhaseFailed || p == PhaseCancelled || p == PhaseSkipped
}

// WorkflowRunStatus is the whole state of a run. Its size follows the workflow and the work in
// flight, never the history.
type WorkflowRunStatus struct {
	// observedGeneration is the generation that the run has acted on.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// workflow is the name of the workflow, also of one that the run holds inline.
	// +optional
	Workflow string `json:"workflow,omitempty"`
	// phase is Pending, Running, Waiting, Succeeded, Failed or Cancelled. The last three are final.
	// +optional
	Phase Phase `json:"phase,omitempty"`
	// reason is the cause of the phase, in one word.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// message says what is running, what the run waits for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`
	// progress is the number of top-level steps that have ended, out of all.
	// +optional
	Progress string `json:"progress,omitempty"`
	// cost is the spend and the dollar limit, as they are shown in a table.
	// +optional
	Cost string `json:"cost,omitempty"`
	// conditions are Ready, Reconciling and Stalled.
	// +listType=atomic
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// startedAt is when the workflow was compiled and stored.
	// +optional
	StartedAt *metav1.MicroTime `json:"startedAt,omitempty"`
	// finishedAt is when the phase became final.
	// +optional
	FinishedAt *metav1.MicroTime `json:"finishedAt,omitempty"`
	// spend is what the run has used, against its budget.
	// +optional
	Spend Spend `json:"spend,omitzero"`
	// quotas are the SpendQuotas that bind the run.
	// +listType=atomic
	// +optional
	Quotas []RunQuota `json:"quotas,omitempty"`
	// waits are the questions that people can answer now, with a Decision.
	// +listType=atomic
	// +optional
	Waits []Wait `json:"waits,omitempty"`
	// steps sums up each step that has started, in the order of their first start. While a run with
	// more than 50 is under way, those that have succeeded or were skipped are left out, except among
	// the last 10. "baton get" shows them all.
	// +listType=atomic
	// +optional
	Steps []StepStatus `json:"steps,omitempty"`
	// output names the record that holds the run's result.
	// +optional
	Output Ref `json:"output,omitempty"`
	// records says how much the run has stored, or why that is gone.
	// +optional
	Records RecordsStatus `json:"records,omitzero"`
	// counted is the run's UID once its spend is in a CostReport.
	// +optional
	Counted types.UID `json:"counted,omitempty"`
	// notification is the run's webhook, and its latest delivery.
	// +optional
	Notification *Notification `json:"notification,omitempty"`
	// state is the engine's own. Its layout may change with its version.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	State State `json:"state,omitzero"`
}

// RecordsStatus accounts for a run's records on a cluster.
type RecordsStatus struct {
	// bytes is what the records count against the installation's caps.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`
	// removed is Archived once the records and most of this status are only in the archive, and Expired
	// once ttlAfterFinished has removed the records and the volume from the cluster. It is RecordCap
	// where an earlier version removed them to make room.
	// +optional
	Removed Reason `json:"removed,omitempty"`
	// archived is true once the archive has a verified copy of the run.
	// +optional
	Archived bool `json:"archived,omitempty"`
	// archiveError says what keeps an ended run from moving to the archive.
	// +optional
	ArchiveError string `json:"archiveError,omitempty"`
}

// Ref names one of a run's records. The empty Ref means empty text.
type Ref string

// Spend is a run's account.
type Spend struct {
	Usage `json:",inline"`
	// scripted is true if a model of the run answers from a script, whose price nobody pays.
	// +optional
	Scripted bool `json:"scripted,omitempty"`
	// characters counts the text of prompts and outputs.
	// +optional
	Characters int64 `json:"characters,omitempty"`
	// toolCalls counts the tools that models called.
	// +optional
	ToolCalls int64 `json:"toolCalls,omitempty"`
	// unconfirmed is the part of usd and tokens that calls in flight may have cost when the
	// operator stopped without warning.
	// +optional
	Unconfirmed Amount `json:"unconfirmed,omitzero"`
	// inherited is the part of usd and tokens that was spent by the run which this one resumes.
	// +optional
	Inherited Amount `json:"inherited,omitzero"`
	// limit is the budget in force.
	// +optional
	Limit Limit `json:"limit,omitzero"`
	// granted is what the run may have spent before the next write of this status.
	// +optional
	Granted Amount `json:"granted,omitzero"`
}

// Wait is an open question to a person.
type Wait struct {
	// id is what a Decision names. No id is used twice in a run.
	ID int32 `json:"id"`
	// reason is Approval, Question or BudgetLow.
	Reason Reason `json:"reason"`
	// path is the instance of the step that waits.
	Path Path `json:"path"`
	// item has the elements of the forEach copies on that path, as a short line.
	// +optional
	Item string `json:"item,omitempty"`
	// message is the start of the question.
	// +optional
	Message string `json:"message,omitempty"`
	// messageRef names the record with the whole question, where message is not all of it.
	// +optional
	MessageRef Ref `json:"messageRef,omitempty"`
	// review names the record with the diff that an approval is about, and the push that follows it.
	// +optional
	Review Ref `json:"review,omitempty"`
	// onReject is the step, or $end, at which the run goes on after a rejection. Unset, the step fails.
	// +optional
	OnReject string `json:"onReject,omitempty"`
	// approvers may decide. Unset, anyone may.
	// +listType=atomic
	// +optional
	Approvers []string `json:"approvers,omitempty"`
	// since is when the wait began.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
	// deadline is when the wait fails.
	// +optional
	Deadline *metav1.MicroTime `json:"deadline,omitempty"`
}

// StepStatus sums up one declared step over all its visits and copies.
type StepStatus struct {
	// name of the step.
	Name string `json:"name"`
	// phase is that of the step's live visits, or else of the last one that ended.
	Phase Phase `json:"phase"`
	// reason is the cause of a wait, a failure or a warning.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`
	// runs counts the times that the step has begun. Each pass and copy of a leaf counts.
	// +optional
	Runs int32 `json:"runs,omitempty"`
	// passes counts the loop passes begun in the latest visit.
	// +optional
	Passes int32 `json:"passes,omitempty"`
	// fanOut counts the copies or parallel members of the latest visit.
	// +optional
	FanOut *FanOut `json:"fanOut,omitempty"`
	// attempts counts all attempts of a leaf that have ended.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// cost of the step so far, members included.
	// +optional
	Cost Amount `json:"cost,omitzero"`
	// milliseconds is the time of the visits that have ended.
	// +optional
	Milliseconds int64 `json:"milliseconds,omitempty"`
	// output names the record of the latest output.
	// +optional
	Output Ref `json:"output,omitempty"`
	// preview is the start of a leaf's latest output.
	// +optional
	Preview string `json:"preview,omitempty"`
}

// FanOut counts things that run at once.
type FanOut struct {
	// total is how many there are.
	Total int32 `json:"total"`
	// succeeded is how many have succeeded.
	// +optional
	Succeeded int32 `json:"succeeded,omitempty"`
	// failed is how many have failed.
	// +optional
	Failed int32 `json:"failed,omitempty"`
	// failedItems has the elements of the first three forEach copies that have failed, each as a short line.
	// +listType=atomic
	// +optional
	FailedItems []string `json:"failedItems,omitempty"`
}

// WorkflowRun is one execution of a workflow.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=brun,categories=baton
// +kubebuilder:printcolumn:name="Workflow",type=string,JSONPath=`.status.workflow`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Steps",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Cost",type=string,JSONPath=`.status.cost`
// +kubebuilder:printcolumn:name="Tokens",type=integer,JSONPath=`.status.spend.tokens`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type WorkflowRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec WorkflowRunSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WorkflowRunStatus `json:"status,omitzero"`
}

// WorkflowRunList is a list of WorkflowRuns.
// +kubebuilder:object:root=true
type WorkflowRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []WorkflowRun `json:"items"`
}
