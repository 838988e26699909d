package source

import (
	"encoding/json"
	"strconv"
	"strings"
)

// jsonDocument builds the tree of a file that is valid JSON. The YAML library cannot do it: it
// refuses escaped surrogate pairs, which many JSON writers produce.
func (b *builder) jsonDocument() *Node {
	decoder := json.NewDecoder(strings.NewReader(b.file.Text))
	decoder.UseNumber()
	return b.jsonValue(decoder, 0)
}

func (b *builder) jsonValue(decoder *json.Decoder, depth int) *Node {
	token, _ := decoder.Token()
	n := &Node{File: b.file, Line: b.file.LineAt(int(decoder.InputOffset()) - 1)}
	if !b.admit(n.Line, depth, "") {
		return n
	}
	switch value := token.(type) {
	case string:
		n.Kind, n.Text = String, value
	case bool:
		n.Kind, n.Text, n.literal = Bool, strconv.FormatBool(value), strconv.FormatBool(value)
	case json.Number:
		n.Kind, n.Text, n.literal = Number, value.String(), value.String()
	case json.Delim:
		n.Kind = List
		if value == '{' {
			n.Kind = Map
		}
		b.jsonMembers(n, decoder, depth+1)
	}
	return n
}

func (b *builder) jsonMembers(n *Node, decoder *json.Decoder, depth int) {
	for !b.refused && decoder.More() {
		child := b.jsonValue(decoder, depth)
		if n.Kind == Map {
			key := child
			child = b.jsonValue(decoder, depth)
			child.Key, child.Line = key.Text, key.Line
		}
		n.Children = append(n.Children, child)
	}
	_, _ = decoder.Token() // the closing bracket
	if n.Kind == Map {
		b.dropRepeatedKeys(n)
	}
}
