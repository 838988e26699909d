package forge_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"baton.dev/baton/internal/forge"
	"baton.dev/baton/test/forgetest"
)

func TestInertLeavesAlone(t *testing.T) {
	for _, text := range []string{
		"Closes #12, see acme/app#3 and https://example.com/a?b=c%40d#e",
		"Write to first.last+tag@example.com, <me@example.org> or [me](mailto:me@example.org). `@a`",
		"Clone git@example.com:acme/app.git or ssh://git@example.com/acme/app",
		"3 @ $4, &#8212; &#640;",
		"Use `@Override`, and `npm i @types/node`.",
		"It cost $1.\n\n```java\n@Override\n  /app \\\n```",
		"1. Add\n   ~~~\n   @media print\n   ~~~\n> `@a`",
		"<details><summary>Diff</summary>\n\n```diff\n@@ -1 +1 @@\n+<T> @a $$\n```\n</details>",
		"| a |\n|---|\n| `@a` |",
		"```\n@unclosed",
		"/usr/bin is not `/baton approve`, and neither is /this",
	} {
		NewWithT(t).Expect(forge.Inert(text)).To(Equal(text))
	}
}

func TestInertDisarms(t *testing.T) {
	// A caret stands for the zero-width space.
	for text, want := range map[string]string{
		"@a (@acme/team) **@b** \\@c":                "@^a (@^acme/team) **@^b** \\@^c",
		"&#64;a &#X040;b &#64c &commat;d":            "&#64;^a &#X040;^b &#64^c &commat;^d",
		"@<b></b>a @\x00b @\rc":                      "@^<b></b>a @^b @^c",
		"a@b.co@c #1@d.ef www.a.com@g.hi":            "a@b.co@^c #1@^d.ef www.a.com@^g.hi",
		"https://example.com/@types/node":            "https://example.com/%40types/node",
		"[a](https://a.com/)[b](%40c) [d](%4&#48;e)": "[a](https://a.com/)[b](%40^c) [d](%4&#48;^e)",
		"/merge\r\n/\rclose now\n \u00a0/чини это":   "^/merge\n^/close now\n \u00a0^/чини это",
		"~~~\n/merge\n~~~":                           "~~~\n^/merge\n~~~",
		"<!-- baton:1 -->":                           "<!-- ^baton:1 -->",
		"- ```\n  a\n@b":                             "- ```\n  a\n@^b",
		"`a\n\n@b`":                                  "`a\n\n@^b`",
		"\\`@a`":                                     "\\`@^a`",
		"<div>\n```\n@a\n```":                        "<div>\n```\n@^a\n```",
		// Forges do not agree whether these are code.
		"$a `$ @b `":                  "$a `$ @^b `",
		"$$\n```\n$$\n@a":             "$$\n```\n$$\n@^a",
		">>>\n```\n>>>\n@a":           ">>>\n```\n>>>\n@^a",
		"---\n```\n---\n@a":           "---\n```\n---\n@^a",
		"http://a.com/` @b `":         "http://a.com/` @^b `",
		"```json:table\n@a\n```":      "```json:table\n@^a\n```",
		"a | b\n-|-\n`c | @d`":        "a | b\n-|-\n`c | @^d`",
		"Term\n: a\n  ```\n@b\n  ```": "Term\n: a\n  ```\n@^b\n  ```",
	} {
		NewWithT(t).Expect(forge.Inert(text)).To(Equal(strings.ReplaceAll(want, "^", "\u200b")), text)
	}
}

var (
	mention  = regexp.MustCompile(`(^|\W)@\w`)
	dialects = []goldmark.Markdown{
		goldmark.New(goldmark.WithRendererOptions(renderer.WithUnsafe())),
		goldmark.New(goldmark.WithRendererOptions(renderer.WithUnsafe()), goldmark.WithExtensions(extension.GFM, extension.Footnote, extension.DefinitionList)),
	}
)

// mentions does what forges do: it renders a text, and searches what is not code.
func mentions(text string) bool {
	var search func(*html.Node) bool
	search = func(node *html.Node) bool {
		if node.Type == html.ElementNode && node.Data == "code" {
			return false
		}
		for child := range node.ChildNodes() {
			if search(child) {
				return true
			}
		}
		return node.Type == html.TextNode && mention.MatchString(node.Data)
	}
	for _, dialect := range dialects {
		var page bytes.Buffer
		_ = dialect.Convert([]byte(text), &page)
		if root, _ := html.Parse(&page); search(root) {
			return true
		}
	}
	return false
}

func TestAnyTextBecomesInert(t *testing.T) {
	const texts = 2000
	random, mentioned := rand.New(rand.NewPCG(1, 2)), 0
	command := regexp.MustCompile(`(?m)(\A\s*|^)/\w+(\s|$)`)
	visible := strings.NewReplacer("\u200b", "", "\r", "", "\x00", "")
	for range texts {
		text := forgetest.Markdown(random, "first.last")
		if mentions(text) {
			mentioned++
		}
		switch inert := forge.Inert(text); {
		case mentions(inert):
			t.Errorf("%q mentions someone", inert)
		case command.MatchString(inert) || strings.Contains(inert, "<!-- baton:"):
			t.Errorf("%q has a command or a marker", inert)
		case !strings.Contains(text, "https://") && !strings.Contains(text, "http://") && visible.Replace(inert) != visible.Replace(text):
			t.Errorf("%q looks unlike %q", inert, text)
		case mentions(forge.Inert(inert)):
			t.Errorf("%q mentions someone after a second pass", inert)
		}
	}
	NewWithT(t).Expect(mentioned).To(BeNumerically(">", texts/3))
}
