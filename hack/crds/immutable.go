package main

import (
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// mutable lists what may change in a WorkflowRun's spec. A new field is immutable until it is here.
var mutable = []string{"suspend", "cancel", "ttlAfterFinished"}

// unchanged compares a field, or its absence, with its earlier value. dyn reaches fields of
// free-form JSON, which CEL's types leave out. The brackets give both sides a known size:
// without them, the API server's cost estimate is unbounded.
const unchanged = "[dyn(self).?%[1]s] == [dyn(oldSelf).?%[1]s]"

// freezeRun adds the rules to the spec itself, because a rule on a field is not tested when that
// field is added or removed.
func freezeRun(spec *schema) {
	for _, name := range slices.Sorted(maps.Keys(spec.Properties)) {
		if !slices.Contains(mutable, name) {
			spec.XValidations = append(spec.XValidations, apiextensionsv1.ValidationRule{
				Rule:      fmt.Sprintf(unchanged, name),
				FieldPath: "." + name,
				Reason:    new(apiextensionsv1.FieldValueForbidden),
				Message:   "cannot be changed; create a new run",
			})
		}
	}
	spec.XValidations = append(spec.XValidations, apiextensionsv1.ValidationRule{
		Rule:      "self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",
		FieldPath: ".cancel",
		Reason:    new(apiextensionsv1.FieldValueForbidden),
		Message:   "cannot be taken back",
	})
}
