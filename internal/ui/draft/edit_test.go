package draft_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/ui/draft"
	"baton.dev/baton/internal/workflow/compile"
)

const header = "apiVersion: baton.dev/v1alpha1\nkind: Workflow\nmetadata: {name: flow}\nspec:\n"

func edit(name, text string, change *draft.Change) *draft.Result {
	return draft.Editor{}.Edit(draft.Request{Name: name, Text: text, Change: change})
}

func raw(value any) json.RawMessage {
	if written, isJSON := value.(json.RawMessage); isJSON {
		return written
	}
	data, _ := json.Marshal(value)
	return data
}

func set(step, field string, value any) *draft.Change {
	return &draft.Change{Op: draft.Set, Step: step, Field: field, Value: raw(value)}
}

func insert(where draft.Where, target, step string) *draft.Change {
	return &draft.Change{Op: draft.Insert, Where: where, Target: target, Value: json.RawMessage(step)}
}

func move(step string, where draft.Where, target string) *draft.Change {
	return &draft.Change{Op: draft.Move, Step: step, Where: where, Target: target}
}

func remove(step string) *draft.Change { return &draft.Change{Op: draft.Delete, Step: step} }

func rename(step, name string) *draft.Change {
	return &draft.Change{Op: draft.Rename, Step: step, Value: raw(name)}
}

func flatten(step *draft.Step) []*draft.Step {
	all := []*draft.Step{step}
	for _, member := range slices.Concat(step.Steps, step.Finally) {
		all = append(all, flatten(member)...)
	}
	return all
}

func stepAt(result *draft.Result, path string) *draft.Step {
	all := flatten(result.Outline)
	return all[slices.IndexFunc(all, func(s *draft.Step) bool { return s.Path == path })]
}

// changedLines counts the lines that are removed, and those that are added.
func changedLines(before, after string) (removed, added int) {
	for _, e := range udiff.Lines(before, after) {
		removed += len(slices.Collect(strings.Lines(before[e.Start:e.End])))
		added += len(slices.Collect(strings.Lines(e.New)))
	}
	return removed, added
}

// editCase is a change to a text. In the text, «old→new» marks what the change is to do.
type editCase struct {
	text    string
	change  *draft.Change
	effects []string
}

func (c editCase) texts() (before, after string) {
	for i, part := range strings.Split(strings.ReplaceAll(c.text, "»", "«"), "«") {
		old, wanted := part, part
		if i%2 == 1 {
			old, wanted, _ = strings.Cut(part, "→")
		}
		before, after = before+old, after+wanted
	}
	return before, after
}

// runCases tries each with plain newlines, and with CRLF and a byte order mark.
func runCases(t *testing.T, file, prefix string, cases map[string]editCase) {
	t.Helper()
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, c := range cases {
		before, after := c.texts()
		for _, encode := range []func(string) string{strings.Clone, windows} {
			got := edit(file, encode(prefix+before), c.change)
			if want := encode(prefix + after); got.Text != want || got.Refused != "" || !slices.Equal(got.Effects, c.effects) {
				t.Errorf("%s: %s\n%s\neffects: %q", name, got.Refused, udiff.Unified("want", "got", want, got.Text), got.Effects)
				break
			}
		}
	}
}

