package main

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

type object = map[string]any

// editorSchema is one JSON Schema for every kind that people write, chosen by the kind field.
// It takes the schemas as controller-gen wrote them, and lets a step refer to itself.
func editorSchema(kinds map[string]schema) object {
	definitions := maps.Clone(kinds)
	delete(definitions, "RunRecord")
	delete(definitions, "CostReport")
	names := slices.Sorted(maps.Keys(definitions))

	var byKind []object
	for _, name := range names {
		delete(definitions[name].Properties, "status")
		byKind = append(byKind, object{
			"if":   object{"properties": object{"kind": object{"const": name}}, "required": []string{"kind"}},
			"then": reference(name),
		})
	}

	workflow := definitions["Workflow"].Properties["spec"]
	step := *workflow.Properties["steps"].Items.Schema
	for _, list := range []string{"steps", "finally"} {
		edit(&step, listOf(reference("Step")), list)
		edit(&workflow, listOf(reference("Step")), list)
	}
	definitions["Step"], definitions["WorkflowSpec"] = step, workflow
	definitions["Workflow"].Properties["spec"] = *reference("WorkflowSpec")
	definitions["WorkflowRun"].Properties["spec"].Properties["workflow"] = *reference("WorkflowSpec")

	for name, definition := range definitions {
		walk(&definition, plain)
		definitions[name] = definition
	}
	return object{
		"$schema":  "http://json-schema.org/draft-07/schema#",
		"title":    "Baton",
		"type":     "object",
		"required": []string{"apiVersion", "kind"},
		"properties": object{
			"apiVersion": object{"const": v1.GroupVersion.String()},
			"kind":       object{"enum": names},
		},
		"allOf":       byKind,
		"definitions": definitions,
	}
}

func reference(name string) *schema { return &schema{Ref: new("#/definitions/" + name)} }

// plain drops what only Kubernetes understands, and refuses the unknown fields that it would prune.
func plain(s *schema) {
	if len(s.Properties) > 0 {
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false}
	}
	s.Format, s.XIntOrString = "", false
	s.XListType, s.XListMapKeys, s.XMapType = nil, nil, nil
	s.XPreserveUnknownFields, s.XValidations = nil, nil
}
