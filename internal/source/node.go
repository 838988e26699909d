package source

import (
	"slices"
	"strconv"
	"strings"

	"baton.dev/baton/internal/source/diag"
)

// Kind is the type of a node.
type Kind int

// The kinds of node, which are those of JSON.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Map
)

// Node is a value and the place where it was written.
type Node struct {
	File *File
	// Line is that of the key, for a member of a map.
	Line int
	Key  string
	Kind Kind
	// Text is a scalar as it was written, without quotes and escapes.
	Text     string
	Children []*Node

	// literal is a Bool or a Number as JSON. It is empty for a number that JSON cannot hold.
	literal string
	// keyIsNotText is set when kubectl would read the key as a boolean or a number, and respell it.
	keyIsNotText bool
	// rejected is set once the value has been reported and decoded as zero.
	rejected bool
}

// Get is the member of a map with that key, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil || n.Kind != Map {
		return nil
	}
	for _, child := range n.Children {
		if child.Key == key {
			return child
		}
	}
	return nil
}

// Value is the text of a scalar. It is empty for anything else, and for nil.
func (n *Node) Value() string {
	if n == nil || n.Kind == Null {
		return ""
	}
	return n.Text
}

// Literal is a Bool or a Number as JSON. It is empty for a number that JSON cannot hold.
func (n *Node) Literal() string { return n.literal }

// Members are the children of a map or a list, and none for nil.
func (n *Node) Members() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// With is a map at the same place as n that has child under key. It leaves n as it is. Converters
// use it to say where the fields that they make came from.
func (n *Node) With(key string, child *Node) *Node {
	if child == nil {
		return n
	}
	parent, member := *n, *child
	member.Key = key
	parent.Children = slices.DeleteFunc(slices.Clone(n.Children), func(c *Node) bool { return c.Key == key })
	parent.Kind, parent.Children = Map, append(parent.Children, &member)
	return &parent
}

var pathPunctuation = strings.NewReplacer(`["`, ".", `"]`, "", "[", ".", "]", "")

// At follows a path such as steps[1].env["A"] for as long as it exists.
func (n *Node) At(path string) *Node {
	path = strings.TrimPrefix(pathPunctuation.Replace(path), ".")
	for path != "" {
		child, rest := n.follow(path)
		if child == nil {
			break
		}
		n, path = child, strings.TrimPrefix(rest, ".")
	}
	return n
}

// follow takes the first step of a dotted path. Keys may contain dots, so the longest one wins.
func (n *Node) follow(path string) (next *Node, rest string) {
	if n.Kind == List {
		first, rest, _ := strings.Cut(path, ".")
		if i, err := strconv.Atoi(first); err == nil && i >= 0 && i < len(n.Children) {
			return n.Children[i], rest
		}
		return nil, ""
	}
	for _, child := range n.Children {
		after, ok := strings.CutPrefix(path, child.Key)
		if ok && child.Key != "" && (after == "" || after[0] == '.') && (next == nil || len(after) < len(rest)) {
			next, rest = child, after
		}
	}
	return next, rest
}

// Locate gives a file and a line to the problems that have none. Their fields are paths from n.
// Those about a value that could not be decoded are left out, since they only follow from that.
func (n *Node) Locate(problems diag.List) (located diag.List) {
	for _, p := range problems {
		if p.File != "" {
			located = append(located, p)
		} else if at := n.At(p.Field); !at.rejected {
			located = append(located, at.Place(p))
		}
	}
	return located
}

// Place puts a problem at the node, or at the line within it that has the problem's Near.
func (n *Node) Place(p diag.Problem) diag.Problem {
	p.File, p.Line = n.File.Path, n.Line
	near, _, _ := strings.Cut(strings.TrimSpace(p.Near), "\n")
	if holder := n.holding(near); near != "" && holder != nil {
		p.File, p.Line = holder.File.Path, holder.Line
		if before, _, found := strings.Cut(holder.written(), near); found {
			p.Line += strings.Count(before, "\n")
		}
	}
	return p
}

// Problem is an error at the node.
func (n *Node) Problem(message, hint string) diag.Problem {
	return n.File.Problem(n.Line, message, hint)
}

// Warning is a warning at the node.
func (n *Node) Warning(message, hint string) diag.Problem {
	p := n.Problem(message, hint)
	p.Warning = true
	return p
}

func (n *Node) holding(text string) *Node {
	if strings.Contains(n.Text, text) {
		return n
	}
	for _, child := range n.Children {
		if holder := child.holding(text); holder != nil {
			return holder
		}
	}
	return nil
}

// written is the file from the node's value on, so that a search does not find the key instead.
func (n *Node) written() string {
	text := n.File.From(n.Line)
	return strings.TrimPrefix(strings.TrimLeft(text, " \t-\""), n.Key)
}
