package expr

import (
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// object is a value with fixed fields, each of which is fetched only when it is used.
type object interface {
	fields() map[string]func() (any, error)
}

// Result is how one copy or member has ended.
type Result struct {
	Index                       int
	Succeeded                   bool
	Item, Output, JSON, Message func() (any, error)
}

func (r Result) fields() map[string]func() (any, error) {
	return map[string]func() (any, error){
		"item": r.Item, "index": known(r.Index), "succeeded": known(r.Succeeded), "output": r.Output, "json": r.JSON, "message": r.Message,
	}
}

// Decision is what a person said to an approval.
type Decision struct {
	Approved      bool
	Comment, User string
}

func (d Decision) fields() map[string]func() (any, error) {
	return map[string]func() (any, error){"approved": known(d.Approved), "comment": known(d.Comment), "user": known(d.User)}
}

func known(value any) func() (any, error) { return func() (any, error) { return value, nil } }

var (
	resultType   = cel.ObjectType("baton.Result")
	decisionType = cel.ObjectType("baton.Decision")
)

// objectFields lets the checker find a misspelt field. To the interpreter, an object is a map.
var objectFields = map[string]map[string]*cel.Type{
	resultType.TypeName(): {
		"item": cel.DynType, "index": cel.IntType, "succeeded": cel.BoolType, "output": cel.StringType, "json": cel.DynType, "message": cel.StringType,
	},
	decisionType.TypeName():    {"approved": cel.BoolType, "comment": cel.StringType, "user": cel.StringType},
	eventType.TypeName():       eventFields,
	lineCommentType.TypeName(): lineCommentFields,
}

// objectTypes adds the types of objects to those that CEL knows.
type objectTypes struct{ types.Provider }

func (p objectTypes) FindStructType(name string) (*types.Type, bool) {
	if objectFields[name] == nil {
		return p.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), true
}

func (p objectTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	if objectFields[name] == nil {
		return p.Provider.FindStructFieldType(name, field)
	}
	fieldType, found := objectFields[name][field]
	return &types.FieldType{Type: fieldType}, found
}

func (e *evaluation) adaptObject(variable string, value object) ref.Val {
	fields := value.fields()
	names, places := slices.Collect(maps.Keys(fields)), make(map[string]any, len(fields))
	for i, name := range names {
		places[name] = place(i)
	}
	values := List{Len: len(names), Read: func(i int) (any, error) { return fields[names[i]]() }}
	return types.NewStringInterfaceMap(e.reader(variable, values), places)
}
