// Package v1alpha1 holds Baton's API types. They are also the file format of local runs.
// +kubebuilder:object:generate=true
// +groupName=baton.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion names this API.
	GroupVersion = schema.GroupVersion{Group: "baton.dev", Version: "v1alpha1"}

	// SchemeBuilder registers the kinds of this API.
	SchemeBuilder = runtime.NewSchemeBuilder(addKinds)

	// AddToScheme adds the kinds of this API to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)

func addKinds(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Workflow{}, &WorkflowList{},
		&WorkflowRun{}, &WorkflowRunList{},
		&AgentRole{}, &AgentRoleList{},
		&Decision{}, &DecisionList{},
		&RunRecord{}, &RunRecordList{},
		&CostReport{}, &CostReportList{},
		&ModelProvider{}, &ModelProviderList{},
		&Forge{}, &ForgeList{},
		&SpendQuota{}, &SpendQuotaList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
