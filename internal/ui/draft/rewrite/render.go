package rewrite

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/workflow/formats/manifest"
)

// longestInline is the width up to which a new list or map is written on its key's line.
const longestInline = 60

// layout is how a file indents: a map below its key, a list below its key, and an item after its dash.
type layout struct{ mapIndent, listIndent, itemIndent int }

// layoutOf takes each measure from the first place that has it.
func layoutOf(text string, documents []*Value) layout {
	l := layout{mapIndent: 2, itemIndent: 2}
	var spans []*span
	for _, document := range documents {
		for v := range document.All {
			if v.span != nil && v.span.parent != nil {
				spans = append(spans, v.span)
			}
		}
	}
	measure := func(into *int, kind, parent yaml.Kind) {
		if i := slices.IndexFunc(spans, func(s *span) bool { return s.isBlock(kind) && s.parent.isBlock(parent) }); i >= 0 {
			*into = column(text, spans[i].start) - column(text, spans[i].entry)
		}
	}
	measure(&l.mapIndent, yaml.MappingNode, yaml.MappingNode)
	measure(&l.listIndent, yaml.SequenceNode, yaml.MappingNode)
	measure(&l.itemIndent, yaml.MappingNode, yaml.SequenceNode)
	l.itemIndent = max(l.itemIndent, len("- "))
	return l
}

// block writes what follows the colon of a key at an indent: the rest of that line, and those below.
func (w *writer) block(v *Value, indent int) (head, body string) {
	switch {
	case v.Kind == source.String:
		return w.blockString(v, indent)
	case w.isShort(v):
		return w.flow(v), ""
	}
	var lines strings.Builder
	for _, child := range v.Children {
		if v.Kind == source.Map {
			lines.WriteString("\n" + w.member(child, indent+w.mapIndent))
		} else {
			lines.WriteString("\n" + w.item(child, indent+w.listIndent))
		}
	}
	return "", lines.String()
}

func (w *writer) blockString(v *Value, indent int) (head, body string) {
	if w.compact || !strings.Contains(v.Text, "\n") || !manifest.SuitsBlock(v.Text) {
		return manifest.OneLine(v.Text), ""
	}
	inner := spaces(indent + w.mapIndent)
	if isSpace(rune(strings.TrimLeft(v.Text, "\n")[0])) {
		inner = spaces(indent + 2) // The header says so.
	} else if v.span != nil && v.span.isBlockScalar() && v.span.node.Value != "" {
		inner = spaces(max(w.contentIndent(v.span), indent+1))
	}
	head, body, _ = strings.Cut(strings.TrimSuffix(manifest.Block(v.Text, inner), "\n"), "\n")
	return head, "\n" + body
}

// contentIndent is the indent of the lines of a block scalar.
func (w *writer) contentIndent(s *span) int {
	leading := skipSpace(s.node.Value, 0)
	return column(w.text, skipSpace(w.text, lineEnd(w.text, s.start))) - column(s.node.Value, leading)
}

// isShort reports whether a value belongs on one line.
func (w *writer) isShort(v *Value) bool {
	if len(v.Children) == 0 {
		return true
	}
	for part := range v.All {
		if strings.Contains(part.Text, "\n") || slices.ContainsFunc(part.Items(), func(item *Value) bool { return item.Kind == source.Map }) {
			return false
		}
	}
	return len(w.flow(v)) <= longestInline
}

func (w *writer) member(v *Value, indent int) string {
	head, body := w.block(v, indent)
	return strings.TrimSuffix(spaces(indent)+manifest.OneLine(v.Key)+": "+head, " ") + body
}

func (w *writer) item(v *Value, indent int) string {
	dash := spaces(indent) + "-" + spaces(w.itemIndent-1)
	switch s := v.span; {
	case v.inserted && s != nil && s.parent.isFlow():
		return dash + w.copied(v, s.start, s.end, indent+w.itemIndent)
	case v.inserted && s != nil:
		return spaces(indent) + w.copied(v, w.head(s), w.tail(s), indent)
	case v.Kind == source.String:
		head, body := w.blockString(v, indent)
		return dash + head + body
	case v.Kind != source.Map || len(v.Children) == 0:
		return dash + w.flow(v)
	}
	members := make([]string, len(v.Children))
	for i, child := range v.Children {
		members[i] = w.member(child, len(dash))
	}
	return dash + strings.Join(members, "\n")[len(dash):]
}

// copied is the text of a value that has been moved, with its own changes, for another column.
func (w *writer) copied(v *Value, start, end, toColumn int) string {
	inner := *w
	inner.edits = nil
	inner.update(v)
	for i := range inner.edits {
		inner.edits[i].Start -= start
		inner.edits[i].End -= start
	}
	text, err := udiff.Apply(w.text[start:end], inner.edits)
	if err != nil || inner.err != nil {
		w.err = ErrLayout
	}
	lines, from := strings.Split(text, "\n"), column(w.text, start)
	for i, line := range lines {
		if i > 0 && line != "" {
			indent := len(line) - len(strings.TrimLeft(line, " "))
			lines[i] = spaces(toColumn+max(indent-from, 0)) + line[indent:]
		}
	}
	return strings.Join(lines, "\n")
}

// blockEntry writes a further entry of a block, in the style of its first.
func (w *writer) blockEntry(parent *span, v *Value) string {
	indent := column(w.text, parent.start)
	switch first := parent.entries[0]; {
	case parent.node.Kind == yaml.MappingNode:
		return w.member(v, indent)
	case first.isFlow() && v.span == nil && w.isShort(v):
		return spaces(indent) + "- " + w.flow(v)
	}
	return w.item(v, indent)
}

func (w *writer) flowEntry(parent *span, v *Value) string {
	if parent.node.Kind == yaml.MappingNode {
		return w.flowString(v.Key) + ": " + w.flow(v)
	}
	return w.flow(v)
}

// flow writes a value in brackets.
func (w *writer) flow(v *Value) string {
	if s := v.span; v.inserted && s != nil {
		if s.isFlow() && s.parent.isFlow() {
			return w.copied(v, s.start, s.end, column(w.text, s.start))
		}
		if hasComments(s.node) {
			w.err = errors.New("its comments would be lost in a list that is written in brackets")
		}
	}
	parts := make([]string, len(v.Children))
	for i, child := range v.Children {
		if parts[i] = w.flow(child); v.Kind == source.Map {
			parts[i] = w.flowString(child.Key) + ": " + parts[i]
		}
	}
	switch v.Kind {
	case source.Map:
		return "{" + strings.Join(parts, ", ") + "}"
	case source.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case source.String:
		return w.flowString(v.Text)
	case source.Null:
		return "null"
	}
	return v.Text
}

func hasComments(n *yaml.Node) bool {
	return n.HeadComment+n.LineComment+n.FootComment != "" || slices.ContainsFunc(n.Content, hasComments)
}

func (w *writer) flowString(text string) string {
	written := manifest.OneLine(text)
	switch {
	case w.json:
		return `"` + escapeJSON(text) + `"`
	case written == text && strings.ContainsAny(text, ",?[]{}"):
		return strconv.Quote(text)
	}
	return written
}

// escapeJSON writes a text for double quotes. YAML and TOML have all of JSON's escapes.
func escapeJSON(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Any string can be encoded.
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}