func TestSetMakesTheSmallestEdit(t *testing.T) {
	const a = "steps[0]"
	step := func(lines string, change *draft.Change) editCase {
		return editCase{text: "  steps:\n  - name: a\n" + lines, change: change}
	}
	runCases(t, "flow.yaml", header, map[string]editCase{
		"plain":               step("    prompt:   «Old→New» text.  # why\n", set(a, "prompt", "New text.")),
		"needs quotes":        step("    prompt: «Old→'{{input}}: x'» # why\n", set(a, "prompt", "{{input}}: x")),
		"like a boolean":      step("    prompt: «Old→'no'»\n", set(a, "prompt", "no")),
		"single quotes":       step("    prompt: 'It''s «old→Ada''s»'\n", set(a, "prompt", "It's Ada's")),
		"double quotes":       step(`    prompt: "\u00e9\n«old→\"new\"»\tend"`+"\n", set(a, "prompt", "é\n\"new\"\tend")),
		"literal":             step("    prompt: | # why\n        one\n\n        «two→2 and 3»\n    retries: 1\n", set(a, "prompt", "one\n\n2 and 3\n")),
		"literal grows":       step("    prompt: |\n      one\n«→\n        two\n»", set(a, "prompt", "one\n\n  two\n")),
		"literal loses end":   step("    prompt: |«→-» # why\n       one\n       two\n", set(a, "prompt", "one\ntwo")),
		"literal keeps lines": step("    prompt: |«→+»\n      one\n\n  - name: b\n", set(a, "prompt", "one\n\n")),
		"folded":              step("    prompt: >-\n      one two\n      «→and »three\n      four\n", set(a, "prompt", "one two and three four")),
		"plain on two lines":  step("    prompt: one\n      «two→2»\n", set(a, "prompt", "one 2")),
		"becomes a block":     step("    prompt: «one→|-» # why\n«→      one\n      two\n»", set(a, "prompt", "one\ntwo")),
		"comment below":       step("    prompt: «one→\"1\\n2\"»\n        # deep\n", set(a, "prompt", "1\n2")),
		"empty":               step("    prompt:«→ Go.» # why\n", set(a, "prompt", "Go.")),
		"new field":           step("«→    role: qa\n»    prompt: Go.\n", set(a, "role", "qa")),
		"new map":             step("«→    loop: {max: 3}\n»    prompt: Go.\n", set(a, "loop.max", 3)),
		"into a flow map":     step("    loop: {max: 3«→, until: \"a[0]\"»}\n", set(a, "loop.until", "a[0]")),
		"whole map":           step("    loop:\n      max: «3→4» # why\n      until: x\n", set(a, "loop", map[string]any{"until": "x", "max": 4})),
		"new jump":            step("«→    next:\n    - goto: $end\n»", set(a, "next[0].goto", "$end")),
		"list":                step("    skills: [«a, →»b«→, c»]\n", set(a, "skills", []string{"b", "c"})),
		"key with a dot":      step("    env:\n      A: b\n«→      x.y: '1'\n»", set(a, `env["x.y"]`, "1")),
		"clear":               step("    # why\n«    retries: 1\n→»    prompt: Go.\n", set(a, "retries", nil)),
		"clear the last":      step("«    loop:\n      max: 1\n→»", set(a, "loop.max", nil)),
		"no pull request":     step("    push:\n      branch: b\n«      pullRequest: {title: T}\n→»", set(a, "push.pullRequest.title", nil)),
		"no action when low":  step("    budget: {usd: 1«, whenLow: {action: Ask}→»}\n", set(a, "budget.whenLow.action", nil)),
		"empty has a meaning": step("    approval:«\n      message: Go?→ {}»\n", set(a, "approval.message", nil)),
		"no final newline":    step("    prompt: |\n      «one→two»", set(a, "prompt", "two")),
		"after the last line": step("    prompt: |«→-»\n      one«→\n    output: x»", set(a, "output", "x")),
		"on the dash's line":  {text: "  steps:\n  - «role: qa\n    →»name: a\n", change: set(a, "role", nil)},
		"flow step":           {text: "  steps: [{name: a, «→role: qa, »prompt: Go.}]\n", change: set(a, "role", "qa")},
		"workflow":            {text: "«→  budget: {usd: 2.5}\n»  steps: []\n", change: set("", "budget.usd", 2.5)},
		"alias":               {text: "  steps:\n  - {name: a, prompt: &p Go.}\n  - {name: b, prompt: «*p→Stop.»}\n", change: set("steps[1]", "prompt", "Stop.")},
		"merge key":           {text: "  steps:\n  - &a {name: a, prompt: Go.}\n  - <<: *a\n    name: b\n«→    prompt: Stop.\n»", change: set("steps[1]", "prompt", "Stop.")},
	})
	runCases(t, "flow.yaml", "", map[string]editCase{
		"several documents": {change: set("", "name", "new"), text: "# Top\n---\napiVersion: v1\nkind: Secret\ndata: {name: flow}\n...\n---\n---\n" +
			"kind: Workflow\nmetadata:\n  name: «flow→new»\nspec: {steps: []}\n--- # run\nkind: WorkflowRun\nspec: {workflowRef: {name: «flow→new»}}\n"},
		"inline in a run": {change: set(a, "run", "pwd"), text: "kind: WorkflowRun\nspec:\n  workflow:\n    steps:\n    - run: «ls→pwd»\n"},
		"JSON":            {change: set(a, "role", "qa"), text: "{\"kind\": \"Workflow\", \"spec\": {\"steps\": [{\n\t\"name\": \"a\"«→,\n\t\"role\": \"qa\"»\n}]}}\n"},
	})
}

