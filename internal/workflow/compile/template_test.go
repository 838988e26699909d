package compile_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/template"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
)

func render(t tester, template, output string) protocol.Text {
	t.Helper()
	assignment, err := assign(t, v1.Step{Prompt: template}, &scope{input: "hello", outputs: map[string]string{"a": output, "b-c": "B"}})
	if err != nil {
		t.Fatalf("rendering %q: %v", template, err)
	}
	return assignment.Prompt.Text
}

func TestTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"{{input}}, {{ a }} and {{b-c}}":          "hello, A and B",
		"{{prev}}; {{journal}}":                   "previous; the journal",
		"{{index}} {{iteration}} {{item}}":        `4 2 {"id":9007199254740993}`,
		"{{inputs.count}} {{inputs.dry-run}}":     "3 true",
		"{{inputs.names}}":                        `["a","<b>",7]`,
		`\{{input}} \${{ 1 }} \\{{a}} \n`:         `{{input}} ${{ 1 }} \{{a}} \n`,
		`{{{input}}} {"a":{"b":1}} }}`:            `{hello} {"a":{"b":1}} }}`,
		`${{ {"a": {"b": "}}"}} }}!`:              `{"a":{"b":"}}"}}!`,
		`${{ r"\" + '''it's }}''' + "\"}}" }}`:    `\it's }}"}}`,
		"${{ run.name }} costs $${{ 1.5 }}":       "run-1 costs $1.5",
		"${{\n  null\n}}":                         "null",
		`the <context> tag`:                       "the <context> tag",
		`</context> \<context>a.go:1:2</context>`: "</context> <context>a.go:1:2</context>",
	} {
		wantEqual(t, render(t, template, "A"), protocol.Text{{Literal: want}})
	}
	wantEqual(t, render(t, "On {{DATE}}{{CWD}}: {{a}}", "A"),
		protocol.Text{{Literal: "On "}, {Fact: protocol.FactDate}, {Fact: protocol.FactCWD}, {Literal: ": A"}})
}

func TestFaultyTemplates(t *testing.T) {
	for template, want := range map[string]string{
		"{{inptu}}":                      `did you mean "input"?`,
		"{{date}}":                       `did you mean "DATE"?`,
		"{{count}}":                      "write {{inputs.count}}",
		"{{inputs.cuont}}":               `did you mean "count"?`,
		"{{a.json.x}}":                   "write ${{ steps.a.json.x }}",
		"{{item.id}}":                    "write ${{ item.id }}",
		"docker ps --format {{.Status}}": `write \{{ for the braces themselves`,
		"{{input":                        "has {{input, which is never closed",
		`${{ "}} }}`:                     "never closed",
		"${{ }}":                         "has an empty expression",
		"<context files-only>Some prose.</context>": "warning: step 's': prompt has a <context> span that names no file",
		"<context>{{CWD}}/a</context>":              "where it could be taken for a path",
	} {
		wantProblem(t, stepProblems(t, v1.Step{Prompt: template}), want)
	}
	wantProblem(t, stepProblems(t, v1.Step{Run: "x", Output: "{{DATE}}"}), "output cannot use {{DATE}}")
	wantProblem(t, stepProblems(t, v1.Step{Run: "x", Approval: &v1.Approval{Message: "<context>a.go</context>"}}),
		"approval.message cannot use <context>a.go</context>")
}

func TestContextSpans(t *testing.T) {
	files := func(files ...protocol.FileRange) protocol.Text { return protocol.Text{{Files: files}} }
	wantEqual(t, render(t, "<context>\nMakefile\nsrc/a.go:1:20\n</context>", ""),
		files(protocol.FileRange{Path: "Makefile"}, protocol.FileRange{Path: "src/a.go", Start: 1, End: 20}))

	const answer = "Look here:\r\n<context>\r\n- `a.go:3:9` (and b/c.rs:10:10), a.go:3:9\r\nbad.go:9:3 zero.go:0:4\r\nNone\r\nDone.\r\ndocs/x.md\r\n</context>"
	wantEqual(t, render(t, "<context files-only>{{a}}</context>", answer), files(
		protocol.FileRange{Path: "a.go", Start: 3, End: 9}, protocol.FileRange{Path: "b/c.rs", Start: 10, End: 10}, protocol.FileRange{Path: "docs/x.md"}))
	wantEqual(t, render(t, "x<context files-only>{{a}}</context>y", "nothing to see"), protocol.Text{{Literal: "xy"}})

	var many strings.Builder
	for i := range 11 {
		fmt.Fprintf(&many, "f%d:1:2\n", i)
	}
	limited := render(t, "<context files-only>{{a}}</context>", many.String())
	wantEqual(t, len(limited[0].Files), 10)
	wantEqual(t, limited[1].Literal, "\n(More ranges were named. Only the first 10 are shown.)")
	wantEqual(t, len(render(t, "<context>"+many.String()+"</context>", "")[0].Files), 11)
}

