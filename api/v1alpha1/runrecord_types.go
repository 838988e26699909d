package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RunRecordSpec holds a compressed record, or a piece of a large one.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a RunRecord cannot be changed"
type RunRecordSpec struct {
	// chunks name the RunRecords whose data comes before this one's, in order.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	Chunks []string `json:"chunks,omitempty"`
	// data is Zstandard-compressed JSON, in base64.
	// ---
	// The API server would check the format "byte" with a regular expression, at 0.1 s a megabyte.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	Data []byte `json:"data"`
}

// RunRecord is a run's compiled program or one of its results. The operator alone writes it, once.
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.metadata.labels.baton\.dev/run`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type RunRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec RunRecordSpec `json:"spec"`
}

// RunRecordList is a list of RunRecords.
// +kubebuilder:object:root=true
type RunRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []RunRecord `json:"items"`
}
