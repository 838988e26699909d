package main

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// stepLevels is how deep steps may nest. The schema refuses a level below that, where anything
// could stand: one object that the operator cannot decode would stop its watch on the whole kind.
const stepLevels = 4

// finallyLevels is how deep finally steps may nest. They have no finally of their own, since the
// copies would double with each level.
const finallyLevels = 2

// unrollSteps nests copies of a workflow's step schema, since a CRD cannot refer to itself.
// The copies go without descriptions, which would be the larger part of the CRD.
func unrollSteps(workflow *schema) {
	step := workflow.Properties["steps"].Items.Schema
	bare := step.DeepCopy()
	walk(bare, dropDescription)
	edit(workflow, nested(bare, finallyLevels, 0), "finally")
	fill(step, bare, stepLevels-1, finallyLevels)
}

// fill lets so many levels of steps, and of finally steps, stand below a step.
func fill(step, bare *schema, levels, finally int) {
	edit(step, nested(bare, levels, finally), "steps")
	edit(step, nested(bare, min(levels, finally), 0), "finally")
}

// nested turns an opaque property into a list of steps with so many levels, or with none into an empty list.
func nested(bare *schema, levels, finally int) func(*schema) {
	if levels == 0 {
		return func(s *schema) {
			listOf(&schema{Type: "object", XPreserveUnknownFields: new(true)})(s)
			s.MaxItems = new(int64(0))
		}
	}
	member := bare.DeepCopy()
	fill(member, bare, levels-1, finally)
	return listOf(member)
}

// listOf turns an opaque property into a list.
func listOf(item *schema) func(*schema) {
	return func(s *schema) {
		*s = schema{
			Description: s.Description,
			Type:        "array",
			XListType:   new("atomic"),
			Items:       &apiextensionsv1.JSONSchemaPropsOrArray{Schema: item},
		}
	}
}

// walk visits a schema and all that it contains.
func walk(s *schema, visit func(*schema)) {
	visit(s)
	for name := range s.Properties {
		edit(s, func(property *schema) { walk(property, visit) }, name)
	}
	if s.Items != nil {
		walk(s.Items.Schema, visit)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		walk(s.AdditionalProperties.Schema, visit)
	}
}
