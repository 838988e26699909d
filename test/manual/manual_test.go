package manual

import (
	"io"
	"strings"
	"testing"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"a b\n", "  a   b\n\n", true},
		{"a\n", "a\nb\n", false},
		{"b\n", "a\nb\n", false},
		{"", "a\n", false},
		{"a\n…\nd\n", "a\nb\nc\nd\n", true},
		{"a\n…\nd\n", "a\nd\n", true},
		{"a … d\n", "a b c d\n", true},
		{"a…d\n", "a\nd\n", false},
		{"took 0.3s for $0.10\n", "took 1m2s for $0.10\n", true},
		{"took 0.3s for $0.10\n", "took 0.3s for $0.20\n", false},
		{"run fix-x7k2p\n", "run fix-abcde\n", true},
		{"run fix-x7k2p\n", "run other-abcde\n", false},
	} {
		if got := matches(c.shown, c.printed, map[string]string{}); got != c.want {
			t.Errorf("matches(%q, %q) = %v", c.shown, c.printed, got)
		}
	}
}

func TestFollow(t *testing.T) {
	// In these pages ~~~ is the fence.
	for name, c := range map[string]struct{ page, wantError string }{
		"state is kept": {page: "~~~sh\nmkdir a; cd a; b=c\n~~~\n~~~console\n$ echo $b \\\n  ${PWD##*/}\nc a\n~~~"},
		"files":         {page: "~~~text file=f\na\nb\n~~~\n~~~diff file=f\n a\n-b\n+c\n~~~\n~~~console\n$ cat f\na\nc\n~~~"},
		"a run's name":  {page: "~~~console\n$ touch a-12345; ls\na-x7k2p\n$ rm a-x7k2p\n~~~"},
		"an answer":     {page: "~~~console\n$ read -p 'decide later: ' a; echo got $a\ndecide later: y\ngot y\n~~~"},
		"skipped":       {page: "~~~sh skip=\"it fails\"\nfalse\n~~~\n<!-- on a cluster -->\n\n~~~sh\nfalse\n~~~"},
		"eventually":    {page: "~~~sh eventually\ntest -e f || { touch f; false; }\n~~~"},

		"a failure":         {"\n~~~sh\nfalse\ntrue\n~~~", "page.md:2: "},
		"no failure":        {"~~~console status=1\n$ true\n~~~", "status 0, not 1"},
		"other output":      {"~~~console\n$ echo a\nb\n~~~", "but the page shows"},
		"no prompt":         {"~~~console\necho a\n~~~", "does not start with"},
		"an outdated diff":  {"~~~text file=f\na\n~~~\n~~~diff file=f\n-b\n+c\n~~~", "fits 0 places"},
		"an unknown action": {"~~~text do=dance\n~~~", `no action "dance"`},
		"an unknown option": {"~~~yaml fiel=f\n~~~", `"fiel" is none of`},
	} {
		t.Run(name, func(t *testing.T) {
			page, err := parse("page.md", []byte(c.page))
			if err == nil {
				reader := Reader{Home: t.TempDir(), Baton: "unused", Log: io.Discard}
				err = reader.Follow(t.Context(), page.Laptop)
			}
			if (err == nil) != (c.wantError == "") || err != nil && !strings.Contains(err.Error(), c.wantError) {
				t.Errorf("got %v, want an error with %q", err, c.wantError)
			}
		})
	}
}
