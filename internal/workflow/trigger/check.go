package trigger

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
)

const (
	// maxTriggers bounds what one delivery can cost a workflow.
	maxTriggers = 32
	maxCommand  = 64
	// ownCommand steers runs, and starts none.
	ownCommand = "/baton"
)

var (
	// commandPattern has no count in it, since each repeat would get a copy of the Unicode tables.
	commandPattern = regexp.MustCompile(`^/[\pL\pN][\pL\pM\pN_:-]*$`)

	eventTypes = []string{
		string(v1.EventIssueOpened), string(v1.EventIssueLabeled), string(v1.EventPullRequest), string(v1.EventComment),
		string(v1.EventReview), string(v1.EventCheckFailed), string(v1.EventPush),
	}
)

// Check reports the problems of a workflow's triggers. What it returns is of use only if there is no error.
func Check(top diag.Site, spec v1.WorkflowSpec) (triggers []Trigger) {
	if len(spec.Triggers) == 0 {
		return nil
	}
	if len(spec.Triggers) > maxTriggers {
		top.Element("triggers", maxTriggers).Failf("is past the limit of %d triggers", maxTriggers).Hint("a pattern such as acme/* covers many repositories")
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Inputs)) {
		if spec.Inputs[name].Default == nil {
			top.In("inputs").In(name).About("input", name).Errorf("has no default, and a trigger gives it no value").Hint("add a default, or read the value from event")
		}
	}
	names := expr.Compiler{Env: expr.NewEnv(nil, nil), Visibility: onlyEvent{}}
	for i, t := range spec.Triggers {
		at := top.Element("triggers", i)
		checkSource(at, t)
		checkCommand(at.In("command"), t)
		if t.RunsPerHour < 0 {
			at.In("runsPerHour").Errorf("must be at least 1")
		}
		if spec.RequireInput && (t.Event == v1.EventPush || t.Event == v1.EventCheckFailed) {
			at.In("event").Errorf("is %s, which has no text, but the workflow needs an input", t.Event).Hint("remove requireInput")
		}
		triggers = append(triggers, Trigger{Trigger: t, when: names.Bool(at.In("when"), t.When), requireInput: spec.RequireInput})
	}
	return triggers
}

func checkSource(at diag.Site, t v1.Trigger) {
	if len(validation.IsDNS1123Subdomain(t.Forge)) > 0 {
		at.In("forge").Errorf("%s", mustBe("the name of a Forge", t.Forge)).Hint("kubectl get forges lists them")
	}
	if !forge.IsPattern(t.Repository) || !strings.Contains(t.Repository, "*") && !forge.IsRepository(t.Repository) {
		at.In("repository").Errorf("%s", mustBe("a path or a pattern", t.Repository)).Hint("write acme/app, acme/* or acme/**, with no host and no .git")
	}
	CheckType(at.In("event"), t.Event)
}

// CheckType reports a type of event that Baton lacks.
func CheckType(at diag.Site, t v1.EventType) {
	if !slices.Contains(eventTypes, string(t)) {
		at.Errorf("%s", mustBe("one of "+strings.Join(eventTypes, ", "), string(t))).Suggest(string(t), eventTypes)
	}
}

func mustBe(what, value string) string {
	if value == "" {
		return "is missing, and must be " + what
	}
	return fmt.Sprintf("must be %s, not %q", what, diag.Brief(value))
}

func checkCommand(at diag.Site, t v1.Trigger) {
	switch {
	case t.Command == "":
	case t.Event != v1.EventComment && t.Event != v1.EventReview:
		at.Errorf("is only for the events Comment and Review").Hint("test event.body in when")
	case strings.EqualFold(t.Command, ownCommand):
		at.Errorf("cannot be %s, which steers runs", ownCommand).Hint("use another word, such as /fix")
	case !commandPattern.MatchString(t.Command) || utf8.RuneCountInString(t.Command) > maxCommand:
		at.Errorf("%s", mustBe("a slash and one word, such as /fix", t.Command))
	}
}

// onlyEvent is the expr.Visibility of a condition that is tested before there is a run.
type onlyEvent struct{}

func (onlyEvent) ReadsStep(diag.Site, string, string) {} // Its Env has no step.

func (onlyEvent) ReadsVariable(at diag.Site, name string) {
	if name != expr.VarEvent && name != expr.VarEventPayload {
		at.Failf("reads %s, and can read only event", name).Hint("a trigger is tested before there is a run")
	}
}