func TestMixedLineEndsStay(t *testing.T) {
	text := header + "  steps:\r\n  - name: a\n    prompt: Old\r\n\n    retries: 1\r\n"
	if got := edit("flow.yaml", text, set("steps[0]", "prompt", "New")).Text; got != strings.Replace(text, "Old", "New", 1) {
		t.Errorf("got %q", got)
	}
}

func TestStepsAreRearrangedWithTheirComments(t *testing.T) {
	const end = "  output: x\n"
	runCases(t, "flow.yaml", header+end+"  steps:", map[string]editCase{
		"insert between": {
			text:   "\n  - name: a\n    run: ls\n    # retries: 1\n\n«→  - name: step\n    prompt: |\n      Go.\n\n»  # About b.\n  - name: b\n    run: ls\n",
			change: insert(draft.Before, "steps[1]", `{"prompt": "Go.\n"}`),
		},
		"insert first, wide": {
			text:   "\n      «→-   name: a-2\n          run: pwd\n      »-   name: a\n          run: ls\n",
			change: insert(draft.Before, "steps[0]", `{"run": "pwd", "name": "a"}`),
		},
		"insert a group": {
			text:   "« []→» # none\n«→  - name: group\n    parallel: {}\n    steps:\n    - name: step\n      run: ls\n»",
			change: insert(draft.Into, "", `{"parallel": {}, "steps": [{"run": "ls"}]}`),
		},
		"insert among flow steps": {text: "\n  - {name: a, run: ls}\n«→  - {name: step, run: pwd}\n»", change: insert(draft.After, "steps[0]", `{"run": "pwd"}`)},
		"first finally step":      {text: " [{name: a, run: ls}]\n«→  finally:\n  - name: step\n    run: pwd\n»", change: insert(draft.Finally, "", `{"run": "pwd"}`)},
		"last finally step":       {text: " [{name: a, run: ls}]\n«  finally:\n  - {name: b, run: ls}\n→»", change: remove("finally[0]")},
		"delete the first":        {text: "\n  # All.\n\n«  # About a.\n  - name: a\n    run: ls\n\n→»  - name: b\n    run: ls\n", change: remove("steps[0]")},
		"delete in brackets":      {text: " [\n    {name: a, run: ls}, # a\n    «{name: b, run: ls},→»\n  ]\n", change: remove("steps[1]")},
		"move down": {
			text:   "\n«  # About a.\n  - name: a # one\n    run: |\n      ls\n\n→»  - name: b\n    run: ls\n«→\n  # About a.\n  - name: a # one\n    run: |\n      ls\n»",
			change: move("steps[0]", draft.After, "steps[1]"),
		},
		"move into a group": {
			text:   "\n  - name: g\n    steps:\n      - {name: b, run: ls}\n«  # a\n  - name: a\n    run: |2\n       ls\n\n      pwd→      # a\n      - name: a\n        run: |2\n           ls\n\n          pwd»\n",
			change: move("steps[1]", draft.Into, "steps[0]"),
		},
		"move out of brackets":  {text: "\n  - name: g\n    steps: [{name: a, run: ls}«, {name: b,  run: ls}→»]\n«→  - {name: b,  run: ls}\n»", change: move("steps[0].steps[1]", draft.After, "steps[0]")},
		"move to its own place": {text: "\n  - {name: a, run: ls}\n", change: move("steps[0]", draft.After, "steps[0]")},
	})
}

