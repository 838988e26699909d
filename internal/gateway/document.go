package gateway

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// document is a JSON object, split once into its fields. Those that are not set anew keep their
// order and their bytes.
type document struct {
	fields []field
	// original is nil once a field has been changed.
	original []byte
}

type field struct {
	name  string
	value gjson.Result
}

// parseDocument refuses repeated names, of which the gateway might read one and a provider the other.
func parseDocument(body []byte) (*document, error) {
	if value := jsontext.Value(body); value.Kind() != '{' || !value.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, invalid("the request must be one JSON object, with no name repeated")
	}
	d := split(gjson.ParseBytes(body))
	d.original = body
	return &d, nil
}

func split(object gjson.Result) (d document) {
	if object.IsObject() {
		for name, value := range object.ForEach {
			d.fields = append(d.fields, field{name.Str, value})
		}
	}
	return d
}

// get treats null as absent.
func (d *document) get(name string) gjson.Result {
	for _, f := range d.fields {
		if f.name == name && f.value.Type != gjson.Null {
			return f.value
		}
	}
	return gjson.Result{}
}

// set gives the field at a path a value, and makes the objects on the way.
func (d *document) set(value any, path ...string) {
	var raw []byte
	if len(path) == 1 {
		raw, _ = json.Marshal(value) // Only numbers, strings and booleans are set.
	} else {
		inner := split(d.get(path[0]))
		inner.set(value, path[1:]...)
		raw = inner.bytes()
	}
	i := slices.IndexFunc(d.fields, func(f field) bool { return f.name == path[0] })
	if i < 0 {
		i, d.fields = len(d.fields), append(d.fields, field{name: path[0]})
	}
	if d.fields[i].value.Raw != string(raw) {
		d.fields[i].value, d.original = gjson.ParseBytes(raw), nil
	}
}

func (d *document) bytes() []byte {
	if d.original != nil {
		return d.original
	}
	size := len("{}")
	for _, f := range d.fields {
		size += len(`"":,`) + len(f.name) + len(f.value.Raw)
	}
	out := append(make([]byte, 0, size), '{')
	for i, f := range d.fields {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(gjson.AppendJSONString(out, f.name), ':'), f.value.Raw...)
	}
	return append(out, '}')
}

// lookalike returns a field's name that differs from one of the given names only in case. Some
// servers would take it for that field.
func (d *document) lookalike(names []string) (string, bool) {
	for _, f := range d.fields {
		if slices.ContainsFunc(names, func(name string) bool { return name != f.name && strings.EqualFold(name, f.name) }) {
			return f.name, true
		}
	}
	return "", false
}
