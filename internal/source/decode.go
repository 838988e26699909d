package source

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/source/diag"
)

// Policy is what becomes of an unknown key.
type Policy int

// The policies.
const (
	Refuse Policy = iota
	Warn
	Ignore
)

// Decoder fills Go values from nodes, by their json tags, and reports every problem at once. The
// zero Decoder is as strict as kubectl and the API server are together.
type Decoder struct {
	UnknownKeys Policy
	// LooseScalars accepts numbers and booleans where text is wanted, and numbers in quotes.
	LooseScalars bool
	// YAML12 takes words such as yes and off for text within a free-form value, as YAML 1.2 does.
	YAML12 bool
	// Misplaced, if set, may say where a key belongs that a struct does not have.
	Misplaced func(in reflect.Type, key string) (hint string)
}

// Decode fills the value that into points to. What is wrong is left at its zero value, and a
// field of type *Node receives the node itself.
func (o Decoder) Decode(n *Node, into any) diag.List {
	d := decoding{Decoder: o, fields: map[reflect.Type]map[string][]int{}}
	d.value(n, reflect.ValueOf(into).Elem(), cmp.Or(n.Key, "the document"))
	return d.problems
}

// DecodeFile strictly decodes a YAML or JSON file of one document. The node, which locates later
// problems, is nil when the file could not be parsed.
func DecodeFile(path string, into any) (*Node, diag.List) {
	f, problems := Read(path)
	if f == nil {
		return nil, problems
	}
	n, problems := ParseOneYAML(f)
	if n == nil {
		return nil, problems
	}
	return n, append(problems, Decoder{}.Decode(n, into)...)
}

// ParseOneYAML is ParseYAML for a file that must have exactly one document.
func ParseOneYAML(f *File) (*Node, diag.List) {
	documents, problems := ParseYAML(f)
	switch {
	case len(documents) == 1:
		return documents[0], problems
	case len(documents) > 1:
		return nil, append(problems, documents[1].Problem("the file has more than one YAML document", ""))
	case len(problems) == 0:
		problems = diag.List{f.Problem(0, "the file is empty", "")}
	}
	return nil, problems
}

type decoding struct {
	Decoder
	fields   map[reflect.Type]map[string][]int
	problems diag.List
}

func (d *decoding) report(p diag.Problem) { d.problems = Add(d.problems, p) }

// value decodes n into v. Messages call it name.
func (d *decoding) value(n *Node, v reflect.Value, name string) {
	switch {
	case n.Kind == Null:
	case v.Type() == reflect.TypeFor[*Node]():
		v.Set(reflect.ValueOf(n))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, v.Elem(), name)
	case v.Kind() == reflect.Interface || v.Addr().Type().Implements(reflect.TypeFor[json.Unmarshaler]()):
		d.throughJSON(n, v, name)
	case v.Kind() == reflect.Struct && n.Kind == Map:
		d.object(n, v)
	case v.Kind() == reflect.Map && n.Kind == Map:
		d.dictionary(n, v)
	case v.Kind() == reflect.Slice && n.Kind == List:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Children), len(n.Children)))
		for i, item := range n.Children {
			d.value(item, v.Index(i), "each item of "+name)
		}
	case !d.scalar(n, v):
		n.rejected = true
		d.report(wrongType(n, v.Type(), name))
	}
}

func (d *decoding) object(n *Node, v reflect.Value) {
	fields := d.fieldsOf(v.Type())
	for _, member := range n.Children {
		if index, known := fields[member.Key]; known {
			d.value(member, v.FieldByIndex(index), member.Key)
		} else if d.UnknownKeys != Ignore {
			problem := UnknownKey(member, slices.Sorted(maps.Keys(fields)), d.UnknownKeys)
			if d.Misplaced != nil {
				problem.Hint = cmp.Or(d.Misplaced(v.Type(), member.Key), problem.Hint)
			}
			d.report(problem)
		}
	}
}

// HasField reports whether the struct T takes a key.
func HasField[T any](key string) bool {
	d := decoding{fields: map[reflect.Type]map[string][]int{}}
	return d.fieldsOf(reflect.TypeFor[T]())[key] != nil
}

// listedFields is the most that a hint lists. Nobody finds a field among more.
const listedFields = 20

// UnknownKey is the problem of a key that is not one of the known.
func UnknownKey(member *Node, known []string, policy Policy) diag.Problem {
	hint := diag.DidYouMean(member.Key, known)
	if hint == "" && len(known) <= listedFields {
		hint = "the fields here are " + strings.Join(known, ", ")
	}
	hint = cmp.Or(hint, "remove it, or look the field up in the manual")
	if policy == Warn {
		return member.Warning("unknown field "+Quote(member.Key)+" is ignored", hint)
	}
	return member.Problem("unknown field "+Quote(member.Key), hint)
}

func (d *decoding) fieldsOf(t reflect.Type) map[string][]int {
	if d.fields[t] != nil {
		return d.fields[t]
	}
	fields := map[string][]int{}
	for i := range t.NumField() {
		field := t.Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			for inner, index := range d.fieldsOf(field.Type) {
				fields[inner] = append([]int{i}, index...)
			}
		case name != "" && name != "-":
			fields[name] = field.Index
		}
	}
	d.fields[t] = fields
	return fields
}

func (d *decoding) dictionary(n *Node, v reflect.Value) {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Children)))
	for _, member := range n.Children {
		d.checkKey(member)
		element := reflect.New(v.Type().Elem()).Elem()
		d.value(member, element, Quote(member.Key))
		v.SetMapIndex(reflect.ValueOf(member.Key).Convert(v.Type().Key()), element)
	}
}

func (d *decoding) checkKey(member *Node) {
	if member.keyIsNotText && !d.LooseScalars {
		d.report(member.Problem(fmt.Sprintf("kubectl does not read the key %s as text", member.Key), "put it in quotes"))
	}
}

// scalar reports whether n fits v.
func (d *decoding) scalar(n *Node, v reflect.Value) bool {
	switch {
	case v.Kind() == reflect.String && (n.Kind == String || d.LooseScalars && n.Kind < List):
		v.SetString(n.Text)
	case v.Kind() == reflect.Bool && n.Kind == Bool:
		v.SetBool(n.literal == "true")
	case (v.CanInt() || v.CanUint() || v.CanFloat()) && n.Kind == Number:
		return json.Unmarshal([]byte(wholeIfExact(n.literal)), v.Addr().Interface()) == nil
	case v.CanInt() && n.Kind == String && d.LooseScalars:
		return json.Unmarshal([]byte(n.Text), v.Addr().Interface()) == nil
	default:
		return false
	}
	return true
}

// wholeIfExact writes 3.0 and 1e6 as the whole numbers that they are.
func wholeIfExact(literal string) string {
	if number, err := strconv.ParseFloat(literal, 64); err == nil && strings.ContainsAny(literal, ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return literal
}