func TestWhatElseChangesIsSaid(t *testing.T) {
	runCases(t, "flow.yaml", header, map[string]editCase{
		"prev after a deletion": {
			text:    "  steps:\n  - {name: a, run: ls}\n«  - {name: b, run: ls}\n→»  - {name: c, prompt: '{{prev}} {{b}}'}\n",
			change:  remove("steps[1]"),
			effects: []string{`In "c", {{prev}} now comes from "a". It came from the deleted "b".`, `"c" still reads "b", which is gone.`},
		},
		"prev after an insertion": {
			text:    "  steps:\n  - {name: a, run: ls}\n«→  - {name: step, run: ls}\n»  - {name: g, steps: [{name: c, when: prev == 'x', run: ls}]}\n",
			change:  insert(draft.After, "steps[0]", `{"run": "ls"}`),
			effects: []string{`In "c", {{prev}} now comes from "step". It came from "a".`},
		},
		"an approval leaves prev": {
			text:   "  steps:\n  - {name: a, run: ls}\n«→  - {name: step, approval: {}}\n»  - {name: c, prompt: '{{prev}}'}\n",
			change: insert(draft.After, "steps[0]", `{"approval": {}}`),
		},
		"order and result": {
			text:    "  steps:\n«  - {name: a, run: ls}\n→»  - {name: b, prompt: '{{a}}'}\n«→  - {name: a, run: ls}\n»",
			change:  move("steps[0]", draft.Into, ""),
			effects: []string{`The result of the workflow now comes from "a". It came from "b".`, `"b" reads "a", which now comes after it.`},
		},
		"jumps": {
			text:    "  steps:\n«  - {name: a, run: ls}\n→»  - {name: b, run: ls}\n  - {name: c, approval: {onReject: {goto: «a→b»}}}\n",
			change:  remove("steps[0]"),
			effects: []string{`"c" now jumps to "b", and no longer to "a".`},
		},
		"needs": {
			text: "  output: x\n  parallel: {}\n  steps:\n  - {name: a, run: ls}\n«  - name: b\n    needs: [a]\n    run: ls\n→»  - {name: c, needs: [«b→a»], run: ls}\n" +
				"«→  finally:\n  - name: b\n    run: ls\n»",
			change:  move("steps[1]", draft.Finally, ""),
			effects: []string{`"c" now needs "a" in place of "b".`, `"b" has lost its needs, which named steps of the group that it left.`},
		},
	})
}

func TestARenameCarriesEveryReferenceAndNoLookAlike(t *testing.T) {
	const text = `  workflows:
    held: {inputs: {x: {type: list}}, steps: [{name: plan, run: ls}, {name: b, prompt: "{{plan}}"}]}
  steps:
  - name: «plan→NEW» # the plan, {{plan}}
    session: plan
    prompt: Make a plan, \{{plan}} and steps.plan.output.
    approval: {message: Go, onReject: {goto: «plan→NEW»}}
  - name: plan2
    when: |
      "é steps.plan" != steps«.plan→DOT».output && // steps.plan
        [{"plan": 1}].all(steps, steps.plan == 1)
    require: steps['«plan→NEW»'].visits < 3
    forEach: {items: steps«.plan→DOT».json}
    loop: {max: 2, until: 'has(steps«.plan→DOT».json.plan)'}
    env: {plan: &shared "{{ «plan→NEW» }}", B: *shared}
    prompt: >
      The plan is
      {{«plan→NEW»}}, and not {{plan2}}: <context>{{«plan→NEW»}}</context>
      ${{ "{{plan}}" + steps«.plan→DOT».output }}
    failWhen: steps«.plan→DOT».output == ""
    next: [{when: 'steps«.plan→DOT».output == "plan"', goto: «plan→NEW»}]
  - name: g
    parallel: {}
    steps:
    - {name: «x→x», uses: held, with: {x: [plan, {k: "{{«plan→NEW»}}"}]}}
    - {name: z, needs: [x], run: "echo plan {{«plan→NEW»}}"}
  output: "{{«plan→NEW»}}"
`
	runCases(t, "flow.yaml", header, map[string]editCase{
		"a word": {text: strings.NewReplacer("NEW", "design", "DOT", ".design").Replace(text), change: rename("steps[0]", "design")},
		"a dash": {change: set("steps[0]", "name", "a-b"), text: strings.NewReplacer(
			"{items: steps«.plan→DOT».json}", `{items: «steps.plan.json→"steps[\"a-b\"].json"»}`, "NEW", "a-b", "DOT", `["a-b"]`).Replace(text)},
		"needs": {text: "  steps:\n  - {name: «a→c»}\n  - needs:\n    - «a→c» # first\n", change: rename("steps[0]", "c")},
	})
	before, _ := editCase{text: text}.texts()
	if got := edit("flow.yaml", header+before, rename("steps[0]", "in")); !got.Valid {
		t.Errorf("%+v", got.Problems)
	}
}

