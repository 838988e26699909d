package rewrite

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
)

// ErrLayout is returned when no edit was found that says what is wanted.
var ErrLayout = errors.New("the way that this part is written allows no safe edit")

// YAML is a file of YAML or JSON.
type YAML struct {
	Documents []*Value
	// Nodes are the documents as they were read.
	Nodes []*source.Node

	file *source.File
	// text ends in a newline, even if the file does not.
	text string
}

// ReadYAML reads a file as source.ParseYAML does. The result is nil if that gives up.
func ReadYAML(f *source.File) (*YAML, diag.List) {
	nodes, problems := source.ParseYAML(f)
	if len(nodes) == 0 && len(problems) > 0 {
		return nil, problems
	}
	y := &YAML{Nodes: nodes, file: f, text: strings.TrimSuffix(f.Text, "\n") + "\n"}
	for _, n := range nodes {
		y.Documents = append(y.Documents, FromNode(n))
	}
	decoder, scanner := yaml.NewDecoder(strings.NewReader(y.text)), scanner{text: y.text}
	for pending := y.Documents; len(pending) > 0; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			break // It is JSON that YAML cannot read, and has no spans.
		}
		if s := scanner.document(document.Content[0]); s.node.ShortTag() != "!!null" {
			y.attach(pending[0], s)
			pending = pending[1:]
		}
	}
	return y, problems
}

// attach gives a value and its parts their spans and lines.
func (y *YAML) attach(v *Value, s *span) {
	for part := range v.All { // What comes from an alias is shown where the alias is.
		part.Line, part.EndLine = y.file.LineAt(s.entry), y.file.LineAt(s.end)
	}
	v.span, s.read = s, true
	members := v.byKey()
	for i, entry := range s.entries {
		if member := members[entry.key]; v.Kind == source.Map && member != nil && member.span == nil {
			y.attach(member, entry)
		} else if v.Kind == source.List && i < len(v.Children) {
			y.attach(v.Children[i], entry)
		}
	}
}

// Text writes the documents as they are now.
func (y *YAML) Text() (string, error) {
	failure, tried := ErrLayout, map[string]bool{}
	for _, m := range manners {
		text, err := y.write(m)
		if err != nil {
			return "", err
		}
		candidates := []string{text}
		if y.text != y.file.Text {
			candidates = []string{strings.TrimSuffix(text, "\n"), text}
		}
		for _, candidate := range candidates {
			if tried[candidate] {
				continue
			}
			tried[candidate] = true
			if failure = y.verify(candidate); failure == nil {
				return candidate, nil
			}
		}
	}
	return "", failure
}

func (y *YAML) write(m manner) (string, error) {
	w := &writer{manner: m, text: y.text, unterminated: y.text != y.file.Text, json: json.Valid([]byte(y.text)), layout: layoutOf(y.text, y.Documents)}
	for _, document := range y.Documents {
		if document.span == nil {
			return "", ErrLayout
		}
		w.update(document)
	}
	if m.closeLastBlock && w.unterminated && len(y.Documents) > 0 {
		w.stripLastBlock(y.Documents[len(y.Documents)-1].span)
	}
	text, err := udiff.Apply(y.text, w.edits)
	if err != nil {
		return y.text, w.err // It will not pass, and the next manner is tried.
	}
	return text, w.err
}

// verify reads a text, and compares it with the documents.
func (y *YAML) verify(text string) error {
	f, problems := source.FromBytes(y.file.Path, []byte(text))
	if f == nil {
		return errors.New(problems[0].Message)
	}
	nodes, problems := source.ParseYAML(f)
	if slices.ContainsFunc(problems, func(p diag.Problem) bool { return strings.Contains(p.Message, "unknown anchor") }) {
		return errors.New("it would leave an alias without its anchor")
	}
	if len(nodes) != len(y.Documents) {
		return ErrLayout
	}
	for i, document := range y.Documents {
		if path, differs := document.difference(FromNode(nodes[i])); differs && y.hasAnchors() {
			return fmt.Errorf("%s is shared through an anchor, and would not come out as it should", strings.TrimPrefix(path, "."))
		} else if differs {
			return ErrLayout
		}
	}
	return nil
}

func (y *YAML) hasAnchors() bool {
	for _, document := range y.Documents {
		for v := range document.All {
			if v.span != nil && v.span.node.Anchor != "" {
				return true
			}
		}
	}
	return false
}
