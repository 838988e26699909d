package expr

import (
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// List is a list whose items are fetched only when they are used, so it can be of any size.
type List struct {
	Len  int
	Read func(index int) (any, error)
}

// adapt makes a CEL value of what a variable holds.
func (e *evaluation) adapt(variable string, value any) ref.Val {
	switch typed := value.(type) {
	case object:
		return e.adaptObject(variable, typed)
	case List:
		places := make([]place, typed.Len)
		for i := range places {
			places[i] = place(i)
		}
		return types.NewDynamicList(e.reader(variable, typed), places)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

func (e *evaluation) reader(variable string, list List) *itemReader {
	return &itemReader{e, variable, list, make([]ref.Val, list.Len)}
}

// place stands for an item of a List until CEL asks for its value.
type place int

// itemReader is the adapter through which CEL gets the items of a List. It reads each once.
type itemReader struct {
	*evaluation
	variable string
	list     List
	items    []ref.Val
}

// NativeToValue implements types.Adapter. It is also called after the interpreter has returned, so
// it ends the evaluation without a panic.
func (r *itemReader) NativeToValue(value any) ref.Val {
	i, isPlace := value.(place)
	if !isPlace {
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
	if r.items[i] == nil && r.abort == nil {
		r.items[i], r.abort = r.read(int(i))
	}
	if r.abort != nil {
		return types.WrapErr(r.abort)
	}
	return r.items[i]
}

// read charges an item as a copy, since the evaluation keeps it.
func (r *itemReader) read(index int) (ref.Val, error) {
	value, err := r.list.Read(index)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.variable, err)
	}
	item := r.adapt(r.variable, value)
	switch value.(type) {
	case List, object: // Their parts are charged as they are read.
	default:
		r.left -= weight(item, maxCost/costPerByteCopied) * costPerByteCopied
	}
	if r.left < 0 {
		return nil, ErrTooCostly
	}
	return item, nil
}
