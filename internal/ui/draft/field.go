package draft

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
)

// segment is one part of a field's path: a key, or with an empty key an index.
type segment struct {
	key   string
	index int
}

var segmentPattern = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(\d{1,6})\]|\.?\[("(?:[^"\\]|\\.)+")\])`)

func parseField(field string) (path []segment, _ error) {
	for rest := "." + field; rest != ""; {
		parts := segmentPattern.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("%s is not the path of a field", source.Quote(field))
		}
		quoted, _ := strconv.Unquote(parts[3])
		index, _ := strconv.Atoi(parts[2])
		path, rest = append(path, segment{parts[1] + quoted, index}), rest[len(parts[0]):]
	}
	return path, nil
}

func (s segment) in(v *rewrite.Value) *rewrite.Value {
	if s.key != "" {
		return v.Get(s.key)
	}
	if items := v.Items(); s.index < len(items) {
		return items[s.index]
	}
	return nil
}

// setField makes the maps and lists on the way. A new key of v goes where the order has it.
func setField(v *rewrite.Value, path []segment, value *rewrite.Value, order []string) error {
	if len(path) == 0 {
		v.Assign(value)
		return nil
	}
	first, kind := path[0], source.Map
	if first.key == "" {
		kind = source.List
	}
	if v.Kind != kind {
		v.Assign(&rewrite.Value{Kind: kind})
	}
	child := first.in(v)
	if child == nil {
		if first.index > len(v.Children) {
			return fmt.Errorf("the list has no item %d", first.index)
		}
		child = &rewrite.Value{Key: first.key}
		v.Insert(positionOf(first.key, v, order), child)
	}
	return setField(child, path[1:], value, nil)
}

// positionOf is after the last key that the order has earlier, or else at the end.
func positionOf(key string, v *rewrite.Value, order []string) int {
	earlier := order[:max(slices.Index(order, key), 0)]
	for i, child := range slices.Backward(v.Children) {
		if slices.Contains(earlier, child.Key) {
			return i + 1
		}
	}
	if slices.Contains(order, key) {
		return 0
	}
	return len(v.Children)
}

// needlessWhenEmpty are the fields that go with their last member. An empty approval or parallel has a meaning.
var needlessWhenEmpty = []string{
	"approvers", "artifacts", "budget", "defaults", "env", "forEach", "inputs", "loop", "needs", "next", "onReject",
	"pod", "pullRequest", "secrets", "signals", "skills", "whenLow", "with",
}

func clearField(v *rewrite.Value, path []segment) {
	child := path[0].in(v)
	if child == nil {
		return
	}
	if len(path) > 1 {
		members := len(child.Children)
		clearField(child, path[1:])
		if members == 0 || len(child.Children) > 0 || !slices.Contains(needlessWhenEmpty, child.Key) {
			return
		}
	}
	v.Remove(child)
}

// keyOrder lists the keys of a step or of the workflow as the API has them.
func (n *node) keyOrder() (keys []string) {
	fields := reflect.TypeFor[v1.Step]()
	if n.parent == nil {
		fields = reflect.TypeFor[v1.WorkflowSpec]()
	}
	for field := range fields.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	return keys
}

// put sets a field of the step itself, which cannot fail.
func (n *node) put(key string, value *rewrite.Value) {
	_ = setField(n.Value, []segment{{key: key}}, value, n.keyOrder())
}
