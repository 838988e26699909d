package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LabelDay is on each CostReport that has rows. It holds the day as a number, such as 20270104, so
// that a selector can give a range.
const LabelDay = "baton.dev/day"

// CostReportSpec is what the runs that started on one day have spent.
type CostReportSpec struct {
	// day is a date in UTC, such as 2027-01-04.
	Day string `json:"day"`
	// rows has the spend of each workflow on each model.
	// +listType=atomic
	// +optional
	Rows []CostReportRow `json:"rows,omitempty"`
	// runs has a short hash of each run that is counted, so that none is counted twice. On a busy day
	// the earlier ones move to further reports, which have no rows.
	// +listType=atomic
	// +optional
	Runs []string `json:"runs,omitempty"`
	// underWay has what the runs that are not yet in rows had spent when the operator last looked.
	// It is all that is left of a run that was deleted while no operator ran.
	// +listType=atomic
	// +optional
	UnderWay []RunCost `json:"underWay,omitempty"`
}

// RunCost is the spend of one run so far.
type RunCost struct {
	// run is the short hash of the run.
	Run           string `json:"run"`
	CostReportRow `json:",inline"`
}

// CostReportRow is the spend of one workflow on one model.
type CostReportRow struct {
	// workflow is the name of the workflow.
	Workflow string `json:"workflow"`
	// model is the provider and the model, with a colon between.
	Model string `json:"model"`
	// scripted is true if the model answered from a script, whose price nobody pays.
	// +optional
	Scripted bool `json:"scripted,omitempty"`
	// latest is when the last of these runs started.
	Latest metav1.MicroTime `json:"latest"`
	Usage  `json:",inline"`
}

// CostReport keeps a day's cost of a namespace after its runs are gone. The operator alone writes it.
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Day",type=string,JSONPath=`.spec.day`
type CostReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CostReportSpec `json:"spec"`
}

// CostReportList is a list of CostReports.
// +kubebuilder:object:root=true
type CostReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []CostReport `json:"items"`
}
