// Package markdown puts untrusted text into a comment, so that it stays text.
package markdown

import (
	"strings"
	"unicode"

	"baton.dev/baton/internal/clip"
)

const (
	// maxSpan is the most characters of a Span.
	maxSpan        = 200
	fence          = "``````"
	zeroWidthSpace = "\u200b"
)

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
	// A fence that grew with the text could take a comment past its limit.
	text = strings.ReplaceAll(text, fence[1:], fence[2:]+zeroWidthSpace+"`"+zeroWidthSpace)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// visible replaces what a forge would drop or obey, such as a mark that turns a line around.
func visible(r rune) rune {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return unicode.ReplacementChar
	}
	return r
}
