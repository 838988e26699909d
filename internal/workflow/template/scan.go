package template

import (
	"regexp"
	"strings"
)

// The marks of a template. A backslash before one that opens, or before closeSpan, makes it text.
const (
	openName  = "{{"
	openExpr  = "${{"
	closeName = "}}"
	openSpan  = "<context>"
	closeSpan = "</context>"
	// OpenFilesOnly opens a span that drops all text but the files which it names.
	OpenFilesOnly = "<context files-only>"
)

type tokenKind int

const (
	tokenText tokenKind = iota
	tokenName
	tokenExpr
	tokenOpenSpan
	tokenCloseSpan
	// tokenUnclosed is a placeholder without an end, and so the rest of the template.
	tokenUnclosed
)

type token struct {
	kind tokenKind
	// source is the token as written, and text is what it says.
	source, text string
}

var (
	nextMark       = regexp.MustCompile(`\\?(\$?\{\{|</?context>|` + OpenFilesOnly + `)`)
	escapedJoiners = regexp.MustCompile(`^` + regexp.QuoteMeta(joinersOpen) + `([` + regexp.QuoteMeta(joiners) + `]+)` + regexp.QuoteMeta(joinersClose))
)

// scan splits a template into tokens.
func scan(template string) (tokens []token) {
	for template != "" {
		next := token{tokenText, template, template}
		if mark := nextMark.FindStringIndex(template); mark != nil && mark[0] == 0 {
			next = scanMark(template, template[:mark[1]])
		} else if mark != nil {
			next = token{tokenText, template[:mark[0]], template[:mark[0]]}
		}
		tokens = append(tokens, next)
		template = template[len(next.source):]
	}
	return tokens
}

// scanMark reads the token at the start of rest, which begins with the mark.
func scanMark(rest, mark string) token {
	switch mark {
	case openSpan, OpenFilesOnly:
		return token{tokenOpenSpan, mark, mark}
	case closeSpan:
		return token{tokenCloseSpan, mark, mark}
	case openName:
		if strings.HasPrefix(rest, openName+"{") { // A brace, and then a placeholder.
			return token{tokenText, "{", "{"}
		}
		return placeholder(tokenName, rest, mark, strings.Index(rest[len(mark):], closeName))
	case openExpr:
		if match := escapedJoiners.FindStringSubmatch(rest); match != nil {
			return token{tokenText, match[0], match[1]}
		}
		return placeholder(tokenExpr, rest, mark, expressionLength(rest[len(mark):]))
	}
	return token{tokenText, mark, strings.TrimPrefix(mark, `\`)}
}

func placeholder(kind tokenKind, rest, mark string, length int) token {
	if length < 0 {
		return token{tokenUnclosed, rest, mark}
	}
	end := len(mark) + length
	return token{kind, rest[:end+len(closeName)], strings.TrimSpace(rest[len(mark):end])}
}

// celString matches a string of CEL at the start of a text: raw or not, in single or triple quotes.
var celString = regexp.MustCompile(`^(?s:[rR](?:""".*?"""|'''.*?'''|"[^"\n]*"|'[^'\n]*')|` +
	`"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')`)

// expressionLength finds the }} that is in no string and no map, or returns -1.
func expressionLength(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"', '\'':
			if i > 0 && (text[i-1] == 'r' || text[i-1] == 'R') {
				i--
			}
			length := len(celString.FindString(text[i:]))
			if length == 0 {
				return -1
			}
			i += length - 1
		case '{':
			depth++
		case '}':
			if depth <= 0 && strings.HasPrefix(text[i:], closeName) {
				return i
			}
			depth--
		}
	}
	return -1
}
