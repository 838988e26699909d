package compile_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

func someReview() *v1.Event {
	return &v1.Event{
		Type: v1.EventReview, Forge: "git", Repository: "acme/app", Number: 7, PullRequest: true, Branch: "fix", Base: "main", SHA: strings.Repeat("a", 40),
		Title: "$(id) {{input}} ${{ 1 }} <context>f</context>", Body: "one\r\ntwo", Author: "maintainer", Label: "l", Check: "c", URL: "https://git.example/7",
		Time: new(metav1.Unix(0, 0)), Comments: []v1.LineComment{{Path: "a.go", Line: 3, Body: "Why?"}}, Payload: `{"id": 9007199254740993}`,
	}
}

func forEvent(event *v1.Event) compile.Options {
	return compile.Options{Run: &compile.RunRequest{Event: event}}
}

func assignmentOf(p *program.Program, step string) (protocol.Assignment, error) {
	return p.Assignment(p.Step(step), &scope{run: p.Run}, false)
}

func promptFor(t *testing.T, event *v1.Event, prompt string) protocol.Text {
	t.Helper()
	assignment, err := assignmentOf(compileSpec(t, v1.WorkflowSpec{Steps: []v1.Step{{Name: "s", Prompt: prompt}}}, forEvent(event)), "s")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return assignment.Prompt.Text
}

func TestWhatATemplateReadsOfAnEvent(t *testing.T) {
	for prompt, want := range map[string][2]string{ // With the event, and without one.
		"${{ event.title }}.":                         {someReview().Title + ".", "."},
		"${{ event.time }}.":                          {"1970-01-01T00:00:00Z.", "."},
		"${{ event.body }}.":                          {"one\ntwo.", "."},
		"${{ event.number + 1 }} ${{ event.type }}":   {"8 Review", "1 "},
		"${{ event.comments.map(c, c.line + 1) }}":    {"[4]", "[]"},
		"${{ event.payload.?id.orValue(0) }}":         {"9007199254740993", "0"},
		"${{ [{'a': 1}].map(event, event.a) }}":       {"[1]", "[1]"},
		"${{ cel.bind(event, 'mine', event + '!') }}": {"mine!", "mine!"},
	} {
		wantEqual(t, promptFor(t, someReview(), prompt), protocol.Text{{Literal: want[0]}})
		wantEqual(t, promptFor(t, nil, prompt), protocol.Text{{Literal: want[1]}})
	}
}

func TestEveryFieldOfAnEventCanBeRead(t *testing.T) {
	g := NewWithT(t)
	var read map[string]any
	g.Expect(json.Unmarshal([]byte(promptFor(t, someReview(), "${{ event }}").String()), &read)).To(Succeed())
	for field := range reflect.TypeFor[v1.Event]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		g.Expect(read).To(HaveKey(name))
		g.Expect(promptFor(t, someReview(), "${{ event."+name+" }}")).NotTo(BeEmpty(), name)
	}
}

func TestAnEventIsNoCodeAndChoosesNoPlace(t *testing.T) {
	const server = `
workflows:
  inner:
    inputs: {v: {default: x}, test: {type: command, default: make}}
    roles: {r: {mcpServers: {s: {url: "https://{{inputs.v}}.example/mcp"}}}}
    steps: [{name: a, role: r, prompt: x}]
`
	for workflow, want := range map[string]string{
		`steps: [{name: a, run: "eval ${{ event.title }}"}]`:                                                        "steps[0].run",
		`steps: [{name: a, run: "${{ event.title }}"}]`:                                                             "steps[0].run",
		`steps: [{name: a, prompt: x, model: "${{ event.label }}"}]`:                                                "reads event",
		`{workspace: {git: {url: "https://${{ event.title }}/r"}}, steps: [{name: a, prompt: x}]}`:                  "reads event, and can read only declared inputs",
		`steps: [{name: a, prompt: x, pod: {image: "${{ event.title }}"}}]`:                                         "pod.image",
		server + `steps: [{name: u, uses: inner, with: {test: "${{ event.body }}"}}]`:                               "is a command",
		server + `steps: [{name: u, uses: inner, with: {v: "${{ event.label }}"}}]`:                                 "would let an event choose the host",
		server + `steps: [{name: u, uses: inner, with: {v: "${{ event.fork ? 'outer' : 'inner' }}"}}]`:              "",
		`steps: [{name: a, prompt: "{{event.title}}"}]`:                                                             "write ${{ event.title }}",
		`steps: [{name: event, prompt: x}, {name: b, prompt: "${{ event.output }}"}]`:                               "write steps.event.output",
		`steps: [{name: a, prompt: "${{ event.comments[0].text }}"}]`:                                               "undefined field 'text'",
		`{triggers: [{forge: git, repository: a/b, event: Push, when: prev == ""}], steps: [{name: a, prompt: x}]}`: "triggers[0].when",
	} {
		t.Run(workflow, func(t *testing.T) { wantProblem(t, problemsOf(t, workflow, compile.Options{}), want) })
	}
}

