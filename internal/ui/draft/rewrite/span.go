package rewrite

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// span is where a YAML value is written, in bytes. The library does not tell where one ends.
type span struct {
	node   *yaml.Node
	parent *span
	key    string
	// entry is the start of the key or the dash, and after is past that and the value's anchor.
	entry, after int
	start, end   int
	entries      []*span
	// read is set on the entries that have a Value, which a merge key or a repeated key has not.
	read bool
}

func (s *span) isFlow() bool { return s != nil && s.node.Style&yaml.FlowStyle != 0 }

func (s *span) isBlockScalar() bool { return s.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 }

func (s *span) isBlock(kind yaml.Kind) bool { return s.node.Kind == kind && !s.isFlow() }

var (
	beforeDocument = regexp.MustCompile(`^(?:\s+|[#%].*|---|\.\.\.)*`)
	property       = regexp.MustCompile(`^(?:&[\w-]+|![^\s,\[\]{}]*)`)
	doubleQuoted   = regexp.MustCompile(`^"(?s:[^"\\]|\\.)*"`)
	singleQuoted   = regexp.MustCompile(`^'(?:[^']|'')*'`)
)

// scanner follows the library's tree through the text. Where it loses its way, an edit comes out
// wrong and is refused.
type scanner struct {
	text string
	at   int
}

func (c *scanner) skip(pattern *regexp.Regexp) { c.at += len(pattern.FindString(c.text[c.at:])) }

// next is the position of the next thing that is no space and no comment.
func (c *scanner) next() int {
	at := skipSpace(c.text, c.at)
	for strings.HasPrefix(c.text[at:], "#") {
		at = skipSpace(c.text, lineEnd(c.text, at))
	}
	return at
}

// take passes a mark, if that comes next.
func (c *scanner) take(mark string) bool {
	next := c.next()
	found := strings.HasPrefix(c.text[next:], mark)
	if found {
		c.at = next + len(mark)
	}
	return found
}

func (c *scanner) document(root *yaml.Node) *span {
	c.skip(beforeDocument)
	return c.value(root, nil, c.at)
}

func (c *scanner) value(n *yaml.Node, parent *span, entry int) *span {
	for _, has := range []bool{n.Anchor != "", n.Style&yaml.TaggedStyle != 0} {
		if has {
			c.at = c.next()
			c.skip(property)
		}
	}
	s := &span{node: n, parent: parent, entry: entry, after: c.at}
	if n.Kind != yaml.ScalarNode || n.Value != "" || n.Style&^yaml.TaggedStyle != 0 {
		c.at = c.next()
	}
	s.start = c.at
	switch {
	case n.Kind == yaml.MappingNode || n.Kind == yaml.SequenceNode:
		c.collection(s)
	case n.Kind == yaml.AliasNode:
		c.take("*" + n.Value)
	case n.Style&yaml.DoubleQuotedStyle != 0:
		c.skip(doubleQuoted)
	case n.Style&yaml.SingleQuotedStyle != 0:
		c.skip(singleQuoted)
	case s.isBlockScalar():
		c.blockScalar(n.Value)
	default:
		c.take("! ") // The library does not say that a value has this tag.
		c.words(n.Value)
	}
	s.end = c.at
	return s
}

func (c *scanner) collection(s *span) {
	opening, closing, width := "[", "]", 1
	if s.node.Kind == yaml.MappingNode {
		opening, closing, width = "{", "}", 2
	}
	bracketed := s.isFlow() && c.take(opening)
	for i := 0; i+width <= len(s.node.Content); i += width {
		if bracketed {
			c.take(",")
		}
		entry, key := c.next(), ""
		if s.node.Kind == yaml.MappingNode {
			c.take("? ")
			key = c.value(s.node.Content[i], s, entry).node.Value
			c.take(":")
		} else if !bracketed {
			c.take("-")
		}
		member := c.value(s.node.Content[i+width-1], s, entry)
		member.key, s.entries = key, append(s.entries, member)
	}
	if bracketed {
		c.take(",")
		c.take(closing)
	}
}

// words passes the text of a scalar that has no escapes.
func (c *scanner) words(value string) {
	for word := range strings.FieldsFuncSeq(value, isSpace) {
		c.at = min(skipSpace(c.text, c.at)+len(word), len(c.text))
	}
}

func (c *scanner) blockScalar(value string) {
	c.at = lineEnd(c.text, c.at)
	c.words(value)
	c.at = lineEnd(c.text, c.at)
	trailing := strings.TrimSuffix(value[len(strings.TrimRightFunc(value, isSpace)):], "\n")
	for range strings.Count(trailing, "\n") {
		c.at = lineEnd(c.text, min(c.at+1, len(c.text)))
	}
}

func isSpace(r rune) bool { return r == ' ' || r == '\t' || r == '\n' }

func skipSpace(text string, at int) int {
	return len(text) - len(strings.TrimLeftFunc(text[at:], isSpace))
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

func lineEnd(text string, at int) int {
	line, _, _ := strings.Cut(text[at:], "\n")
	return at + len(line)
}

func column(text string, at int) int { return at - lineStart(text, at) }

func startsLine(text string, at int) bool {
	return strings.TrimSpace(text[lineStart(text, at):at]) == ""
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
