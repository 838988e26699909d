// Package child names and labels the objects that belong to a run.
package child

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runname"
)

// Name names an object that belongs to a run. It differs between runs of the same name.
func Name(run *v1.WorkflowRun, suffix string) string {
	return fmt.Sprintf("%s-%.8s-%s", runname.Cut(strings.ReplaceAll(run.Name, ".", "-"), 36), run.OriginUID(), suffix)
}

// ClaimSuffix ends the name of the claim that is made for a run.
const ClaimSuffix = "workspace"

// AnnotationFork is on the run that holds a debug Pod open for a fork's run, and restricts it in the same way.
const AnnotationFork = "baton.dev/fork"

// Meta is the metadata of an object that is deleted with its run. None of the run's own
// labels are passed on, or a GitOps tool would take the child for one of its objects.
func Meta(run *v1.WorkflowRun, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: run.Namespace,
		Name:      Name(run, suffix),
		Labels:    Labels(run),
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: v1.GroupVersion.String(), Kind: "WorkflowRun", Name: run.Name, UID: run.UID, Controller: new(true),
		}},
	}
}

// Labels select what belongs to a run. Its name is among them since anyone who makes a run can claim
// any origin for it.
func Labels(run *v1.WorkflowRun) map[string]string {
	return map[string]string{v1.LabelRunUID: string(run.OriginUID()), v1.LabelRun: runname.Cut(run.Name, 63)}
}
