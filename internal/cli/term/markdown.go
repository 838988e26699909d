package term

import (
	"fmt"
	"html"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"baton.dev/baton/internal/protocol/markdown"
)

const (
	// narrowest keeps deeply nested text readable.
	narrowest = 20
	// longestMarkdown bounds the time spent on one text. A longer one is shown as it is.
	longestMarkdown = 32 << 10
)

// Markdown renders untrusted text as safe lines of at most the given width. In a pipe the text is
// only escaped. Nothing that was written is hidden: HTML and the targets of links are shown.
func (o Output) Markdown(source string, width int) []string {
	if !o.Terminal || len(source) > longestMarkdown || !markdown.Affordable(source) {
		return o.Verbatim(source, width)
	}
	m := document{out: o, source: []byte(source)}
	return m.blocks(markdownParser().Parse(text.NewReader(m.source)), width)
}

// markdownParser lacks the default transformer, which would swallow link definitions.
var markdownParser = sync.OnceValue(func() parser.Parser {
	bare := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...), parser.WithInlineParsers(parser.DefaultInlineParsers()...))
	return goldmark.New(goldmark.WithParser(bare), goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
})

// Verbatim makes safe lines of untrusted text, broken at the width on a terminal.
func (o Output) Verbatim(source string, width int) []string {
	source = strings.Trim(Escape(source), "\n")
	if source == "" {
		return nil
	}
	if o.Terminal {
		source = ansi.Hardwrap(expandTabs(source), max(width, narrowest), true)
	}
	return strings.Split(source, "\n")
}

func expandTabs(line string) string { return strings.ReplaceAll(line, "\t", "    ") }

type document struct {
	out    Output
	source []byte
}

// blocks renders the children of a node, with blank lines between them except in a tight list.
func (m document) blocks(parent ast.Node, width int) []string {
	var lines []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if len(lines) > 0 && !tight(parent) {
			lines = append(lines, "")
		}
		lines = append(lines, m.block(node, max(width, narrowest))...)
	}
	return lines
}

func tight(node ast.Node) bool {
	if node.Kind() == ast.KindListItem {
		node = node.Parent()
	}
	list, ok := node.(*ast.List)
	return ok && list.IsTight
}

func (m document) block(node ast.Node, width int) []string {
	switch node := node.(type) {
	case *ast.Heading:
		return wrap(m.inlines(node, Bold.With(Cyan)), width)
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(m.inlines(node, Normal), width)
	case *ast.List:
		return m.blocks(node, width)
	case *ast.ListItem:
		marker := marker(node)
		hang := strings.Repeat(" ", ansi.StringWidth(marker))
		return indent(m.blocks(node, width-len(hang)), m.out.Paint(Dim, marker), hang)
	case *ast.Blockquote:
		bar := m.out.Paint(Dim, "▎ ")
		return indent(m.blocks(node, width-2), bar, bar)
	case *ast.ThematicBreak:
		return []string{m.out.Paint(Dim, strings.Repeat("─", narrowest))}
	case *extast.Table:
		return wrap(strings.Join(m.table(node), "\n"), width)
	}
	return m.code(node, width)
}

// code shows a block as it was written.
func (m document) code(node ast.Node, width int) []string {
	source := string(node.Lines().Value(m.source))
	if block, ok := node.(*ast.HTMLBlock); ok {
		if block.HasClosure() {
			source += string(block.ClosureLine.Value(m.source))
		}
		return m.out.Verbatim(source, width)
	}
	lines := m.out.Verbatim(source, width-2)
	for i, line := range lines {
		lines[i] = "  " + m.out.Paint(Yellow, line)
	}
	return lines
}

func marker(item *ast.ListItem) string {
	list, ok := item.Parent().(*ast.List)
	if !ok || !list.IsOrdered() {
		return "• "
	}
	number := list.Start
	for before := item.PreviousSibling(); before != nil; before = before.PreviousSibling() {
		number++
	}
	return fmt.Sprintf("%d. ", number)
}

func (m document) table(table *extast.Table) []string {
	var rows [][]string
	style := Bold
	for row := table.FirstChild(); row != nil; row, style = row.NextSibling(), Normal {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, m.inlines(cell, style))
		}
		rows = append(rows, cells)
	}
	return Table(rows)
}

func (m document) inlines(parent ast.Node, style Style) string {
	var b strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b.WriteString(m.inline(node, style))
	}
	return b.String()
}

func (m document) inline(node ast.Node, style Style) string {
	switch node := node.(type) {
	case *ast.Text:
		return m.paint(style, m.text(node))
	case *ast.CodeSpan:
		if !m.out.Color {
			return "`" + m.inlines(node, style) + "`"
		}
		return m.inlines(node, style.With(Yellow))
	case *ast.Emphasis:
		if node.Level > 1 {
			return m.inlines(node, style.With(Bold))
		}
		return m.inlines(node, style.With(Italic))
	case *extast.Strikethrough:
		if !m.out.Color {
			return "~~" + m.inlines(node, style) + "~~"
		}
		return m.inlines(node, style.With(Struck))
	case *ast.Link:
		return m.inlines(node, style.With(Underline)) + m.paint(Dim, " ("+string(node.Destination)+")")
	case *ast.Image:
		return m.inlines(node, style) + m.paint(Dim, " ("+string(node.Destination)+")")
	case *ast.AutoLink:
		return m.paint(style.With(Underline), string(node.Label(m.source)))
	case *ast.RawHTML:
		return m.paint(style, string(node.Segments.Value(m.source)))
	}
	return m.inlines(node, style)
}

// text keeps line breaks, since models end lines with verdicts that conditions look for.
func (m document) text(node *ast.Text) string {
	value := string(node.Value(m.source))
	if !node.IsRaw() {
		value = html.UnescapeString(string(util.UnescapePunctuations([]byte(value))))
	}
	if node.SoftLineBreak() || node.HardLineBreak() {
		value += "\n"
	}
	return value
}

// paint escapes last of all, since an entity such as &#27; decodes to a control character.
func (m document) paint(style Style, text string) string {
	return m.out.Paint(style, expandTabs(Escape(text)))
}

// wrap breaks styled text into lines, each of which starts the style that is open and ends it.
func wrap(styled string, width int) []string {
	lines := strings.Split(ansi.Wrap(styled, width, ""), "\n")
	open := ""
	for i, line := range lines {
		line, open = open+line, ""
		if at := strings.LastIndex(line, "\x1b["); at >= 0 && !strings.HasPrefix(line[at:], "\x1b[m") {
			open = line[at : at+strings.IndexByte(line[at:], 'm')+1]
			line += "\x1b[m"
		}
		lines[i] = line
	}
	return lines
}

func indent(lines []string, first, rest string) []string {
	if len(lines) == 0 {
		return []string{first}
	}
	for i := range lines {
		lines[i], first = first+lines[i], rest
	}
	return lines
}
