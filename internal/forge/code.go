package forge

import (
	"regexp"
	"slices"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"baton.dev/baton/internal/protocol/markdown"
)

var (
	markdownParser = goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()

	// plainTag is HTML that cannot hide where code begins.
	plainTag = regexp.MustCompile(`</?(?:details|summary|br|b|i|sub|sup|kbd) ?/?>|<details open>|<https?://[\w./#?=&%:@~+-]+>|<[\w.+-]+@[\w.-]+>`)
	// blockDialect is what a forge may take for a block that CommonMark lacks: front matter, math,
	// GitLab's long quote, a definition or a footnote. Any other HTML counts too.
	blockDialect = regexp.MustCompile(`(?m)\A[\s\x{feff}]*(?:---|\+\+\+|;;;)|\$\$|\\\[|>>>|^[\s>]*[:~]\s|\[\^|<[a-zA-Z/!?]`)
	// plainLanguage leaves out such as GitLab's json:table, whose cells are Markdown.
	plainLanguage = regexp.MustCompile(`^[\w+#. -]*$`)

	plainSpan = regexp.MustCompile("`[^`|\n]+`")
	// spanDialect is what may pair backticks in another way, once each plainSpan is a NUL: other
	// backticks, math, a wiki link, or a web address that runs into a span.
	spanDialect = regexp.MustCompile("[`$]|\\\\[\x00(]|\\[\\[|\x00\x00|(?:://|www\\.)\\S*\x00")
)

// findCode lists, in order, the parts of a text that every forge shows as code. Each forge adds
// to Markdown in its own ways, and where one of those could matter, nothing counts as code.
func findCode(document string) []text.Segment {
	if !markdown.Affordable(document) {
		return nil
	}
	source := []byte(document)
	var code []text.Segment
	_ = ast.Walk(markdownParser.Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		if block, ok := node.(*ast.FencedCodeBlock); ok && (block.Info == nil || plainLanguage.Match(block.Info.Segment.Value(source))) {
			code = append(code, block.Lines().Sliced(0, block.Lines().Len())...)
		} else if node.Type() == ast.TypeBlock && node.HasChildren() && node.FirstChild().Type() == ast.TypeInline {
			code = append(code, findSpans(node, source)...)
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	prose := slices.Clone(source)
	for _, part := range code {
		for i := part.Start; i < part.Stop; i++ {
			if prose[i] != '\n' {
				prose[i] = 'x'
			}
		}
	}
	if blockDialect.Match(plainTag.ReplaceAll(prose, []byte("x"))) {
		return nil
	}
	return code
}

// findSpans lists the code spans of a paragraph, a heading or a cell.
func findSpans(block ast.Node, source []byte) []text.Segment {
	lines := block.Lines()
	if lines.Len() == 0 || spanDialect.Match(plainSpan.ReplaceAll(source[lines.At(0).Start:lines.At(lines.Len()-1).Stop], []byte{0})) {
		return nil
	}
	var spans []text.Segment
	_ = ast.Walk(block, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if content, ok := node.(*ast.Text); ok && entering && node.Parent().Kind() == ast.KindCodeSpan {
			spans = append(spans, content.Segment)
		}
		return ast.WalkContinue, nil
	})
	return spans
}
