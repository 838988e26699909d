package template

import (
	"strings"

	"baton.dev/baton/internal/protocol"
)

// joiners are the characters that would change the meaning of a placeholder written right after
// them. A template spells them as a raw CEL string, which the parser reads as plain text.
const (
	joiners      = `\${`
	joinersOpen  = `${{ r'`
	joinersClose = `' }}`
)

// Escape returns a template that renders as the text, also when placeholders are written right
// before or after it.
func Escape(text string) string {
	head := strings.TrimRight(text, joiners)
	escaped := head
	for _, token := range []string{openName, openSpan, OpenFilesOnly, closeSpan} {
		escaped = strings.ReplaceAll(escaped, token, `\`+token)
	}
	if tail := text[len(head):]; tail != "" {
		escaped += joinersOpen + tail + joinersClose
	}
	return escaped
}

// EscapeSystem returns a system prompt that reaches the model as the text, with no fact filled in.
func EscapeSystem(text string) string {
	for _, fact := range protocol.Facts {
		token := openName + string(fact) + closeName
		text = strings.ReplaceAll(text, token, `\`+token)
	}
	return text
}
