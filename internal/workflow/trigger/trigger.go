// Package trigger checks the triggers of a workflow, and decides which events start it.
package trigger

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
)

// The reasons for which the triggers start no run.
const (
	ReasonNoTrigger      = "NoTrigger"
	ReasonNoCommand      = "NoCommand"
	ReasonConditionFalse = "ConditionFalse"
	ReasonConditionError = "ConditionError"
	ReasonNoInput        = "NoInput"
)

// Trigger is a compiled trigger. It is safe for concurrent use.
type Trigger struct {
	v1.Trigger
	when         *expr.Expr
	requireInput bool
}

// Mismatch says why an event starts no run.
type Mismatch struct {
	// Reason is one word, and Message says the same in a sentence.
	Reason, Message string
}

// Compile gives the triggers of a workflow in their order, or none if any has an error. It looks at
// no step.
func Compile(spec v1.WorkflowSpec) ([]Trigger, diag.List) {
	report := &diag.Report{}
	triggers := Check(report.Site(), spec)
	if report.HasErrors() {
		return nil, report.Problems()
	}
	return triggers, report.Problems()
}

// Concerns reports whether an event has a trigger's forge, type and repository. It needs nothing
// compiled, and nothing that Complete adds to an event.
func Concerns(t v1.Trigger, event *v1.Event) bool {
	return t.Forge == event.Forge && t.Event == event.Type && forge.Match(t.Repository, event.Repository)
}

// Match gives the input of the run that an event starts, or else why it starts none. The event must
// concern the trigger.
func (t Trigger) Match(event *v1.Event) (input string, _ *Mismatch) {
	input = expr.Unix(event.Body)
	if t.Command != "" {
		var found bool
		if input, found = CutCommand(input, t.Command); !found {
			return "", &Mismatch{ReasonNoCommand, "the text does not start with " + t.Command}
		}
	}
	if t.when != nil {
		switch holds, err := t.when.Bool(expr.OnEvent{Event: event}); {
		case err != nil:
			return "", &Mismatch{ReasonConditionError, fmt.Sprintf("the condition %s failed: %s", diag.Brief(t.When), diag.Brief(err.Error()))}
		case !holds:
			return "", &Mismatch{ReasonConditionFalse, fmt.Sprintf("the condition %s is false", diag.Brief(t.When))}
		}
	}
	if t.requireInput && strings.TrimSpace(input) == "" {
		return "", &Mismatch{ReasonNoInput, "there is no text, and the workflow needs an input"}
	}
	return input, nil
}

// First is Match with the first trigger that takes the event, whose index it also gives.
func First(triggers []Trigger, event *v1.Event) (index int, input string, _ *Mismatch) {
	return first(triggers, *event, func(Trigger) string { return event.Forge })
}

// MatchAny is First for a run without a cluster, where no Forge has a name. It gives the event the
// one that its trigger has.
func MatchAny(triggers []Trigger, event *v1.Event) (input string, _ *Mismatch) {
	index, input, mismatch := first(triggers, *event, func(t Trigger) string { return t.Forge })
	if mismatch == nil {
		event.Forge = triggers[index].Forge
	}
	return input, mismatch
}

func first(triggers []Trigger, event v1.Event, forgeFor func(Trigger) string) (index int, input string, mismatch *Mismatch) {
	for i, t := range triggers {
		if event.Forge = forgeFor(t); !Concerns(t.Trigger, &event) {
			continue
		}
		input, why := t.Match(&event)
		if why == nil {
			return i, input, nil
		}
		// A trigger whose command was given has the more telling reason.
		if mismatch == nil || mismatch.Reason == ReasonNoCommand {
			mismatch = why
		}
	}
	return 0, "", cmp.Or(mismatch, &Mismatch{ReasonNoTrigger, fmt.Sprintf("no trigger is for %s in %s", event.Type, event.Repository)})
}

// CutCommand gives the rest of a text whose first word is the command. Markdown shows a line that is
// indented by a tab or four spaces as code, so such a line quotes the command and does not give it.
func CutCommand(text, command string) (rest string, found bool) {
	text = expr.Unix(text)
	start := strings.TrimLeftFunc(text, unicode.IsSpace)
	indent := text[:len(text)-len(start)]
	indent = indent[strings.LastIndexByte(indent, '\n')+1:]
	if strings.Contains(indent, "\t") || strings.HasPrefix(indent, "    ") {
		return "", false
	}
	rest, found = strings.CutPrefix(start, command)
	if !found || rest != "" && strings.IndexFunc(rest, unicode.IsSpace) != 0 {
		return "", false
	}
	return strings.TrimSpace(rest), true
}
