package docs_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/yuin/goldmark/ast"
)

func TestRelativeLinksResolve(t *testing.T) {
	all, headings := pages(t), map[string]bool{}
	for _, p := range all {
		for node := range p.nodes() {
			if id, isHeading := node.AttributeString("id"); isHeading {
				headings[fmt.Sprintf("%s#%s", p.path, id)] = true
			}
		}
	}
	for _, p := range all {
		for node := range p.nodes() {
			if err := checkLink(p.path, destination(node), headings); err != nil {
				t.Errorf("%s: %v", p.path, err)
			}
		}
	}
}

func destination(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Link:
		return string(node.Destination)
	case *ast.Image:
		return string(node.Destination)
	}
	return ""
}

func checkLink(from, destination string, headings map[string]bool) error {
	link, err := url.Parse(destination)
	if err != nil || link.IsAbs() {
		return err
	}
	target := from
	if link.Path != "" {
		target = filepath.Join(filepath.Dir(from), link.Path)
		if _, err := os.Stat(target); err != nil {
			return err
		}
	}
	if link.Fragment != "" && !headings[target+"#"+link.Fragment] {
		return fmt.Errorf("%s leads to no heading", destination)
	}
	return nil
}
