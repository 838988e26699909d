package ui

import (
	"encoding/json"
	"testing"

	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestAFormBecomesARunOrProblemsAtItsFields(t *testing.T) {
	var workflow v1.Workflow
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {name: notes}
spec:
  inputs:
    tag: {}
    tone: {default: plain}
    count: {type: integer, default: 3}
    files: {type: list, default: [a]}
    labels: {type: object, default: {}}
  steps: [{name: a, prompt: "{{input}}"}]`), &workflow); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ field, text, want string }{
		{"input", "Go on.", `{"input":"Go on.","inputs":{"tag":"v1"}}`},
		{"inputs.tag", "a=1", `{"inputs":{"tag":"a=1"}}`},
		{"inputs.tag", " \n", `{"inputs.tag":"This is required."}`},
		{"inputs.tone", "", `{"inputs":{"tag":"v1","tone":""}}`},
		{"inputs.count", " 9007199254740993 ", `{"inputs":{"count":9007199254740993,"tag":"v1"}}`},
		{"inputs.count", "", `{"inputs.count":"This must be a whole number."}`},
		{"inputs.files", "a b\r\n\r\nü\r\n", `{"inputs":{"files":["a b","ü"],"tag":"v1"}}`},
		{"inputs.files", "", `{"inputs":{"files":[],"tag":"v1"}}`},
		{"inputs.files", "[1, 2]", `{"inputs":{"files":[1,2],"tag":"v1"}}`},
		{"inputs.files", "[1,", `{"inputs.files":"This must be a list, such as [\"a\", \"b\"]."}`},
		{"inputs.labels", "null", `{"inputs.labels":"This must be an object, such as {\"a\": 1}."}`},
		{"inputs.gone", "x", `{"":"The workflow no longer has the field \"inputs.gone\". Reload the page."}`},
	} {
		values := map[string]string{"inputs.tag": "v1"}
		values[c.field] = c.text
		spec, problems := specOf(&workflow, values)
		got, err := json.Marshal(spec)
		if len(problems) > 0 {
			got, err = json.Marshal(problems)
		}
		if err != nil || string(got) != c.want {
			t.Errorf("%s = %q: got %s and %v, want %s", c.field, c.text, got, err, c.want)
		}
	}
}
