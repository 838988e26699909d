// Package manual follows a page of the manual as a reader would: it saves the page's files, types
// its commands into a terminal, and compares what they print with what the page shows.
//
// What happens to a fenced block depends on the words after its fence:
//
//	sh               It is run, and must succeed.
//	console          Each line after "$ " is run, and must print the lines below it.
//	ANY file=NAME    It is saved under that name.
//	diff file=NAME   It is applied to that file.
//	ANY do=ACTION    Its text goes to one of the test's actions, such as commenting on an issue.
//	status=N         The block's last command must end with this status.
//	eventually       The block is repeated until it passes.
//	skip="REASON"    It is not run.
//
// Other blocks only illustrate. The blocks after the comment <!-- on a cluster --> need a cluster.
package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

const clusterMark = "<!-- on a cluster -->"

var (
	teachingPages = []string{"README.md", "docs/concepts.md", "docs/tutorial*.md", "docs/guides/*.md"}

	option       = regexp.MustCompile(`\s(\w+)(?:="([^"]+)"|=(\S+))?`)
	knownOptions = []string{"file", "do", "status", "eventually", "skip"}
)

// Page has the blocks that a test can follow, in two parts that share only their files.
type Page struct {
	// Name is the file's, without its folder and extension.
	Name            string
	Laptop, Cluster []Block
}

// Block is a fenced block.
type Block struct {
	place, language, text string
	options               map[string]string
}

// Pages reads the README, the tutorials and the guides of the repository at root.
func Pages(root string) ([]Page, error) {
	var pages []Page
	for _, pattern := range teachingPages {
		paths, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil || len(paths) == 0 {
			return nil, fmt.Errorf("%s has no %s", root, pattern)
		}
		for _, path := range paths {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			page, err := parse(filepath.Base(path), source)
			if err != nil {
				return nil, err
			}
			pages = append(pages, page)
		}
	}
	return pages, nil
}

func parse(name string, source []byte) (Page, error) {
	page := Page{Name: strings.TrimSuffix(name, ".md")}
	err := ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		fenced, isFenced := node.(*ast.FencedCodeBlock)
		if !entering || !isFenced || fenced.Info == nil {
			return ast.WalkContinue, nil
		}
		above := source[:fenced.Info.Segment.Start]
		block := Block{
			place:    fmt.Sprintf("%s:%d", name, bytes.Count(above, []byte("\n"))+1),
			language: string(fenced.Language(source)), text: string(fenced.Lines().Value(source)), options: map[string]string{},
		}
		for _, match := range option.FindAllStringSubmatch(string(fenced.Info.Value(source)), -1) {
			if !slices.Contains(knownOptions, match[1]) {
				return ast.WalkStop, fmt.Errorf("%s: %q is none of %v", block.place, match[1], knownOptions)
			}
			block.options[match[1]] = match[2] + match[3]
		}
		switch {
		case !block.isFollowed():
		case bytes.Contains(above, []byte(clusterMark)):
			if page.Cluster == nil {
				page.Cluster = slices.DeleteFunc(slices.Clone(page.Laptop), func(b Block) bool { return b.options["file"] == "" })
			}
			page.Cluster = append(page.Cluster, block)
		default:
			page.Laptop = append(page.Laptop, block)
		}
		return ast.WalkContinue, nil
	})
	return page, err
}

func (b Block) isFollowed() bool {
	return b.options["skip"] == "" && (b.language == "sh" || b.language == "console" || len(b.options) > 0)
}
