package octomind

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"baton.dev/baton/internal/formats/foreign"
	"baton.dev/baton/internal/protocol"
)

const (
	inputName = "input"
	openSpan  = "<context>"
	closeSpan = "</context>"
)

var placeholder = regexp.MustCompile(`\{\{([A-Za-z_][A-Za-z0-9_-]*)\}\}`)

func placeholders(prompt string) (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(prompt, -1) {
		names = append(names, match[1])
	}
	return foreign.Distinct(names)
}

func isFact(name string) bool { return slices.Contains(protocol.Facts, protocol.Fact(name)) }

// template rewrites a prompt. Only a bare name in braces and a closed span mean anything in it.
func template(prompt string, rename func(name string) string) string {
	fill := func(text string) string {
		return foreign.Template(text, placeholder, func(name string) (string, bool) { return "{{" + rename(name) + "}}", true })
	}
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(prompt, openSpan)
		span, after, closed := strings.Cut(rest, closeSpan)
		if !closed {
			return b.String() + fill(prompt)
		}
		b.WriteString(fill(before) + openSpan + fill(span) + closeSpan)
		prompt = after
	}
}

// fromRust gives \w the meaning that it has in Rust, where it matches the letters of every script.
func fromRust(pattern string) string {
	const word = `\pL\pM\p{Nd}\p{Pc}`
	var b strings.Builder
	inClass := false
	for _, token := range regexp.MustCompile(`(?s)\\.|\[:\^?[a-z]+:\]|\[\^?\]?|.`).FindAllString(pattern, -1) {
		switch {
		case token == `\w` && inClass:
			token = word
		case token == `\w`:
			token = "[" + word + "]"
		case token == `\W` && !inClass:
			token = "[^" + word + "]"
		case token == "]":
			inClass = false
		case token[0] == '[':
			inClass = true
		}
		b.WriteString(token)
	}
	return b.String()
}

// firstGroupOnly keeps only the first capture group of a valid pattern, since CEL takes no more.
func firstGroupOnly(pattern string) string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || tree.MaxCap() <= 1 {
		return pattern
	}
	var strip func(*syntax.Regexp) *syntax.Regexp
	strip = func(re *syntax.Regexp) *syntax.Regexp {
		for i, sub := range re.Sub {
			re.Sub[i] = strip(sub)
		}
		if re.Op == syntax.OpCapture && re.Cap > 1 {
			return re.Sub[0]
		}
		return re
	}
	return strip(tree).String()
}
