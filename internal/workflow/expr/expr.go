// Package expr is the language of conditions and of ${{ … }}: CEL, with a run's values as variables.
package expr

import (
	"encoding/json"
	"fmt"
	"iter"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// Expr is a type-checked CEL expression. It is safe for concurrent use. An error from the scope
// keeps its identity, and ends the evaluation even where CEL would have done without the value.
type Expr struct {
	source  string
	checked *cel.Ast
	// program is planned at the first evaluation, since validation needs none.
	program func() (cel.Program, error)
}

func newExpr(source string, checked *cel.Ast) *Expr {
	return &Expr{source: source, checked: checked, program: sync.OnceValues(func() (cel.Program, error) {
		library, err := celLibrary()
		if err != nil {
			return nil, err
		}
		return library.Program(checked, metered(checked.NativeRep()))
	})}
}

// String is the expression as it was written, and empty for none.
func (e *Expr) String() string {
	if e == nil {
		return ""
	}
	return e.source
}

// Bool evaluates a condition.
func (e *Expr) Bool(scope Scope) (bool, error) {
	result, err := e.eval(scope)
	if err != nil {
		return false, err
	}
	holds, isBool := result.(types.Bool)
	if !isBool {
		return false, fmt.Errorf("the condition gives %s, not bool", result.Type().TypeName())
	}
	return bool(holds), nil
}

// List evaluates the items of a forEach, and encodes each as JSON.
func (e *Expr) List(scope Scope) ([]json.RawMessage, error) {
	result, err := e.eval(scope)
	if err != nil {
		return nil, err
	}
	list, isList := result.(traits.Lister)
	if !isList {
		return nil, fmt.Errorf("the expression gives %s, not a list", result.Type().TypeName())
	}
	var items []json.RawMessage
	for element := range elements(list) {
		item, err := EncodeJSON(native(element))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// Value evaluates the expression of a placeholder.
func (e *Expr) Value(scope Scope) (any, error) {
	result, err := e.eval(scope)
	if err != nil {
		return nil, err
	}
	return native(result), nil
}

func (e *Expr) eval(scope Scope) (ref.Val, error) {
	program, err := e.program()
	if err != nil {
		return nil, err
	}
	run := &evaluation{scope: scope, values: map[string]ref.Val{}, meter: meter{left: maxCost}}
	if ahead, isAhead := scope.(Ahead); isAhead {
		run.left = maxCostAhead - ahead.spent
		defer func() { ahead.spent = maxCostAhead - max(run.left, 0) }()
	} else if _, onEvent := scope.(OnEvent); onEvent {
		run.left = maxCostOnEvent
	}
	result, _, err := program.Eval(run)
	// A list can hold one large text many times over, at no cost until it is written out. Weighing
	// it also reads what it has of a List, which may still fail.
	tooLarge := err == nil && weight(result, 2*MaxText) > 2*MaxText
	switch {
	case run.abort != nil:
		return nil, run.abort
	case err != nil:
		return nil, err
	case tooLarge:
		return nil, TooLarge(MaxText)
	}
	return result, nil
}

// evaluation is one run of an expression. It fetches each variable when it is first used.
type evaluation struct {
	scope  Scope
	values map[string]ref.Val
	meter
}

// ResolveName implements cel.Activation.
func (e *evaluation) ResolveName(name string) (any, bool) {
	if name == meterName {
		return &e.meter, true
	}
	if e.values[name] == nil {
		value, err := Read(e.scope, name)
		if err != nil {
			e.stop(fmt.Errorf("%s: %w", name, err))
		}
		e.values[name] = e.adapt(name, value)
	}
	return e.values[name], true
}

// Parent implements cel.Activation.
func (e *evaluation) Parent() interpreter.Activation { return nil }

// elements yields the elements of a list, or the keys of a map.
func elements(collection traits.Iterable) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) {
		for it := collection.Iterator(); it.HasNext() == types.True; {
			if !yield(it.Next()) {
				return
			}
		}
	}
}

// native converts a value to what encoding/json takes. CEL's own conversion goes through
// protobuf, which has no exact integers.
func native(value ref.Val) any {
	switch typed := value.(type) {
	case types.String, types.Bool, types.Int, types.Uint, types.Double:
		return value.Value()
	case types.Null:
		return nil
	case *types.Optional:
		if !typed.HasValue() {
			return nil
		}
		return native(typed.GetValue())
	case traits.Lister:
		list := []any{}
		for element := range elements(typed) {
			list = append(list, native(element))
		}
		return list
	case traits.Mapper:
		object := map[string]any{}
		for key := range elements(typed) {
			object[fmt.Sprint(native(key))] = native(typed.Get(key))
		}
		return object
	}
	if text, ok := value.ConvertToType(types.StringType).(types.String); ok {
		return string(text)
	}
	return value.Value()
}

func toJSON(value ref.Val) ref.Val {
	encoded, err := EncodeJSON(native(value))
	if err != nil {
		return types.WrapErr(err)
	}
	return types.String(encoded)
}