func TestAScriptGetsAnEventAsAValue(t *testing.T) {
	assignment, err := assignmentOf(compileYAML(t, `steps: [{name: s, run: "echo ${{ event.title }}"}]`, forEvent(someReview())), "s")
	g := NewWithT(t)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(assignment.Command.Script).NotTo(ContainSubstring("$(id)"))
	g.Expect(assignment.Command.Values).To(ConsistOf(Equal(protocol.Text{{Literal: someReview().Title}})))
}

func TestAStepAndAnInputMayBeNamedEvent(t *testing.T) {
	p := compileYAML(t, `
inputs: {event: {default: input}}
steps: [{name: event, prompt: x}, {name: s, prompt: "{{event}} ${{ steps.event.output }} {{inputs.event}} ${{ inputs.event }} ${{ event.number }}"}]`, forEvent(someReview()))
	assignment, err := p.Assignment(p.Step("s"), &scope{run: p.Run, outputs: map[string]string{"event": "step"}}, false)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	wantEqual(t, assignment.Prompt.Text.String(), "step step input input 7")
}

func TestAClusterStoresThePayloadOnlyIfItIsRead(t *testing.T) {
	opts := forEvent(someReview())
	opts.Cluster = true
	for workflow, kept := range map[string]bool{
		`steps: [{name: s, prompt: "${{ event.title }}"}]`:                                                            false,
		`steps: [{name: s, prompt: "${{ event.payload.id }}"}]`:                                                       true,
		`steps: [{name: s, prompt: "${{ toJSON(event) }}"}]`:                                                          true,
		`{steps: [{name: s, uses: w}], workflows: {w: {steps: [{name: a, prompt: x, when: has(event.payload.id)}]}}}`: true,
	} {
		if payload := compileYAML(t, workflow, opts).Run.Event.Payload; kept != (payload != "") {
			t.Errorf("%s has the payload %q", workflow, payload)
		}
	}
	wantEqual(t, opts.Run.Event, someReview())
}

func TestASuccessorKeepsTheEvent(t *testing.T) {
	g := NewWithT(t)
	spec := decode[v1.WorkflowSpec](t, "steps: [{name: s, prompt: x}]")
	fork := someReview()
	fork.Fork = true
	earlier := compileSpec(t, spec, forEvent(fork))

	same, _ := compile.Unchanged(earlier, forEvent(nil))
	g.Expect(same.Run.Event).To(Equal(fork))
	corrected, _ := compile.Corrected(earlier, "test", spec, forEvent(nil))
	g.Expect(corrected.Run.Event).To(Equal(fork))
	g.Expect([]bool{earlier.Fork, same.Fork, corrected.Fork}).To(HaveEach(BeTrue()))

	earlier.Run.Event.Payload = ""
	corrected, _ = compile.Corrected(earlier, "test", spec, forEvent(fork))
	g.Expect(corrected.Run.Event).To(Equal(fork))

	_, problems := compile.Unchanged(earlier, forEvent(someReview()))
	wantProblem(t, problems, "has another event")
	_, problems = compile.Corrected(earlier, "test", spec, forEvent(someReview()))
	wantProblem(t, problems, "has another event")
}
