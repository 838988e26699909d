package draft

import (
	"fmt"
	"slices"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/ui/draft/rewrite"
)

// The keys of a group's two lists.
const (
	stepsKey   = "steps"
	finallyKey = "finally"
)

// node is a step and its place, as they were when the tree was made.
type node struct {
	*rewrite.Value
	name, path string
	parent     *node
	// list is the key under which the parent has the step, at a position.
	list     string
	position int
	members  []*node
	// order is the step's place in the whole file.
	order int
}

// tree has the workflow and then its steps, each group before its members.
type tree struct {
	nodes   []*node
	byValue map[*rewrite.Value]*node
	// byName has the first step of each name.
	byName map[string]*node
}

func newTree(root *rewrite.Value) *tree {
	t := &tree{byValue: map[*rewrite.Value]*node{}, byName: map[string]*node{}}
	t.add(&node{Value: root})
	return t
}

func (t *tree) add(n *node) {
	n.order, t.nodes, t.byValue[n.Value] = len(t.nodes), append(t.nodes, n), n
	if n.name != "" && t.byName[n.name] == nil {
		t.byName[n.name] = n
	}
	for _, list := range []string{stepsKey, finallyKey} {
		for i, v := range n.Get(list).Items() {
			step := &node{Value: v, name: v.Get("name").Scalar(), path: fmt.Sprintf("%s[%d]", list, i), parent: n, list: list, position: i}
			if n.parent != nil {
				step.path = n.path + "." + step.path
			}
			if list == stepsKey {
				n.members = append(n.members, step)
			}
			t.add(step)
		}
	}
}

func (t *tree) at(path string) (*node, error) {
	if i := slices.IndexFunc(t.nodes, func(n *node) bool { return n.path == path }); i >= 0 {
		return t.nodes[i], nil
	}
	return nil, fmt.Errorf("there is no step at %s", source.Quote(path))
}

// holds reports whether a step is this one, or inside it.
func (n *node) holds(step *node) bool {
	for step != nil && step != n {
		step = step.parent
	}
	return step != nil
}

// siblings are the steps that can need this one or jump to it, and the step itself.
func (n *node) siblings() []*node {
	if n.list != stepsKey {
		return nil
	}
	return n.parent.members
}

// has reports whether a field is written, and is not null.
func (n *node) has(field string) bool {
	v := n.Get(field)
	return v != nil && v.Kind != source.Null
}

func (n *node) kind() string {
	if n.parent == nil || n.Get(stepsKey) != nil {
		return kindGroup
	}
	for _, kind := range []string{"uses", "push", "comment", kindRun, kindPrompt, kindApproval} {
		if n.Get(kind) != nil {
			return kind
		}
	}
	return kindPrompt
}

// The kinds of step that are treated apart.
const (
	kindGroup    = "group"
	kindPrompt   = "prompt"
	kindRun      = "run"
	kindApproval = "approval"
)

// String names the step in a sentence.
func (n *node) String() string {
	switch {
	case n.parent == nil:
		return "the workflow"
	case n.name == "":
		return "the step at " + n.path
	}
	return source.Quote(n.name)
}