// stringFields lists the paths of all strings within a type.
func stringFields(of reflect.Type, path string) (paths []string) {
	switch kind := of.Kind(); {
	case kind == reflect.String || of == reflect.TypeFor[apiextensionsv1.JSON]():
		return []string{strings.TrimPrefix(path, ".")}
	case kind == reflect.Pointer:
		return stringFields(of.Elem(), path)
	case kind == reflect.Map:
		return stringFields(of.Elem(), path+".KEY")
	case kind == reflect.Slice && of != reflect.TypeFor[[]v1.Step]():
		return stringFields(of.Elem(), path+"[0]")
	case kind == reflect.Struct && of.PkgPath() == reflect.TypeFor[v1.Step]().PkgPath():
		for field := range of.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			paths = append(paths, stringFields(field.Type, strings.TrimSuffix(path+"."+key, "."))...)
		}
	}
	return paths
}

// A field that gains templates or expressions must not be forgotten by the rename.
func TestARenameKnowsEveryFieldInWhichTheCompilerLooksForSteps(t *testing.T) {
	dangles := func(result *draft.Result) bool {
		return slices.ContainsFunc(result.Problems, func(p draft.Problem) bool {
			return strings.Contains(p.Message, "{{old}}, which is not a step") || strings.Contains(p.Message, "'old', which does not exist")
		})
	}
	found := 0
	for _, field := range stringFields(reflect.TypeFor[v1.Step](), "") {
		for _, work := range []string{"", ", prompt: Go.", ", uses: other"} {
			for _, value := range []string{"{{old}}", "steps.old.json"} {
				text := edit("f.yaml", header+"  steps: [{name: old, run: ls}, {name: b"+work+"}]\n", set("steps[1]", field, value)).Text
				if !dangles(edit("f.yaml", strings.Replace(text, "name: old", "name: new", 1), nil)) {
					continue
				}
				if found++; dangles(edit("f.yaml", text, rename("steps[0]", "new"))) {
					t.Errorf("%s is left behind in %s", value, field)
				}
			}
		}
	}
	if found < 20 {
		t.Errorf("only %d fields were found", found)
	}
}

func TestArcturnIsEditedLineByLine(t *testing.T) {
	const top = "---\nname: flow\n# why\n---\nProse.\n\n"
	runCases(t, "flow.md", "", map[string]editCase{
		"prompt":      {text: top + "1)  [judges:2][contract:c]  @QA  «Old→New».\n", change: set("steps[0]", "prompt", "New.")},
		"role":        {text: top + "1. Both:\n\t- «→@qa »One.\n", change: set("steps[0].steps[0]", "role", "qa")},
		"label":       {text: top + "1. «Both→All»:\n  - One.\n", change: set("steps[0]", "label", "All")},
		"setting":     {text: "---\nname: flow\n«→budgetUsd: 2\n»---\n1. Go.", change: set("", "budgetUsd", 2)},
		"frontmatter": {text: "«→---\nname: flow\n---\n»1. Go.\n", change: set("", "name", "flow")},
		"clear":       {text: "---\n«budgetUsd: 2\n→»---\n1. Go.\n", change: set("", "budgetUsd", nil)},
		"two lines": {
			text: "1. «Go.→One. Two.»\n", change: set("steps[0]", "prompt", "One.\nTwo."),
			effects: []string{"The lines of the text were joined, since arcturn has one line for each step and setting."},
		},
		"insert": {text: top + "«→1) @qa New.\n\n»«1→2») One.\n\n«2→3») Two.\n", change: insert(draft.Before, "steps[0]", `{"role": "qa", "prompt": "New."}`)},
		"group":  {text: "1. One.\n«→2.\n   - A.\n»", change: insert(draft.Into, "", `{"parallel": {}, "steps": [{"prompt": "A."}]}`)},
		"delete": {
			text: "1. One.\n«```contract c\na: string\n```\n2. Two.\n3→2». {{prev}}\n«→```contract c\na: string\n```\n»", change: remove("steps[1]"),
			effects: []string{`In "stage2", {{prev}} now comes from "stage1". It came from the deleted "stage2".`},
		},
		"move into": {text: "«1. One.\n2→1». Both:\n  - A.\n«→  - One.\n»«3→2». End.\n", change: move("steps[0]", draft.Into, "steps[1]")},
		"last branch": {
			text: "1. «Both:\n  - A.→A.»\n2. End.\n", change: move("steps[0].steps[0]", draft.After, "steps[0]"),
			effects: []string{"The stage that had no other branch is gone too."},
		},
	})
}

