package program

import (
	"encoding/json"
	"math"
	"strings"

	k8sjson "k8s.io/apimachinery/pkg/util/json"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Input is a declared input, with the run's value or else its default.
type Input struct {
	Type v1.InputType `json:"type"`
	// Value is kept as it was given, so that its numbers decode to the same types again.
	Value json.RawMessage `json:"value,omitempty"`
}

// InputForms describe the values of each type.
var InputForms = map[v1.InputType]string{
	v1.InputString:  "a string",
	v1.InputCommand: "a command, as a string",
	v1.InputNumber:  "a number",
	v1.InputInteger: "a whole number",
	v1.InputBoolean: "true or false",
	v1.InputList:    `a list, such as ["a", "b"]`,
	v1.InputObject:  `an object, such as {"a": 1}`,
}

// IsString is true of the types whose values are strings.
func IsString(t v1.InputType) bool { return t == v1.InputString || t == v1.InputCommand }

// Tidy applies a workflow's inputWhitespace.
func Tidy(text string, how v1.Whitespace) string {
	switch how {
	case v1.WhitespaceTrim:
		return strings.TrimSpace(text)
	case v1.WhitespaceCollapse:
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

// decodeInputs leaves out those that have no value.
func decodeInputs(inputs map[string]Input) map[string]any {
	values := map[string]any{}
	for name, input := range inputs {
		if value, fits := input.Decode(); fits {
			values[name] = value
		}
	}
	return values
}

// Decode reads the value as its type says. Whole numbers in lists and objects stay whole.
func (i Input) Decode() (value any, fits bool) {
	if k8sjson.Unmarshal(i.Value, &value) != nil {
		return nil, false
	}
	switch typed := value.(type) {
	case string:
		fits = IsString(i.Type)
	case bool:
		fits = i.Type == v1.InputBoolean
	case []any:
		fits = i.Type == v1.InputList
	case map[string]any:
		fits = i.Type == v1.InputObject
	case int64:
		if i.Type == v1.InputNumber {
			return float64(typed), true
		}
		fits = i.Type == v1.InputInteger
	case float64:
		if i.Type == v1.InputInteger && typed == math.Trunc(typed) && math.Abs(typed) < 1<<53 {
			return int64(typed), true
		}
		fits = i.Type == v1.InputNumber
	}
	return value, fits
}
