package clip_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"baton.dev/baton/internal/clip"
)

func TestEndsAgreesWithMiddle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces, ends := rapid.SliceOf(rapid.String()).Draw(t, "pieces"), clip.Ends{Limit: rapid.IntRange(2, 40).Draw(t, "limit")}
		for _, piece := range pieces {
			_, _ = ends.Write([]byte(piece))
		}
		if got, want := ends.String(), clip.Middle(strings.Join(pieces, ""), ends.Limit); got != want || !utf8.ValidString(got) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "\na\r\n\tb\t": "a b", "日本語の文章です": "日本語の文…", "12345": "12345",
		"\x1b[1;31mred\x1b(B\x1b[m\x1b[K": "red", "a\x1b[2J\x1b[?25lb": "a b", "a\x1b]0": "a ]0",
	} {
		if got := clip.Line(text, 5); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestRedact(t *testing.T) {
	for _, c := range []struct{ text, secret, want string }{
		{"bad line: glpat-0123456... in glpat-0123456789", "glpat-0123456789", "bad line: [redacted]... in [redacted]"},
		{"glpat- is a prefix", "glpat-0123456789", "glpat- is a prefix"},
		{"pin 123, 12", "123", "pin [redacted], 12"},
		{"text", "", "text"},
	} {
		if got := clip.Redact(c.text, c.secret); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
