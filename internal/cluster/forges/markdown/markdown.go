// Package markdown puts untrusted text into a comment, so that it stays text.
package markdown

import (
	"strings"
	"unicode"

	"baton.dev/baton/internal/clip"
)

// maxSpan is the most characters of a Span.
const maxSpan = 200

// Span is the start of a text, as code within a line.
func Span(text string) string {
	line := clip.Line(strings.ReplaceAll(text, "`", "'"), maxSpan)
	if line == "" {
		return ""
	}
	return "`" + line + "`"
}

// Block is a text as a block of code, whose fence no line of it can close. It must start a line.
func Block(language, text string) string {
	text = strings.Map(visible, strings.ReplaceAll(text, "\r\n", "\n"))
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// visible replaces what a forge would drop or obey, such as a mark that turns a line around.
func visible(r rune) rune {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return unicode.ReplacementChar
	}
	return r
}
