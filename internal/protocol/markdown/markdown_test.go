package markdown_test

import (
	"strings"
	"testing"

	"baton.dev/baton/internal/protocol/markdown"
)

func TestAffordable(t *testing.T) {
	times := strings.Repeat
	for name, test := range map[string]struct {
		text string
		want bool
	}{
		"a long table":               {times(times("| a ", 12)+"|\n", 1000), true},
		"indented code":              {"```\n" + times(times("\t", 8)+"a || b\n", 3000), true},
		"a long rule":                {times("-", 500), true},
		"text after a wide table":    {times("|a", 1000) + "\r\n\r\n" + times("a\r\n", 8000), true},
		"short rows of a wide table": {times("|a", 1000) + "\n" + times("|-", 1000) + times("\na", 8000), false},
		"rows below a long cell":     {"a|b\n-|-\n" + times("a", 16000) + times("\na", 8000), false},
		"deep quotes":                {times(">", 1000) + "a", false},
		"deep lists":                 {times("1. - ", 1000) + "a", false},
		"many lines in open lists":   {times("- ", 100) + "a" + times("\n", 30000), false},
	} {
		if got := markdown.Affordable(test.text); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
