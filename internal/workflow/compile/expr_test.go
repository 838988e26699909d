package compile_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/expr"
)

func evaluate(t *testing.T, expression string, s *scope) (string, error) {
	t.Helper()
	assignment, err := assign(t, v1.Step{Prompt: "${{ " + expression + " }}"}, s)
	if err != nil {
		return "", err
	}
	return assignment.Prompt.Text.String(), nil
}

func TestExpressions(t *testing.T) {
	s := &scope{input: "x=1, y=22", outputs: map[string]string{"a": `{"score": 7, "files": ["b", "a"]}`, "b-c": "Ready"}}
	for expression, want := range map[string]string{
		`steps["b-c"].output.upperAscii()`:                                                    "READY",
		`steps["a"]["json"].score + 1`:                                                        "8",
		`steps.a.json.score > 6.5`:                                                            "true",
		`steps.a.json.files.sort().join("+")`:                                                 "a+b",
		`[has(steps.a.json.score), has(steps.a.json.other)]`:                                  "[true,false]",
		`steps.a.json.?other.orValue("none")`:                                                 "none",
		`[steps.a.succeeded, steps.a.failed, steps.a.skipped, steps.a.visits, steps.a.patch]`: `[true,false,false,1,"patch of a"]`,
		`steps["b-c"].outputs`:                                                                `["Ready"]`,
		`inputs.count * 2`:                                                                    "6",
		`inputs.ratio / 4.0`:                                                                  "0.5",
		`inputs["dry-run"] ? prev : input`:                                                    "previous",
		`size(inputs)`:                                                                        "4",
		`item.id + index + iteration`:                                                         "9007199254740999",
		`regex.extractAll(input, r"=(\d+)")`:                                                  `["1","22"]`,
		`[regex.extract(input, "y=(.)"), regex.extract(input, "z")]`:                          `["2",null]`,
		`toJSON("a\"<") + toJSON({1: [2u]})`:                                                  `"a\"<"{"1":[2]}`,
		`lists.range(3).map(index, index * 2)`:                                                "[0,2,4]",
		`[1, 2].exists(n, 2 / (n - 1) == 2)`:                                                  "true",
		`[1 != 2, "a" in ["a"], "k" in {"k": 1}]`:                                             "[true,true,true]",
		`[duration("90s"), timestamp("2020-01-02T00:00:00Z") + duration("1h")]`:               `["90s","2020-01-02T01:00:00Z"]`,
		`timestamp("2020-01-02T00:00:00Z").getFullYear()`:                                     "2020",
		`"%s: %d".format(["n", 3])`:                                                           "n: 3",
	} {
		if got, err := evaluate(t, expression, s); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", expression, got, err, want)
		}
	}
	for expression, want := range map[string]string{
		`steps.a.json.other`:        "prompt: ${{ steps.a.json.other }}: no such key: other",
		`size(steps.a.json.score)`:  "no such overload",
		`steps.a.json.score.trim()`: "no such overload",
		`1 / (steps.a.visits - 1)`:  "division by zero",
		`0.0 / 0.0`:                 "unsupported value",
	} {
		if _, err := evaluate(t, expression, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", expression, err, want)
		}
	}
}

func TestFaultyExpressions(t *testing.T) {
	for condition, want := range map[string]string{
		`steps.a.output`:                     "when gives string, and must give bool",
		`steps.a.json`:                       "",
		`steps.a.visits > "1"`:               "no matching overload",
		`inputs.count == "3"`:                "no matching overload",
		`inputs.cuont == 3`:                  `did you mean "count"?`,
		`steps.aa.failed`:                    "reads step 'aa', which does not exist",
		`steps.b-c.failed`:                   `write steps["b-c"]`,
		`steps[input].failed`:                "reads steps without naming one",
		`steps.a == null`:                    "a step has decision, failed, json, output",
		`a.failed`:                           "write steps.a.output",
		`journal == ""`:                      "undeclared reference to 'journal'",
		`run.namespace == ""`:                "undeclared reference to 'run'",
		`{{a}} == "x"`:                       "this is CEL already",
		`${{ true }}`:                        "this is CEL already",
		`input ==`:                           "is not valid CEL at column 9",
		`input.matches("(?=x)")`:             "has a faulty pattern",
		`regex.extractAll(input, "(") == []`: "has a faulty pattern",
	} {
		t.Run(condition, func(t *testing.T) { wantProblem(t, stepProblems(t, v1.Step{Run: "x", When: condition}), want) })
	}
	wantProblem(t, stepProblems(t, v1.Step{Run: "x", ForEach: &v1.ForEach{Items: "input"}}), "forEach.items gives string, and must give list")
}

func TestLooseVerdicts(t *testing.T) {
	for until, want := range map[string]string{
		`steps.s.output.contains("READY")`:                      `"NOT READY" satisfies it too` + "\n  hint: " + `ask for a marker such as "VERDICT: READY", and look for all of it`,
		`prev.lowerAscii().contains("approved")`:                "warning:",
		`steps.s.output.matches("(?i)done")`:                    "warning:",
		`steps.s.output.matches(r"(?m)^READY\b")`:               "",
		`steps.s.output.contains("VERDICT: READY")`:             "",
		`steps.s.output.contains("panic")`:                      "",
		`input.contains("READY")`:                               "",
		`prev.contains("READY") && !prev.contains("NOT READY")`: "",
	} {
		wantProblem(t, stepProblems(t, v1.Step{Prompt: "x", Loop: &v1.Loop{Max: 2, Until: until}}), want)
	}
}

