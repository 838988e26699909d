package octomind

import (
	"regexp"
	"slices"
	"strings"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/expr/uniregexp"
	"baton.dev/baton/internal/workflow/formats/foreign"
	"baton.dev/baton/internal/workflow/template"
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

// toTemplate rewrites a prompt. Only a bare name in braces and a closed span mean anything in it.
func toTemplate(prompt string, rename func(name string) string) string {
	fill := func(text string) string {
		return foreign.Template(text, placeholder, func(name string) (string, bool) { return "{{" + rename(name) + "}}", true })
	}
	// In its spans only paths count, and those start at the directory that CWD names.
	dropFact := func(written string) string {
		switch name := strings.Trim(written, "{}"); {
		case !isFact(strings.TrimPrefix(rename(name), template.RootFacts)):
			return written
		case name == string(protocol.FactCWD):
			return "."
		}
		return ""
	}
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(prompt, openSpan)
		span, after, closed := strings.Cut(rest, closeSpan)
		if !closed {
			return b.String() + fill(prompt)
		}
		b.WriteString(fill(before) + template.OpenFilesOnly + fill(placeholder.ReplaceAllStringFunc(span, dropFact)) + closeSpan)
		prompt = after
	}
}

// matches is CEL for whether a text holds a match of a valid pattern.
func matches(text, pattern string) string {
	method := "matchesUnicode"
	if re, _ := uniregexp.Compile(pattern); re.IsRE2() {
		method = "matches"
	}
	return text + "." + method + "(" + foreign.Literal(pattern) + ")"
}