const (
	octomind = "# Why.\nname = \"flow\"\n\n[[steps]]\nname = \"l\"\nloop = true\nexit_when = { contains = \"OK\" }\n  [[steps.run]]\n  name = \"a\"\n  role = \"developer:general\"\n  prompt  = "
	pikit    = "name: flow # why\nsteps:\n  - id: a\n    approval: true\n    prompt: "
)

func TestATextOfAnotherToolChangesInPlace(t *testing.T) {
	const a = "steps[0].steps[0]"
	runCases(t, "flow.toml", octomind, map[string]editCase{
		"one line":    {text: `"Do «it→\"this\"»" # why` + "\n", change: set(a, "prompt", `Do "this"`)},
		"lines":       {text: "\"\"\"\nOne \\\n  two\n«three→\"3\" \\\\»\n\"\"\"\n", change: set(a, "prompt", "One two\n\"3\" \\\n")},
		"literal":     {text: "'''\nOne\n«two→\\d»'''\n", change: set(a, "prompt", "One\n\\d")},
		"other quote": {text: "«'One'→\"It's\"»\n", change: set(a, "prompt", "It's")},
		"from empty":  {text: "\"«→Go.»\"\n", change: set(a, "prompt", "Go.")},
	})
	runCases(t, "flow.yaml", pikit, map[string]editCase{"pikit": {text: "|\n      One\n      «two→2»\n", change: set("steps[0]", "prompt", "One\n2\n")}})
}

func TestARefusalLeavesTheTextAndSaysWhy(t *testing.T) {
	const steps = header + "  steps:\n  - {name: a, prompt: &p Go.}\n  - {name: g, steps: [{name: b, prompt: *p}]}\n  - name: c # why\n    run: ls\n"
	for _, c := range []struct {
		file, text string
		change     *draft.Change
		want       string
	}{
		{"f.yaml", steps, set("steps[0]", "prompt", "Stop."), "steps[1].steps[0].prompt is shared through an anchor"},
		{"f.yaml", steps, remove("steps[0]"), "alias without its anchor"},
		{"f.yaml", steps, move("steps[2]", draft.Into, "steps[1]"), "comments would be lost"},
		{"f.yaml", steps, move("steps[1]", draft.After, "steps[1].steps[0]"), "into itself"},
		{"f.yaml", steps, move("steps[1]", draft.Into, "steps[0]"), `"a" has no place "into"`},
		{"f.yaml", steps, rename("steps[0]", "b"), "already a step"},
		{"f.yaml", steps, rename("steps[0]", "prev"), "cannot be the name"},
		{"f.yaml", steps, remove("steps[7]"), "no step at"},
		{"f.yaml", steps, remove(""), "no step"},
		{"f.yaml", steps, set("steps[0]", "a..b", 1), "not the path"},
		{"f.yaml", steps, set("steps[0]", "next[3].goto", "a"), "no item 3"},
		{"f.yaml", steps, set("", "steps", 1), "not a field that can be set"},
		{"f.yaml", steps, insert(draft.Into, "", "3"), "needs its fields"},
		{"f.yaml", steps, set("steps[2]", "run", strings.Repeat("a", 1<<20)), "limit"},
		{"f.yaml", steps + strings.Repeat("  - {}\n", 2*compile.MaxSteps), remove("steps[2]"), "far past the limit"},
		{"f.yaml", steps, &draft.Change{Op: draft.Convert}, "already"},
		{"f.yaml", steps + "  - name: [\n", remove("steps[2]"), "correct it in the editor"},
		{"f.md", "1. Go.\n", set("steps[0]", "prompt", "@qa Go."), "something else"},
		{"f.md", "1. Go.\n", set("steps[0]", "retries", 1), "convert"},
		{"f.md", "1. Go.\n", set("steps[0]", "judges", "two"), "a number"},
		{"f.md", "1. Go.\n", insert(draft.Into, "", `{"run": "ls"}`), "convert"},
		{"f.md", "1. Go.\n", insert(draft.Finally, "", `{"prompt": "Go."}`), "no finally"},
		{"f.md", "1. Go.\n", rename("steps[0]", "a"), "convert"},
		{"f.md", "2. Go.\n", &draft.Change{Op: draft.Convert}, "without errors"},
		{"f.toml", octomind + "'Go.'\n", remove("steps[0]"), "use the editor, or convert"},
		{"f.yaml", pikit + "Go.\n", set("steps[0]", "retries", 1), "use the editor, or convert"},
	} {
		if got := edit(c.file, c.text, c.change); got.Text != c.text || !strings.Contains(got.Refused, c.want) {
			t.Errorf("%s %s: got %q, want %q", c.change.Op, c.change.Field, got.Refused, c.want)
		}
	}
}

