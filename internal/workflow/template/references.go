package template

import (
	"strings"

	"baton.dev/baton/internal/workflow/expr"
)

// References lists the names in a template's placeholders, and those that expr.References finds in its expressions.
func References(source string) (names []string) {
	for _, token := range scan(source) {
		switch token.kind {
		case tokenName:
			names = append(names, token.text)
		case tokenExpr:
			names = append(names, expr.References(token.text)...)
		}
	}
	return names
}

// RenameStep makes a template read a step under another name, and changes nothing else in it.
func RenameStep(source, from, to string) string {
	var renamed strings.Builder
	for _, token := range scan(source) {
		text := token.text
		if token.kind == tokenName && text == from && !Reserved(from) {
			text = to
		} else if token.kind == tokenExpr {
			text = expr.RenameStep(text, from, to)
		}
		renamed.WriteString(strings.Replace(token.source, token.text, text, 1))
	}
	return renamed.String()
}
