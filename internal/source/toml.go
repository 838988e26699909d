package source

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"baton.dev/baton/internal/source/diag"
)

// maxTOMLKeys keeps the library's search for repeated keys, which is quadratic, quick.
const maxTOMLKeys = 20_000

// ParseTOML reads a TOML file. The node is nil when there are problems.
func ParseTOML(f *File) (*Node, diag.List) {
	t := tomlBuilder{builder: builder{file: f}, members: map[tomlMember]*Node{}}
	root := t.document()
	if t.refused {
		return nil, t.problems
	}
	// The syntax tree has the lines, but only decoding applies all of TOML's rules.
	if err := toml.Unmarshal([]byte(f.Text), new(map[string]any)); err != nil {
		line := 0
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = decodeErr.Position()
		}
		return nil, diag.List{f.Problem(line, "invalid TOML: "+strings.TrimPrefix(err.Error(), "toml: "), f.pasteHint(line))}
	}
	return root, nil
}

type tomlMember struct {
	table *Node
	key   string
}

type tomlBuilder struct {
	builder
	members map[tomlMember]*Node
}

func (t *tomlBuilder) document() *Node {
	root := &Node{File: t.file, Line: 1, Kind: Map}
	table, depth := root, 0
	var parser unstable.Parser
	parser.Reset([]byte(t.file.Text))
	for !t.refused && parser.NextExpression() {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			t.assign(table, expression, depth)
		case unstable.Table:
			table, depth, _ = t.reach(root, expression.Key(), 0)
		case unstable.ArrayTable:
			list, listDepth, line := t.reach(root, expression.Key(), 0)
			table, depth = &Node{File: t.file, Line: line, Kind: Map}, listDepth+1
			list.Kind, list.Children = List, append(list.Children, table)
			t.admit(line, depth, "")
		}
	}
	return root
}

// reach finds or makes the node of a dotted key. An array of tables means its last table.
func (t *tomlBuilder) reach(n *Node, key unstable.Iterator, depth int) (_ *Node, _, line int) {
	for !t.refused && key.Next() {
		if n.Kind == List && len(n.Children) > 0 {
			n = n.Children[len(n.Children)-1]
		}
		depth++
		line = t.file.LineAt(int(key.Node().Raw.Offset))
		member := tomlMember{n, string(key.Node().Data)}
		if t.members[member] == nil {
			t.members[member] = &Node{File: t.file, Line: line, Key: member.key, Kind: Map}
			n.Children = append(n.Children, t.members[member])
		}
		n = t.members[member]
		if t.admit(line, depth, "") && len(t.members) > maxTOMLKeys {
			t.refuse(line, "the file has more than the limit of "+strconv.Itoa(maxTOMLKeys)+" keys")
		}
	}
	return n, depth, line
}

func (t *tomlBuilder) assign(table *Node, keyValue *unstable.Node, depth int) {
	n, depth, _ := t.reach(table, keyValue.Key(), depth)
	t.fill(n, keyValue.Value(), depth)
}

func (t *tomlBuilder) fill(n *Node, value *unstable.Node, depth int) {
	switch value.Kind {
	case unstable.InlineTable:
		n.Kind = Map
		for members := value.Children(); !t.refused && members.Next(); {
			t.assign(n, members.Node(), depth)
		}
	case unstable.Array:
		n.Kind = List
		for items := value.Children(); items.Next() && t.admit(n.Line, depth+1, ""); {
			item := &Node{File: t.file, Line: max(n.Line, t.file.LineAt(int(items.Node().Raw.Offset)))}
			n.Children = append(n.Children, item)
			t.fill(item, items.Node(), depth+1)
		}
	case unstable.Bool:
		n.Kind, n.Text, n.literal = Bool, string(value.Data), string(value.Data)
	case unstable.Integer, unstable.Float:
		n.Kind, n.Text, n.literal = Number, string(value.Data), tomlNumber(string(value.Data))
	default:
		n.Kind, n.Text = String, string(value.Data)
	}
}

func tomlNumber(text string) string {
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return ""
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}
