// Package manifest writes API objects as YAML for people to read and keep: fields in the order of
// their Go types, long text as blocks, and no status.
package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	indentStep = "  "
	// width is where lists of words and long lines of text are broken.
	width = 100
	// longestKey is what YAML allows for a key that has no "?" before it, with room to spare.
	longestKey = 1000
)

// Marshal writes each object as one YAML document, which kubectl reads back exactly.
func Marshal(objects ...any) ([]byte, error) {
	var w writer
	for i, object := range objects {
		data, err := json.Marshal(object)
		if err != nil {
			return nil, fmt.Errorf("encoding a manifest: %w", err)
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		members := slices.DeleteFunc(read(decoder).children, func(v value) bool { return v.key == "status" })
		if len(members) > 1 && members[1].key == "apiVersion" {
			members[0], members[1] = members[1], members[0] // People write it before kind.
		}
		if i > 0 {
			w.WriteString("---\n")
		}
		w.members(members, "", "")
	}
	return w.Bytes(), nil
}

// value is JSON with its keys in order. A map or a list has its opening bracket as token.
type value struct {
	key      string
	token    json.Token
	children []value
}

func (v value) isMap() bool  { return v.token == json.Delim('{') }
func (v value) isList() bool { return v.token == json.Delim('[') }

// read takes one value from a decoder of valid JSON.
func read(decoder *json.Decoder) value {
	token, _ := decoder.Token()
	v := value{token: token}
	if !v.isMap() && !v.isList() {
		return v
	}
	for decoder.More() {
		var key string
		if v.isMap() {
			key, _ = read(decoder).token.(string)
		}
		child := read(decoder)
		child.key = key
		v.children = append(v.children, child)
	}
	_, _ = decoder.Token()
	return v
}

type writer struct{ bytes.Buffer }

// members writes a map. Its first line starts with lead, and the others with indent.
func (w *writer) members(members []value, lead, indent string) {
	for _, member := range members {
		key := OneLine(member.key)
		if len(key) > longestKey {
			key = "? " + key + "\n" + indent
		}
		w.WriteString(lead + key + ":")
		w.value(member, indent, indent)
		lead = indent
	}
}

// value writes what follows the ":" or "-" of a line at indent.
func (w *writer) value(v value, indent, listIndent string) {
	if short, ok := inline(v); ok {
		w.WriteString(" " + short + "\n")
		return
	}
	switch text, isText := v.token.(string); {
	case isText:
		w.WriteString(" " + Block(text, indent+indentStep))
	case v.isMap():
		w.WriteString("\n")
		w.members(v.children, indent+indentStep, indent+indentStep)
	default:
		w.WriteString("\n")
		w.items(v.children, listIndent)
	}
}

func (w *writer) items(items []value, indent string) {
	for _, item := range items {
		if item.isMap() && len(item.children) > 0 {
			w.members(item.children, indent+"- ", indent+indentStep)
			continue
		}
		w.WriteString(indent + "-")
		w.value(item, indent, indent+indentStep)
	}
}

// inline is the value as it is written on its key's line, if it belongs there.
func inline(v value) (string, bool) {
	switch token := v.token.(type) {
	case nil:
		return "null", true
	case string:
		return OneLine(token), !SuitsBlock(token)
	case json.Delim:
		if v.isMap() {
			return "{}", len(v.children) == 0
		}
		return wordList(v.children)
	}
	return fmt.Sprint(v.token), true
}

func wordList(items []value) (string, bool) {
	words := make([]string, len(items))
	for i, item := range items {
		word, _ := item.token.(string)
		if !isPlain(word) || strings.ContainsAny(word, " ,:?[]{}") {
			return "", false
		}
		words[i] = word
	}
	list := "[" + strings.Join(words, ", ") + "]"
	return list, len(list) <= width
}
