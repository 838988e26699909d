package trigger_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/trigger"
	"baton.dev/baton/test/proptest"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(text), &value)).To(Succeed())
	return value
}

func TestFaultsOfTriggers(t *testing.T) {
	const source = "triggers: [{forge: git, repository: a/b, "
	longWord := strings.Repeat("é", 64)
	for spec, want := range map[string]string{
		"triggers: [{repository: a/b, event: Push}]":                   "triggers[0].forge is missing",
		"triggers: [{forge: git, repository: app, event: Push}]":       `repository must be a path or a pattern, not "app"`,
		"triggers: [{forge: git, repository: a/b.git, event: Push}]":   "must be a path or a pattern",
		"triggers: [{forge: git, repository: 'a/**/b', event: Push}]":  "must be a path or a pattern",
		source + "event: Coment}]":                                     `did you mean "Comment"?`,
		source + "event: Push, command: /fix}]":                        "command is only for the events Comment and Review",
		source + "event: Comment, command: /Baton}]":                   "cannot be /baton",
		source + "event: Review, command: fix it}]":                    "must be a slash and one word",
		source + "event: Review, command: /" + longWord + "}]":         "must be a slash and one word",
		source + "event: Push, when: input == ''}]":                    "when reads input, and can read only event",
		source + "event: Push, when: size(inputs) > 0}]":               "can read only event",
		source + "event: Push, when: steps.a.failed}]":                 "triggers[0].when",
		source + "event: Push, when: event.lable == ''}]":              `did you mean "label"?`,
		source + "event: Push, when: event.number == ''}]":             "is not valid CEL",
		source + "event: Push, when: event.title}]":                    "gives string, and must give bool",
		source + "event: Push, runsPerHour: -1}]":                      "must be at least 1",
		source + "event: CheckFailed}]\nrequireInput: true":            "which has no text",
		source + "event: Push}]\ninputs: {a: {}, b: {default: given}}": "input 'a'",
		"triggers: [" + strings.Repeat("{}, ", 33) + "]":               "past the limit of 32 triggers",
	} {
		triggers, problems := trigger.Compile(decode[v1.WorkflowSpec](t, spec))
		g := NewWithT(t)
		g.Expect(triggers).To(BeNil(), spec)
		g.Expect(problems).To(HaveLen(1), spec)
		g.Expect(problems.String()).To(ContainSubstring(want), spec)
	}
}

func TestWhatAnEventStarts(t *testing.T) {
	triggers, problems := trigger.Compile(decode[v1.WorkflowSpec](t, `
requireInput: true
triggers:
- {forge: one, repository: acme/*, event: Comment, command: /ask}
- {forge: two, repository: acme/*, event: Comment, command: /fix, when: "!event.fork"}
- {forge: one, repository: acme/app, event: IssueLabeled, when: event.payload.issue.id == 9007199254740993}
- {forge: one, repository: acme/app, event: Review, when: "lists.range(2000).all(a, lists.range(2000).all(b, a + b >= 0))"}`))
	NewWithT(t).Expect(problems).To(BeEmpty())
	comment := func(body string) v1.Event { return v1.Event{Type: v1.EventComment, Repository: "Acme/App", Body: body} }
	for _, tc := range []struct {
		event                v1.Event
		input, forge, reason string
	}{
		{event: comment("/ask why"), input: "why", forge: "one"},
		{event: comment("\uFEFF\r\n \r\n  /fix\r\nэто\r\nthat\r\n"), input: "это\nthat", forge: "two"},
		{event: comment("/fix\u3000it"), input: "it", forge: "two"},
		{event: comment("/fix"), reason: trigger.ReasonNoInput},
		{event: comment("/fixes it"), reason: trigger.ReasonNoCommand},
		{event: comment("> /fix it"), reason: trigger.ReasonNoCommand},
		{event: comment("`/fix it`"), reason: trigger.ReasonNoCommand},
		{event: comment("```\n/fix it\n```"), reason: trigger.ReasonNoCommand},
		{event: comment("\n    /fix it"), reason: trigger.ReasonNoCommand},
		{event: comment("Please\n/fix it"), reason: trigger.ReasonNoCommand},
		{event: v1.Event{Type: v1.EventComment, Repository: "acme/app", Body: "/fix it", Fork: true}, reason: trigger.ReasonConditionFalse},
		{event: v1.Event{Type: v1.EventComment, Repository: "other/app", Body: "/fix it"}, reason: trigger.ReasonNoTrigger},
		{event: v1.Event{Type: v1.EventIssueLabeled, Repository: "acme/app", Body: "b", Payload: `{"issue": {"id": 9007199254740993}}`}, input: "b", forge: "one"},
		{event: v1.Event{Type: v1.EventIssueLabeled, Repository: "acme/app", Body: "b"}, reason: trigger.ReasonConditionError},
		{event: v1.Event{Type: v1.EventReview, Repository: "acme/app", Body: "past the cost limit"}, reason: trigger.ReasonConditionError},
	} {
		input, mismatch := trigger.MatchAny(triggers, &tc.event)
		var reason string
		if mismatch != nil {
			reason = mismatch.Reason
		}
		NewWithT(t).Expect([]string{input, tc.event.Forge, reason}).To(Equal([]string{tc.input, tc.forge, tc.reason}), "%+v", tc.event)
	}
}

func TestLineEndingsDoNotChangeACommand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"/fix", " ", "\n", "\t", ">", "é"}), 0, 8).Draw(t, "parts"), "")
		rest, found := trigger.CutCommand(text, "/fix")
		other, foundToo := trigger.CutCommand(strings.ReplaceAll(text, "\n", "\r\n"), "/fix")
		if rest != other || found != foundToo || found && strings.Fields(text)[0] != "/fix" {
			t.Fatalf("%q gives %q, %t, and with CRLF %q, %t", text, rest, found, other, foundToo)
		}
	})
}

func TestOnlyAWebPageIsLinked(t *testing.T) {
	for address, want := range map[string]string{
		"https://git.example/a/b/issues/1#issuecomment-2": "https://git.example/a/b/issues/1#issuecomment-2",
		"javascript:alert(1)":                             "",
		"//git.example":                                   "",
		"https://git.example@other.example":               "",
		"https://git.example/\x1b[2J":                     "",
	} {
		NewWithT(t).Expect(trigger.Link(&v1.Event{URL: address})).To(Equal(want))
	}
}

func BenchmarkCompileAndMatch(b *testing.B) {
	spec := v1.WorkflowSpec{Triggers: []v1.Trigger{{Forge: "git", Repository: "acme/*", Event: v1.EventIssueLabeled, When: `event.label == "baton"`}}}
	for b.Loop() {
		triggers, _ := trigger.Compile(spec)
		if _, mismatch := triggers[0].Match(&v1.Event{Label: "baton"}); mismatch != nil {
			b.Fatal(mismatch)
		}
	}
}
