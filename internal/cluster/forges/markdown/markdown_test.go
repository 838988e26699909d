package markdown

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

func TestTextStaysCode(t *testing.T) {
	pieces := []string{"`", "```", "``````", "~~~", "\n", "\r", "\r\n", "\x00", " ", "    ", "# a", "</pre>", "\\", "\u202e", "я"}
	rapid.Check(t, func(t *rapid.T) {
		untrusted := "x" + strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		source := []byte(Span(untrusted) + "\n\n" + Block("text", untrusted) + "\n\n---")
		var kinds []ast.NodeKind
		_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				kinds = append(kinds, node.Kind())
			}
			return ast.WalkContinue, nil
		})
		g := NewWithT(t)
		g.Expect(kinds).To(HaveExactElements(ast.KindDocument, ast.KindParagraph, ast.KindCodeSpan, ast.KindText, ast.KindFencedCodeBlock, ast.KindThematicBreak))
		g.Expect(bytes.ContainsAny(source, "\r\x00\u202e")).To(BeFalse())
	})
}
