package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DecisionSpec is a person's answer to one wait of one run.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a Decision cannot be changed"
type DecisionSpec struct {
	// run is the name of the WorkflowRun.
	// +kubebuilder:validation:MaxLength=253
	Run string `json:"run"`
	// runUID is its UID, so that the answer cannot reach a later run of the same name.
	RunUID types.UID `json:"runUID"`
	// wait is the id from the run's status.waits.
	// +kubebuilder:validation:Minimum=1
	Wait int32 `json:"wait"`
	// andEarlier gives an Answer also to each open question with a lower id that the user may answer.
	// +optional
	AndEarlier bool `json:"andEarlier,omitempty"`
	// action is Approve, Reject, Answer (to a question) or RaiseBudget (of a run that is low).
	Action DecisionAction `json:"action"`
	// message is the answer, or the comment on an approval or a rejection.
	// +kubebuilder:validation:MaxLength=262144
	// +optional
	Message string `json:"message,omitempty"`
	// budget holds the new limits, for RaiseBudget.
	// +optional
	Budget *Limit `json:"budget,omitempty"`
	// user must be the name of whoever creates the Decision, as "kubectl auth whoami" shows it.
	// For a command on a forge, the operator writes forge:NAME:LOGIN.
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user"`
	// groups must be groups of that user. They matter where the approvers are groups.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	// +optional
	Groups []string `json:"groups,omitempty"`
}

// DecisionAction is what a person decided.
// +kubebuilder:validation:Enum=Approve;Reject;Answer;RaiseBudget
type DecisionAction string

// The decisions.
const (
	ActionApprove     DecisionAction = "Approve"
	ActionReject      DecisionAction = "Reject"
	ActionAnswer      DecisionAction = "Answer"
	ActionRaiseBudget DecisionAction = "RaiseBudget"
)

// DecisionOutcome says whether a Decision took effect.
type DecisionOutcome string

// The outcomes of a Decision.
const (
	DecisionAccepted DecisionOutcome = "Accepted"
	DecisionIgnored  DecisionOutcome = "Ignored"
)

// DecisionStatus says whether a Decision took effect.
type DecisionStatus struct {
	// outcome is Accepted or Ignored.
	// +optional
	Outcome DecisionOutcome `json:"outcome,omitempty"`
	// message says why the Decision was ignored.
	// +optional
	Message string `json:"message,omitempty"`
}

// Decision is a person's answer to a waiting run.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=baton
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.spec.run`
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Outcome",type=string,JSONPath=`.status.outcome`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Decision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec DecisionSpec `json:"spec"`
	// +optional
	Status DecisionStatus `json:"status,omitzero"`
}

// DecisionList is a list of Decisions.
// +kubebuilder:object:root=true
type DecisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Decision `json:"items"`
}
