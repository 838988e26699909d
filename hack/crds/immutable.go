package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// mutable lists what may change in a WorkflowRun's spec. A new field is immutable until it is here.
var mutable = []string{"suspend", "cancel", "ttlAfterFinished"}

// unchanged compares a field, or its absence, with its earlier value. dyn reaches fields of
// free-form JSON, which CEL's types leave out. The brackets give both sides a known size:
// without them, the API server's cost estimate is unbounded.
func unchanged(path string) string {
	return fmt.Sprintf("[dyn(self).?%[1]s] == [dyn(oldSelf).?%[1]s]", strings.ReplaceAll(path, ".", ".?"))
}

func frozen(path, rule string) apiextensionsv1.ValidationRule {
	return apiextensionsv1.ValidationRule{
		Rule: rule, FieldPath: "." + path, Reason: new(apiextensionsv1.FieldValueForbidden), Message: "cannot be changed; create a new run",
	}
}

// freezeWorkflow spares the runner's writes the comparison of an inline workflow, which would be
// most of their time. Only a write to the status can change the state, and it cannot change the spec.
func freezeWorkflow(run *schema) {
	run.XValidations = append(run.XValidations, frozen("spec.workflow", "!("+unchanged("status.state")+") || "+unchanged("spec.workflow")))
}

// freezeSpec adds the rules to the spec itself, because a rule on a field is not tested when that
// field is added or removed.
func freezeSpec(spec *schema) {
	for _, name := range slices.Sorted(maps.Keys(spec.Properties)) {
		if !slices.Contains(mutable, name) && name != "workflow" {
			spec.XValidations = append(spec.XValidations, frozen(name, unchanged(name)))
		}
	}
	spec.XValidations = append(spec.XValidations, apiextensionsv1.ValidationRule{
		Rule:      "self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",
		FieldPath: ".cancel",
		Reason:    new(apiextensionsv1.FieldValueForbidden),
		Message:   "cannot be taken back",
	})
}