func TestTheOutlineHasValuesDefaultsAndLines(t *testing.T) {
	got := edit("flow.yaml", header+`  defaults: {timeout: 5m, role: qa}
  steps:
  - name: a
    allowEmpty: yes
    prompt: |
      😀 {{nope}}

  finally:
  - {name: b, run: ls, retries: many}
`, nil)
	want := &draft.Step{
		Path: "steps[0]", Name: "a", Kind: "prompt", Line: 7, EndLine: 10,
		Fields:   map[string]any{"allowEmpty": true, "prompt": "😀 {{nope}}\n"},
		Defaults: map[string]any{"timeout": "5m", "role": "qa"},
		Lines:    map[string][2]int{"name": {7, 7}, "allowEmpty": {8, 8}, "prompt": {9, 10}},
	}
	if !reflect.DeepEqual(got.Outline.Steps[0], want) || got.Outline.Name != "flow" || got.Outline.Finally[0].Defaults["role"] != nil {
		t.Errorf("got %+v", got.Outline.Steps[0])
	}
	var places []string
	for _, p := range got.Problems {
		places = append(places, fmt.Sprint(p.Step, " ", p.Field, " ", p.Line, p.Column, p.EndColumn))
	}
	if want := []string{"finally[0]  13 3 38", "steps[0] prompt 10 10 18"}; got.Valid || !slices.Equal(places, want) {
		t.Errorf("got %q, want %q", places, want)
	}
}

func TestAHalfWrittenDraftHasProblemsAndAnOutline(t *testing.T) {
	for _, c := range []struct {
		file, text  string
		line, steps int
		partial     bool
	}{
		{"f.yaml", header + "  steps:\n  - name: a\n    prompt: x: y\n  - name: b\n", 7, 2, true},
		{"f.yaml", header + "  steps:\n  - name: a\n  - name: \"b\n    run: ls\n", 7, 1, true},
		{"f.yaml", header + "  steps:\n  - {name: a, run: ls}\n  -\n  - 3\n", 8, 3, false},
		{"f.yaml", "steps:\n- name: a\n", 1, 1, false},
		{"f.md", "1. One\nstray\n2.\n", 2, 2, false},
		{"f.toml", octomind + "\"Go\n", 11, 1, true},
	} {
		got := edit(c.file, c.text, nil)
		if got.Valid || got.Problems[0].Line != c.line || got.Partial != c.partial || got.Outline == nil || len(got.Outline.Steps) != c.steps {
			t.Errorf("%q: got %+v", c.text, got)
		}
	}
	for _, text := range []string{"", "\x00", "- a", strings.Repeat("a", 1<<20+1)} {
		if got := edit("", text, nil); got.Valid || got.Outline != nil || got.Problems == nil || got.Text != text {
			t.Errorf("%.20q: got %+v", text, got.Problems)
		}
	}
}

