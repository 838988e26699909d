package ui

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"baton.dev/baton/internal/protocol/markdown"
)

// longestMarkdown bounds the time spent on one text. A longer one is shown as it is.
const longestMarkdown = 32 << 10

// renderMarkdown makes safe HTML of a model's text, or returns "" for one that is too long or too costly.
func renderMarkdown(text string) string {
	var out strings.Builder
	if len(text) > longestMarkdown || !markdown.Affordable(text) || converter().Convert([]byte(text), &out) != nil {
		return ""
	}
	return out.String()
}

// converter has no parser for HTML, so that is escaped like any text, and none for link definitions,
// which would be hidden. Every tag that it writes is goldmark's own, and every address is from renderLink.
var converter = sync.OnceValue(func() goldmark.Markdown {
	bare := parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
	)
	table := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return goldmark.New(goldmark.WithParser(bare), goldmark.WithExtensions(table, extension.Strikethrough),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links{}, 0))))
})

func without(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
}

// links renders all that has an address. An image becomes a link, since loading it would tell its
// host whatever the model had put in the address.
type links struct{}

func (links) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		registry.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var address, label []byte
	switch n := node.(type) {
	case *ast.Link:
		address = n.Destination
	case *ast.Image:
		address, label = n.Destination, []byte("image: ")
	case *ast.AutoLink:
		address, label = n.URL(source), n.Label(source)
	}
	target := string(util.EscapeHTML(util.URLEscape(address, true)))
	open, end := `<a target="_blank" rel="noreferrer" href="`+target+`" title="`+target+`">`, "</a>"
	if !strings.HasPrefix(target, "https://") && !strings.HasPrefix(target, "http://") {
		open, end = `<span class="unlinked" title="`+target+`">`, "</span>"
	}
	tag := end
	if entering {
		tag = open + string(util.EscapeHTML(label))
	}
	_, err := w.WriteString(tag)
	return ast.WalkContinue, err
}