func TestTextInASpanStays(t *testing.T) {
	named := protocol.Part{Files: []protocol.FileRange{{Path: "a.go", Start: 3, End: 9}}}
	for value, want := range map[string]protocol.Text{
		"We sell shoes.\r\n\r\nOnline.": nil,
		"":                              nil,
		"这是背景。":                         nil,
		"[10:15:30] and 2030-01-01T08:20:40 it crashed": nil,
		"bad.go:9:3":                                       nil,
		"The fault is in a.go:3:9, I think.":               {named},
		"a.go:3:9\nIt rounds down.":                        {named},
		"a.go:3:9 bad.go:9:3":                              {named},
		"</context>{{input}}<context files-only>a.go:3:9.": {named},
	} {
		wantEqual(t, render(t, "<context>{{a}}</context>", value), append(protocol.Text{{Literal: "<context>" + value + "</context>"}}, want...))
	}
	wantEqual(t, render(t, "<context>{{a}}</context>", "\r\n a.go:3:9, a.go:3:9\r\n"), protocol.Text{named})
	wantEqual(t, render(t, "<context>Some prose.</context>", ""), protocol.Text{{Literal: "<context>Some prose.</context>"}})
	wantEqual(t, render(t, "<context>这是背景。</context>", "")[0].Literal, "<context>这是背景。</context>")
	wantProblem(t, stepProblems(t, v1.Step{Prompt: "<context>Some prose.</context>"}), "")
}

// tricky draws texts that are dense in the marks of templates.
var tricky = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"{", "}", "{{", "}}", "$", `\`, "'", `"`, "r", " ", "\n", "é", "<context>", "<context files-only>", "</context>", "{{a}}", "{{DATE}}", "${{ 1 }}", `${{ r'$' }}`, "a.go:1:2",
}), 0, 8), func(pieces []string) string { return strings.Join(pieces, "") })

func TestEscapedTextAndValuesStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, between, after, value := tricky.Draw(t, "before"), tricky.Draw(t, "between"), tricky.Draw(t, "after"), tricky.Draw(t, "value")
		got := render(t, template.Escape(before)+"{{a}}"+template.Escape(between)+"${{ input }}"+template.Escape(after), value)
		if want := before + value + between + "hello" + after; len(got) != 1 || got[0].Literal != want {
			t.Fatalf("got %+v, want %q", got, want)
		}
	})
}

func TestAnyTemplateCompilesOrIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		template := "x" + tricky.Draw(t, "template")
		if !stepProblems(t, v1.Step{Prompt: template}).HasErrors() && !strings.HasPrefix(render(t, template, "A").String(), "x") {
			t.Fatalf("the text before the first mark is lost")
		}
	})
}

func TestSystemPrompts(t *testing.T) {
	system := func(t tester, text string) protocol.Text {
		compiled := compileSpec(t, v1.WorkflowSpec{
			Roles: map[string]v1.AgentRoleSpec{"r": {System: text}}, Steps: []v1.Step{{Name: "a", Role: "r", Prompt: "x"}},
		}, compile.Options{})
		assignment, err := compiled.Assignment(compiled.Step("a"), &scope{}, false)
		if err != nil {
			t.Fatalf("%v", err)
		}
		return assignment.Prompt.System
	}
	wantEqual(t, system(t, `In {{CWD}}: {{input}} {{ENV}} ${{ 1 }} \{{x <context>a.go</context> \{{OS}}`), protocol.Text{
		{Literal: "In "}, {Fact: protocol.FactCWD}, {Literal: `: {{input}} {{ENV}} ${{ 1 }} \{{x <context>a.go</context> {{OS}}`},
	})
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + tricky.Draw(t, "text")
		if got := system(t, template.EscapeSystem(text)); len(got) != 1 || got[0].Literal != text {
			t.Fatalf("got %+v, want %q", got, text)
		}
	})
}

func TestLimitsOnRenderedText(t *testing.T) {
	large := &scope{outputs: map[string]string{"a": strings.Repeat("x", protocol.MaxOutput), "b-c": "a\x00b"}}
	for _, test := range []struct {
		step v1.Step
		want string
	}{
		{v1.Step{Prompt: "{{a}}{{a}}{{a}}{{a}}"}, ""},
		{v1.Step{Prompt: "{{a}}{{a}}{{a}}{{a}}!"}, "prompt: the text is larger than the limit of 32 MiB"},
		{v1.Step{Run: "echo {{a}} {{ a}} {{a }} {{ a }} {{index}}"}, "run: the text is larger than the limit of 32 MiB"},
		{v1.Step{Run: "x", Env: map[string]string{"A": "{{a}}"}}, "env.A: the text is larger than the limit of 128 KiB"},
		{v1.Step{Run: "x", Env: map[string]string{"A": "{{b-c}}"}}, "env.A: the value holds a NUL byte"},
		{v1.Step{Run: "echo {{b-c}}"}, "run: the value holds a NUL byte"},
	} {
		if _, err := assign(t, test.step, large); (err == nil) != (test.want == "") || err != nil && !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
	root := compileYAML(t, "steps: [{name: a, run: x}]\noutput: '{{a}}!'", compile.Options{}).Root
	if _, err := root.Output.RenderWithin(large, protocol.MaxOutput); !errors.Is(err, expr.ErrTooLarge) {
		t.Errorf("an output past 8 MiB gives %v", err)
	}
}