func TestConditionsAndLists(t *testing.T) {
	step := compileSpec(t, afterTwoSteps(t, v1.Step{Run: "x", When: "steps.a.json", ForEach: &v1.ForEach{Items: "steps.a.json"}}), compile.Options{}).Step("s")
	with := func(output string) *scope { return &scope{outputs: map[string]string{"a": output}} }

	if holds, err := step.When.Bool(with("true")); !holds || err != nil {
		t.Errorf("got %v and %v", holds, err)
	}
	if _, err := step.When.Bool(with(`"true"`)); err == nil || err.Error() != "the condition gives string, not bool" {
		t.Errorf("got %v", err)
	}
	items, err := step.ForEach.Items.List(with(`[1, "two", {"n": [3.5]}]`))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, items, []json.RawMessage{[]byte(`1`), []byte(`"two"`), []byte(`{"n":[3.5]}`)})
	if _, err := step.ForEach.Items.List(with(`{}`)); err == nil || err.Error() != "the expression gives map, not a list" {
		t.Errorf("got %v", err)
	}
}

func TestOutputsAreReadOnlyWhenUsed(t *testing.T) {
	for expression, reads := range map[string]int{
		`steps.a.succeeded || steps.a.output == ""`:  0,
		`[1, 2, 3].all(n, size(steps.a.output) < n)`: 1,
	} {
		s := &scope{outputs: map[string]string{"a": ""}}
		if got, err := evaluate(t, expression, s); got != "true" || s.reads != reads {
			t.Errorf("%s gives %q and %v after %d reads, want %d", expression, got, err, s.reads, reads)
		}
	}
}

func TestAFailedReadIsNeverAbsorbed(t *testing.T) {
	for _, template := range []string{`{{a}}`, `<context>{{a}}</context>`, `${{ steps.a.output == "" || true }}`, `${{ steps.a.json.?x }}`} {
		if _, err := assign(t, v1.Step{Prompt: template}, &scope{}); !errors.Is(err, errUnreadable) {
			t.Errorf("%s gives %v", template, err)
		}
	}
}

func TestCostLimit(t *testing.T) {
	line := strings.Repeat("x", 63) + "\n"
	s := &scope{outputs: map[string]string{"a": strings.Repeat(line, protocol.MaxOutput/len(line))}}
	for expression, want := range map[string]string{
		`steps.a.output.matches(r"(?m)^VERDICT: (READY|APPROVED)\b")`:                    "false",
		`steps.a.output.lowerAscii().replace("x", "y").trim().contains("a long phrase")`: "false",
		`size(steps.a.output.split("\n").filter(l, l != "").map(l, l.substring(60)))`:    "131072",
		`size(toJSON(steps.a.output.split("\n").join(",")))`:                             "8388610",
		`size(lists.range(10000).map(n, string(n)).sort())`:                              "10000",
	} {
		if got, err := evaluate(t, expression, s); got != want || err != nil {
			t.Errorf("%s gives %q and %v, want %q", expression, got, err, want)
		}
	}
	for _, expression := range []string{
		`steps.a.output.replace("x", steps.a.output) == "" || true`,
		`regex.replace(steps.a.output, "x", steps.a.output)`,
		`lists.range(100000).map(n, steps.a.output).join()`,
		`steps.a.output.split("\n").join(steps.a.output)`,
		`toJSON(lists.range(100000).map(n, steps.a.output))`,
		`lists.range(100000).map(n, steps.a.output + "x")`,
		`lists.range(100000).distinct()`,
		`cel.bind(l, lists.range(100000), l.map(m, l.filter(n, false)))`,
	} {
		if _, err := evaluate(t, expression, s); !errors.Is(err, expr.ErrTooCostly) {
			t.Errorf("%s gives %v", expression, err)
		}
	}
	if _, err := evaluate(t, `lists.range(100000).map(n, steps.a.output)`, s); !errors.Is(err, expr.ErrTooLarge) {
		t.Errorf("a huge result gives %v", err)
	}
}

func TestUnicodePatterns(t *testing.T) {
	got, err := evaluate(t, `["жa".matches(r"\ba"), "жa".matchesUnicode(r"\ba"), "да, нет".extractUnicode(r"\b(\w)"), "".extractUnicode("a")]`, &scope{})
	wantEqual(t, err, nil)
	wantEqual(t, got, `[true,false,["д","н"],[]]`)
	wantProblem(t, stepProblems(t, v1.Step{Prompt: "x", When: `input.matchesUnicode("a(?=b)")`}), "faulty pattern: look-ahead")
	if _, err := evaluate(t, `dyn(1).matchesUnicode("a")`, &scope{}); err == nil {
		t.Error("a number was matched")
	}
}
