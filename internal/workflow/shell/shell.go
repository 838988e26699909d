// Package shell compiles the script of a run step, so that no value in it can become code.
package shell

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"
)

// maxScript also bounds the depth to which the shell parser recurses.
const maxScript = 64 << 10

// ValuePrefix starts the names of the shell variables that hold the values of placeholders.
const ValuePrefix = "__baton_"

// Script is the work of a run step. Its Text is the same for every attempt: a value reaches the
// shell as a variable.
type Script struct {
	// Source is the script as it was written.
	Source string  `json:"source"`
	Text   string  `json:"text"`
	Values []Value `json:"values,omitempty"`
}

// Value is a shell variable, and the placeholder that fills it.
type Value struct {
	Name        string        `json:"name"`
	Placeholder template.Part `json:"placeholder"`
	// Calculated says that the script takes the value to arithmetic, through a variable of its own.
	Calculated bool `json:"calculated,omitempty"`
}

// While a script is parsed, a marker stands for each placeholder. It is made of characters that
// Unicode keeps for such use, which the shell takes as part of a word but not of a name.
const (
	markerOpen  = "\uFDD0"
	markerClose = "\uFDD1"
)

var markerPattern = regexp.MustCompile(markerOpen + `([0-9]+)` + markerClose)

func marker(n int) string { return markerOpen + strconv.Itoa(n) + markerClose }

func markerNumber(marker string) int {
	n, _ := strconv.Atoi(marker[len(markerOpen) : len(marker)-len(markerClose)]) // The pattern has matched.
	return n
}

// Compile returns nil for a script that it cannot parse.
func Compile(at diag.Site, source string, names expr.Compiler) *Script {
	if at.Exceeds(len(source), maxScript) {
		at.Errorf("is longer than the limit of %d KiB", maxScript>>10).Hint("keep a long script in the repository, and call it")
		return nil
	}
	if strings.ContainsAny(source, "\x00"+markerOpen+markerClose) {
		at.Failf("holds a NUL byte or a Unicode noncharacter").Hint("remove it")
		return nil
	}
	var marked strings.Builder
	var placeholders []template.Part
	// The shell would take a carriage return for a part of the line's last word.
	for _, part := range template.Parse(at, strings.ReplaceAll(source, "\r\n", "\n"), names) {
		if part.IsPlaceholder() {
			marked.WriteString(marker(len(placeholders)))
			placeholders = append(placeholders, part)
		}
		marked.WriteString(part.Literal)
	}
	return fillScript(at, source, marked.String(), placeholders, names.Env)
}

// fillScript replaces each marker with a variable, quoted to suit the place where it stands.
func fillScript(at diag.Site, source, marked string, placeholders []template.Part, names *expr.Env) *Script {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true)).Parse(strings.NewReader(marked), "")
	if err != nil {
		reportSyntax(at, marked, placeholders, err)
		return nil
	}
	survey := surveyScript(file, marked, len(placeholders))
	result, variables := &Script{Source: source}, map[string]string{}
	whole, calculated := wholeCommands(file), map[string]bool{}
	for n := range survey.calculated(file) {
		calculated[placeholders[n].Source] = true
	}
	for n, placeholder := range placeholders {
		if names.IsCommand(placeholder.Variable) {
			survey.places[n] = placeOfCommand(survey.places[n], whole[n])
		}
		if danger := survey.places[n].danger; danger != nil {
			at.Near(placeholder.Source).Errorf("has %s %s", diag.Brief(placeholder.Source), danger.where).Hint(danger.hint)
		}
		if variables[placeholder.Source] == "" {
			variables[placeholder.Source] = ValuePrefix + strconv.Itoa(len(result.Values)+1)
			result.Values = append(result.Values, Value{Name: variables[placeholder.Source], Placeholder: placeholder, Calculated: calculated[placeholder.Source]})
		}
	}
	result.Text = markerPattern.ReplaceAllStringFunc(applyEdits(marked, survey.edits), func(marker string) string {
		n := markerNumber(marker)
		quoting := survey.places[n].quoting
		return quoting.before + "${" + variables[placeholders[n].Source] + "}" + quoting.after
	})
	return result
}

func reportSyntax(at diag.Site, marked string, placeholders []template.Part, err error) {
	unmark := func(text string) string {
		return markerPattern.ReplaceAllStringFunc(text, func(marker string) string { return placeholders[markerNumber(marker)].Source })
	}
	message := err.Error()
	if fault, ok := errors.AsType[syntax.ParseError](err); ok {
		lines := strings.Split(marked, "\n")
		at = at.Near(unmark(strings.TrimSpace(lines[min(max(fault.Pos.Line(), 1), uint(len(lines)))-1])))
		message = fault.Text
	}
	advice := at.Failf("is not a valid shell script: %s", diag.Brief(unmark(message)))
	if len(placeholders) > 0 {
		advice.Hint("a placeholder can stand only for a value, and not for a name or for syntax")
	}
}

// edit replaces the bytes from start up to end.
type edit struct {
	start, end int
	text       string
}

func applyEdits(text string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var edited strings.Builder
	done := 0
	for _, edit := range edits {
		edited.WriteString(text[done:edit.start] + edit.text)
		done = edit.end
	}
	return edited.String() + text[done:]
}
