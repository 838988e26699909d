package term

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext\n":     "plain\ttext\n",
		"a\r\nb\rc":         "a\nb\\u000dc",
		"\x1b[2J\u009b\x7f": `\u001b[2J\u009b\u007f`,
		"safe\u202eexe":     `safe\u202eexe`,
		"\xff\x9b":          "\ufffd",
		"می\u200cشود 日本語 🙂": "می\u200cشود 日本語 🙂",
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestEscapingJSONKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := rapid.String().Draw(t, "text"), ""
		data, _ := json.Marshal(want)
		if err := json.Unmarshal([]byte(Escape(string(data))), &got); err != nil || got != want {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestMarkdown(t *testing.T) {
	for name, test := range map[string]struct{ source, want string }{
		"emphasis":    {"# Title\n\nSome **bold** and `code`.", "Title\n\nSome bold and `code`."},
		"line breaks": {"Looks fine.\nAPPROVE", "Looks fine.\nAPPROVE"},
		"lists":       {"3. one\n4. two\n   - deep", "3. one\n4. two\n   • deep"},
		"wrapping":    {"- aaaaaaaaaa bbbbbbbbbb cccccccccc", "• aaaaaaaaaa bbbbbbbbbb\n  cccccccccc"},
		"code":        {"```go\nif a {\n\t*b*\n}\n```", "  if a {\n      *b*\n  }"},
		"table":       {"| a | b |\n|-|-|\n| 日本 | 2 |", "a     b\n日本  2"},
		"link target": {"[docs](http://x.example)", "docs (http://x.example)"},
		"html":        {"Vec<T> &amp; \\*\n\n<!-- hidden\n-->", "Vec<T> & *\n\n<!-- hidden\n-->"},
		"definition":  {"a\n\n[b]: http://x.example", "a\n\n[b]: http://x.example"},
		"too deep":    {strings.Repeat(">", 150), strings.Repeat(">", 30) + strings.Repeat("\n"+strings.Repeat(">", 30), 4)},
		"entity":      {"&#27;[2J", `\u001b[2J`},
	} {
		if got := strings.Join(Output{Terminal: true}.Markdown(test.source, 30), "\n"); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, test.want)
		}
	}
}

func TestMarkdownEmitsOnlyItsOwnStylesAndClosesThem(t *testing.T) {
	pieces := []string{
		"\x1b[8m", "&#27;[8m", "&#x9b;", "\a", "\r", "\n", "\n\n", "**", "*", "`", "```", "> ", "- ", "# ", "|", "|-|",
		"[a](", ")", "<", ">", "<http://x", "word ", "\t", "\\", "~~",
	}
	styled := regexp.MustCompile(`\x1b\[(?:(?:[12349]|3[1236]);?)+m[^\x1b]*\x1b\[m`)
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 40).Draw(t, "pieces"), "")
		for _, line := range (Output{Terminal: true, Color: true}).Markdown(source, 24) {
			if strings.ContainsFunc(styled.ReplaceAllStringFunc(line, ansi.Strip), isUnsafe) || strings.Contains(line, "\n") {
				t.Fatalf("line %q", line)
			}
		}
	})
}
