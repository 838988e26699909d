// Package rewrite reads a file into values that can be changed, and writes them back with the
// smallest edit of its text. It reads each result again, and gives none that says anything else.
package rewrite

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"baton.dev/baton/internal/source"
)

// Value is a part of a file, or one that is to be written into it.
type Value struct {
	Key  string
	Kind source.Kind
	// Text is a string, or a boolean or a number as JSON.
	Text     string
	Children []*Value
	// Line and EndLine are 0 in a new value.
	Line, EndLine int

	// was is the value as it was read.
	was *source.Node
	// span is nil for a value that is new, or comes from an alias.
	span *span
	// inserted is set once the value has been put into a list or a map.
	inserted bool
}

// String is a new string.
func String(text string) *Value { return &Value{Kind: source.String, Text: text} }

// FromJSON is a new value, with its keys in their order. No data is null.
func FromJSON(data []byte) (*Value, error) {
	if len(data) == 0 {
		return &Value{}, nil
	}
	if !json.Valid(data) {
		return nil, errors.New("the value is not JSON")
	}
	f, problems := source.FromBytes("", data)
	if f == nil {
		return nil, errors.New(problems[0].Message)
	}
	nodes, problems := source.ParseYAML(f)
	if len(problems) > 0 {
		return nil, errors.New(problems[0].Message)
	}
	return FromNode(nodes[0]).detached(), nil
}

// FromNode is a value that knows only the lines on which its parts start.
func FromNode(n *source.Node) *Value {
	v := &Value{Key: n.Key, Kind: n.Kind, Text: textOf(n), Line: n.Line, EndLine: n.Line, was: n}
	for _, child := range n.Children {
		member := FromNode(child)
		v.Children, v.EndLine = append(v.Children, member), max(v.EndLine, member.EndLine)
	}
	return v
}

func textOf(n *source.Node) string {
	if n.Kind == source.Bool || n.Kind == source.Number {
		return n.Literal()
	}
	return n.Value()
}

func (v *Value) detached() *Value {
	for part := range v.All {
		part.Line, part.EndLine, part.was = 0, 0, nil
	}
	return v
}

// All yields the value and all within it.
func (v *Value) All(yield func(*Value) bool) { v.walk(yield) }

func (v *Value) walk(yield func(*Value) bool) bool {
	return v == nil || yield(v) && !slices.ContainsFunc(v.Children, func(child *Value) bool { return !child.walk(yield) })
}

// Get follows keys of maps. It gives nil where one is missing.
func (v *Value) Get(keys ...string) *Value {
	for _, key := range keys {
		if v == nil || v.Kind != source.Map {
			return nil
		}
		i := slices.IndexFunc(v.Children, func(child *Value) bool { return child.Key == key })
		if i < 0 {
			return nil
		}
		v = v.Children[i]
	}
	return v
}

func (v *Value) byKey() map[string]*Value {
	members := make(map[string]*Value, len(v.Children))
	for _, child := range v.Children {
		members[child.Key] = child
	}
	return members
}

// Scalar is the text of a string, a boolean or a number. It is empty for anything else, and for nil.
func (v *Value) Scalar() string {
	if v == nil {
		return ""
	}
	return v.Text
}

// Items are the elements of a list, and none for anything else.
func (v *Value) Items() []*Value {
	if v == nil || v.Kind != source.List {
		return nil
	}
	return v.Children
}

// Insert puts a new value, or one that has been removed elsewhere, among the children.
func (v *Value) Insert(position int, child *Value) {
	child.inserted = true
	v.Children = slices.Insert(v.Children, position, child)
}

// Remove takes a child out, if it is one.
func (v *Value) Remove(child *Value) {
	v.Children = slices.DeleteFunc(v.Children, func(c *Value) bool { return c == child })
}

// Assign makes the value equal to another. What the two have in common stays as it is written.
func (v *Value) Assign(to *Value) {
	switch {
	case v.Kind != to.Kind || len(v.Children) == 0:
		v.Kind, v.Text, v.Children = to.Kind, to.Text, to.Children
	case v.Kind == source.Map:
		has, wanted := v.byKey(), to.byKey()
		v.Children = slices.DeleteFunc(v.Children, func(child *Value) bool { return wanted[child.Key] == nil })
		for _, member := range to.Children {
			if own := has[member.Key]; own != nil {
				own.Assign(member)
			} else {
				v.Insert(len(v.Children), member)
			}
		}
	default:
		v.assignItems(to.Children)
	}
}

// assignItems keeps the equal items at the end, and pairs the others from the start.
func (v *Value) assignItems(items []*Value) {
	own, wanted := len(v.Children), len(items)
	for own > 0 && wanted > 0 && v.Children[own-1].Equal(items[wanted-1]) {
		own, wanted = own-1, wanted-1
	}
	for i, item := range items[:wanted] {
		if i < own {
			v.Children[i].Assign(item)
		} else {
			v.Insert(i, item)
		}
	}
	if wanted < own {
		v.Children = slices.Delete(v.Children, wanted, own)
	}
}

// Equal reports whether two values say the same. The order of keys does not count.
func (v *Value) Equal(other *Value) bool {
	_, differs := v.difference(other)
	return !differs
}

// difference finds the path of the first part that is not the same in both.
func (v *Value) difference(other *Value) (path string, differs bool) {
	if other == nil || v.Kind != other.Kind || len(v.Children) != len(other.Children) {
		return "", true
	}
	members := other.byKey()
	for i, child := range v.Children {
		if v.Kind == source.List {
			if below, differs := child.difference(other.Children[i]); differs {
				return fmt.Sprintf("[%d]%s", i, below), true
			}
		} else if below, differs := child.difference(members[child.Key]); differs {
			return "." + child.Key + below, true
		}
	}
	return "", v.Text != other.Text && (v.Kind != source.Number || !sameNumber(v.Text, other.Text))
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && x == y
}

// changed reports whether the value is no longer what was read.
func (v *Value) changed() bool { return v.was == nil || !v.Equal(FromNode(v.was)) }

// Plain is the value in the types of encoding/json.
func (v *Value) Plain() any {
	switch {
	case v.Kind == source.Map:
		members := make(map[string]any, len(v.Children))
		for _, child := range v.Children {
			members[child.Key] = child.Plain()
		}
		return members
	case v.Kind == source.List:
		items := make([]any, len(v.Children))
		for i, child := range v.Children {
			items[i] = child.Plain()
		}
		return items
	case v.Kind == source.String:
		return v.Text
	case v.Text == "": // Null, or a number that JSON cannot hold.
		return nil
	case v.Kind == source.Bool:
		return v.Text == "true"
	}
	return json.Number(v.Text)
}
