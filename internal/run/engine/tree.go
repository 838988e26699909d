package engine

import (
	"iter"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// tree is the live work of a run.
type tree struct {
	program *program.Program
	state   *v1.State
}

// node is a stored frame, with what follows from its place in the tree.
type node struct {
	*v1.Frame
	step    *program.Step
	parent  *node
	program *program.Program
}

func (t tree) root() *node {
	if t.state.Root == nil {
		return nil
	}
	return &node{Frame: t.state.Root, step: t.program.Root, program: t.program}
}

func (n *node) child(frame *v1.Frame) *node {
	step := n.step
	switch {
	case n.isPreparing():
		step = n.program.Step(frame.Path.Step())
	case n.isInFinally():
		step = n.step.Finally[n.Visit.Finally.At]
	case n.List != nil:
		step = n.step.Children[n.List.At]
	case n.isParallel():
		step = n.step.Children[frame.Index]
	}
	return &node{Frame: frame, step: step, parent: n, program: n.program}
}

// only is the one child of a visit, a loop or a list.
func (n *node) only() *node { return n.child(n.Children[0]) }

func (n *node) isParallel() bool { return n.Fan != nil && n.Fan.Items == "" }
func (n *node) isForEach() bool  { return n.Fan != nil && n.Fan.Items != "" }

// outward yields n, then the nodes around it.
func (n *node) outward() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for at := n; at != nil && yield(at); {
			at = at.parent
		}
	}
}

// nodes yields every live node, each before its children.
func (t tree) nodes() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		if root := t.root(); root != nil {
			root.walk(yield)
		}
	}
}

func (n *node) walk(yield func(*node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, frame := range n.Children {
		if !n.child(frame).walk(yield) {
			return false
		}
	}
	return true
}

// Frames yields a frame, which may be nil, and all inside it. Unlike nodes, it needs no program.
func Frames(root *v1.Frame) iter.Seq[*v1.Frame] {
	return func(yield func(*v1.Frame) bool) {
		if root != nil {
			walkFrames(root, yield)
		}
	}
}

func walkFrames(frame *v1.Frame, yield func(*v1.Frame) bool) bool {
	return yield(frame) && !slices.ContainsFunc(frame.Children, func(child *v1.Frame) bool { return !walkFrames(child, yield) })
}

func (t tree) find(match func(*node) bool) *node {
	for n := range t.nodes() {
		if match(n) {
			return n
		}
	}
	return nil
}

// isReady reports whether n is a leaf that lacks only a worker.
func (t tree) isReady(n *node) bool {
	leaf := n.Leaf
	return leaf != nil && leaf.Nth > 0 && leaf.Attempt == nil && leaf.NotBefore == nil &&
		n.Wait == 0 && n.Stop == nil && t.holdOn(n) == nil
}

func (t tree) readyLeaf(path v1.Path) *node {
	return t.find(func(n *node) bool { return n.Path == path && t.isReady(n) })
}

func (t tree) runningLeaf(attempt int32) *node {
	return t.find(func(n *node) bool { return n.Leaf != nil && n.Leaf.Attempt != nil && n.Leaf.Attempt.ID == attempt })
}

func (t tree) waiting(wait int32) *node {
	return t.find(func(n *node) bool { return n.Wait == wait })
}

// title names the step in a message.
func (n *node) title() string {
	switch {
	case n.step.Kind == program.KindReview:
		return "the review before " + n.parent.title()
	case n.step.Kind == program.KindRestore:
		return "restoring the files"
	case n.step.Kind == program.KindCaches:
		return "saving the caches"
	case n.step.Parent == nil:
		return "the workflow"
	}
	return "step '" + n.step.DisplayName() + "'"
}
