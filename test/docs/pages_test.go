// Package docs_test checks the manual: its links lead somewhere, and its YAML is valid.
package docs_test

import (
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

const root = "../.."

// page is a Markdown file.
type page struct {
	path   string
	source []byte
	tree   ast.Node
}

// files finds those with an extension in and below the given paths of the repository.
func files(t *testing.T, extension string, paths ...string) (found []string) {
	t.Helper()
	for _, path := range paths {
		err := filepath.WalkDir(filepath.Join(root, path), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == extension {
				found = append(found, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return found
}

func pages(t *testing.T) (all []page) {
	t.Helper()
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	for _, path := range files(t, ".md", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md", "docs", "examples") {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, page{path, source, markdown.Parser().Parse(text.NewReader(source))})
	}
	return all
}

func (p page) nodes() iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		_ = ast.Walk(p.tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering && !yield(node) {
				return ast.WalkStop, nil
			}
			return ast.WalkContinue, nil
		})
	}
}