func TestABuiltInRoleThatStandsInIsNamed(t *testing.T) {
	got := edit("flow.toml", octomind+"'Go.'\n", nil)
	if len(got.Notices) != 1 || !strings.Contains(got.Notices[0], `"developer:general"`) || got.Outline.Steps[0].Fields["loop"] == nil {
		t.Errorf("got %+v", got)
	}
	if got := edit("flow.md", "---\nstepTimeoutMs: 60000\n---\n1. Go.\n", nil); got.Notices != nil || got.Outline.Steps[0].Defaults["totalTimeout"] != "1m" {
		t.Errorf("got %q and %v", got.Notices, got.Outline.Steps[0].Defaults)
	}
}

func TestConvertGivesNativeYAML(t *testing.T) {
	for file, text := range map[string]string{"flow.toml": octomind + "'Go.'\n", "flow.yml": pikit + "Go.\n", "flow.md": "1. Go.\n"} {
		got := edit(file, text, &draft.Change{Op: draft.Convert})
		if got.Name != "flow.yaml" || got.Format != "native" || !got.Valid || !strings.Contains(got.Text, " Go.\n") {
			t.Errorf("%s: got %+v", file, got)
		}
	}
}

func TestConvertGivesArcturnWhereThatCanSayIt(t *testing.T) {
	back := &draft.Change{Op: draft.Convert, Value: []byte(`"arcturn"`)}
	native := edit("flow.md", "1. Go.\n", &draft.Change{Op: draft.Convert})
	if got := edit(native.Name, native.Text, back); got.Name != "flow.md" || !got.Valid || !strings.HasSuffix(got.Text, "1. Go.\n") {
		t.Errorf("got %+v", got)
	}
	if got := edit("flow.yaml", header+"  steps: [{name: a, run: date}]\n", back); got.Name != "flow.yaml" || !strings.Contains(got.Refused, "arcturn cannot") {
		t.Errorf("got %+v", got)
	}
}

func TestUsedFilesAreReadOnlyBesideAFileThatTheServerOpened(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "used.yaml"), []byte(header+"  steps: [{name: a, prompt: '{{nope}}'}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	request := draft.Request{Name: filepath.Join(dir, "flow.yaml"), Text: header + "  steps: [{name: a, uses: ./used.yaml}]\n"}
	if got := (draft.Editor{}).Edit(request); strings.Contains(fmt.Sprint(got.Problems), "nope") {
		t.Errorf("got %+v", got.Problems)
	}
	request.Dir = dir
	if got := (draft.Editor{}).Edit(request); got.Valid || !strings.Contains(got.Problems[0].Message, "used.yaml:5:") || got.Problems[0].Line != 0 {
		t.Errorf("got %+v", got.Problems)
	}
}

func TestEveryExampleSurvivesAndOneEditChangesOneLine(t *testing.T) {
	files := draft.Examples()
	paths, _ := filepath.Glob("../../../examples/*/*.yaml")
	for _, path := range paths {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "\nkind: Workflow\n") {
			files = append(files, draft.Example{Name: path, Text: string(data)})
		}
	}
	edits := 0
	for _, file := range files {
		read := edit(file.Name, file.Text, nil)
		for _, step := range flatten(read.Outline) {
			old, isText := step.Fields[step.Kind].(string)
			if !isText {
				continue
			}
			edits++
			got := edit(file.Name, file.Text, set(step.Path, step.Kind, "Now "+old))
			if removed, added := changedLines(file.Text, got.Text); removed != 1 || added != 1 || stepAt(got, step.Path).Fields[step.Kind] != "Now "+old {
				t.Errorf("%s: %s\n%s", file.Name, got.Refused, udiff.Unified("before", "after", file.Text, got.Text))
			}
			if back := edit(file.Name, got.Text, set(step.Path, step.Kind, old)); back.Text != file.Text || read.Text != file.Text {
				t.Errorf("%s does not come back:\n%s", file.Name, udiff.Unified("before", "after", file.Text, back.Text))
			}
		}
	}
	if edits < 30 {
		t.Errorf("only %d steps were found", edits)
	}
}
