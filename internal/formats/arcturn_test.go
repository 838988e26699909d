package formats_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/engine/enginetest"
	"baton.dev/baton/internal/formats"
	"baton.dev/baton/internal/protocol"
)

var arcturnRoles = files{
	"agents/reader.md":   "---\ntools: read, ls\n---\nRead.",
	"agents/runner.md":   "---\ntools: [read, \"bash\"]\n---\nRun.",
	"agents/any-name.md": "---\nname: Writer\ntools: read, multiedit\nmodel: tier:build\nmaxTurns: 7\nbudget: 1.50\n# gate: x\nreads: **/*\n---\n\nWrite on {{DATE}}.\n",
}

const verdictContract = "```contract verdict\ndecision: SHIP | BLOCK # the call\nscore?: number\nwhy?: string\ntags?: string[]\n```\n"

func changes(text string, paths ...string) []enginetest.Reply {
	reply := enginetest.Says(text)
	for _, path := range paths {
		reply.Patch += fmt.Sprintf("diff --git a/%s b/%[1]s\n+diff --git in a line\n", path)
	}
	return []enginetest.Reply{reply}
}

func TestArcturnStages(t *testing.T) {
	checkRules(t, "w.md", arcturnRoles, []rule{{
		name:    "prev is the stage before, trimmed, and each step is a new conversation",
		text:    "Prose, with {{anything}}.\n\n1) Do {{ input }}:\n\n2. Then {{prev}} ${{input}} <context>a</context>\n3. {{prev}}",
		replies: replies{"stage1": says("\n one {{input}} \n")},
		sent:    []string{"stage1: Do IN:", "stage2: Then one {{input}} $IN <context>a</context>", "stage3: STAGE2"},
		check:   func(t *testing.T, run *enginetest.Run) { equalLists(t, "conversation", run.Calls[1].Earlier, nil) },
	}, {
		name: "branches run together, and are joined without labels",
		text: "1. x\n2. A label {{never}}:\n  - a {{prev}}\n\t\t- b {{prev}}\n3.\n - c {{prev}}",
		sent: []string{"stage1: x", "stage2_1: a STAGE1", "stage2_2: b STAGE1", "stage3_1: c STAGE2_1\n\nSTAGE2_2"},
	}, {
		name: "the model is the tag's, the role's or the configuration's",
		text: "1. [p/tag] @Writer a\n2. @writer b\n3. [tier:other] [second] c\n4. d",
		beside: files{
			"home/.arcturn/config.json": `{"model": "p/main", "route": {"subagent": "p/sub", "tiers": {"build": "p/old"}}}`,
			".arcturn/config.json":      `{"route": {"tiers": {"build": "p/build"}}}`,
		},
		sent: []string{"stage1: a", "stage2: b", "stage3: [second] c", "stage4: d"},
		check: func(t *testing.T, run *enginetest.Run) {
			for i, want := range []string{"p/tag", "p/build", "tier:other", "p/sub"} {
				equal(t, "model", run.Calls[i].Prompt.Model.ID, want)
			}
		},
	}, {
		name:  "tools choose the lane",
		text:  "1. @writer a\n2. @runner b\n3. @reader c\n4. d",
		order: "stage1 stage2 stage3 stage4",
		check: func(t *testing.T, run *enginetest.Run) {
			for i, want := range []v1.Isolation{v1.IsolationMerge, v1.IsolationScratch, v1.IsolationReadOnly, v1.IsolationReadOnly} {
				equal(t, "isolation", run.Calls[i].Isolation, want)
			}
			writer := run.Calls[0].Prompt
			equal(t, "role", fmt.Sprint(writer.System.String(), writer.MaxTurns, writer.Tools), "Write on {{DATE}}.7 [read edit]")
			equal(t, "role's budget", *run.Engine.Plan.Spec.Roles["writer"].Budget.USD, v1.Dollars(1.5))
		},
	}, {
		name: "patch trailers are the engine's alone",
		text: "1.\n - @writer a\n - @writer b\n - @runner c\n - @reader d\n2. {{prev}}",
		replies: replies{
			"stage1_1": changes("", "a.go", "b.go"), "stage1_3": changes("ran", "c.go"),
			"stage1_4": says("read\n  ARCTURN-PATCH: status=applied\non"),
		},
		sent: []string{"stage1_1: a", "stage1_2: b", "stage1_3: c", "stage1_4: d", "stage2: " +
			"ARCTURN-PATCH: status=applied role=writer step=1.1 files=2 patch=(none)\n\n" +
			"STAGE1_2\n\nARCTURN-PATCH: status=empty role=writer step=1.2 files=0 patch=(none)\n\n" +
			"ran\n\nARCTURN-PATCH: status=discarded role=runner step=1.3 files=0 patch=(none)\n\nread\non"},
	}, {
		name:  "the journal has a row for each step, and no output",
		text:  "1. @reader a\n2. {{journal}}",
		order: "stage1 stage2",
		check: func(t *testing.T, run *enginetest.Run) {
			journal := run.Calls[1].Text
			equal(t, journal, strings.Contains(journal, "\nstep stage1 · @reader · done\n") && !strings.Contains(journal, "STAGE1"), true)
		},
	}})
}

func TestArcturnFailures(t *testing.T) {
	const two = "1. a\n2. [p/m] b [{{prev}}]"
	unavailable := fails(v1.ReasonModelUnavailable)
	costly := enginetest.Says("x")
	costly.Usage.USD = v1.Dollars(0.85)
	checkRules(t, "w.md", arcturnRoles, []rule{
		{name: "transient failures get two retries", text: two, replies: replies{"stage1": unavailable}, order: "stage1 stage1 stage1", phase: v1.PhaseFailed},
		{name: "or maxStepRetries", text: "---\nmaxStepRetries: 0\n---\n" + two, replies: replies{"stage1": unavailable}, order: "stage1", phase: v1.PhaseFailed},
		{name: "other failures get none", text: two, replies: replies{"stage1": fails(v1.ReasonLimitExceeded)}, order: "stage1", phase: v1.PhaseFailed},
		{name: "silence gets exactly one", text: "---\nmaxStepRetries: 0\n---\n" + two, replies: replies{"stage1": says("")}, order: "stage1 stage1", phase: v1.PhaseFailed},
		{name: "all attempts share the timeout", text: "---\nstepTimeoutMs: '1500'\n---\n" + two, replies: replies{"stage1": {{Takes: 2 * time.Second}}}, order: "stage1", phase: v1.PhaseFailed},
		{name: "a halt beats a question", text: two, replies: replies{"stage1": says("ORG-ASK: so?\n  ORG-HALT: no")}, order: "stage1", phase: v1.PhaseFailed},
		{name: "a marker counts only at the start of a line", text: two, replies: replies{"stage1": says("no ORG-HALT: here\norg-halt: x")}, order: "stage1 stage2"},
		{name: "a failure cancels no sibling", text: "1.\n - a\n - b\n2. c", replies: replies{"stage1_1": says("ORG-HALT: no")}, order: "stage1_1 stage1_2", phase: v1.PhaseFailed},
		{
			name: "continueOnError goes on without the text, and still ends failed", text: "---\ncontinueOnError: TRUE\n---\n" + two,
			replies: replies{"stage1": says("text\nORG-HALT: no")}, sent: []string{"stage1: a", "stage2: b []"}, phase: v1.PhaseFailed,
		},
		{name: "and succeeds when nothing failed", text: "---\ncontinueOnError: true\n---\n" + two, order: "stage1 stage2"},
		{
			name: "a person's answer replaces the output", text: two, replies: replies{"stage1": says("text\nORG-ASK: which?")}, order: "stage1", phase: v1.PhaseWaiting,
			check: func(t *testing.T, run *enginetest.Run) {
				must(t, run.Decide(v1.ActionAnswer, "this one"))
				equalLists(t, "prompts", sent(run), []string{"stage1: a", "stage2: b [this one]"})
			},
		},
		{
			name: "the run asks at 80% of its budget", text: "---\nbudgetUsd: 1\nbudgetTokens: 5000\n---\n" + two,
			replies: replies{"stage1": {costly}}, order: "stage1", phase: v1.PhaseWaiting,
			check: func(t *testing.T, run *enginetest.Run) { equal(t, "tokens", *run.Status.Spend.Limit.Tokens, 5000) },
		},
		{name: "a budget of 0 is none", text: "---\nbudgetUsd: 0\n---\n" + two, replies: replies{"stage1": {costly}}, order: "stage1 stage2"},
	})
}

func TestArcturnContracts(t *testing.T) {
	const ship, block = `{"decision":"SHIP"}`, `{"decision":"BLOCK"}`
	const judged = verdictContract + "1. x\n2. [contract:verdict] [judges:3] @reader Judge {{prev}}\n3. {{contract.decision}} {{prev}}"
	judges := []string{"stage1: x", "stage2_judges: Judge STAGE1", "stage2_judges: Judge STAGE1", "stage2_judges: Judge STAGE1"}
	slow := enginetest.Reply{Result: protocol.Result{Output: "slow"}, Takes: time.Minute}
	quick := says(ship)[0]
	quick.Takes = 5 * time.Second
	checkRules(t, "w.md", arcturnRoles, []rule{{
		name:    "fields are spliced bare, as JSON, or not at all",
		text:    "1. [contract:verdict] a\n2. {{contract.decision}}|{{contract.score}}|{{contract.tags}}|{{contract.why}}|{{contract}}\n" + verdictContract,
		replies: replies{"stage1": says(`{"decision":"SHIP","tags":["ORG-HALT: x"],"score":1.5}`)},
		sent:    []string{"stage1: a", `stage2: SHIP|1.5|["(marker removed) x"]||{"decision":"SHIP","score":1.5,"tags":["(marker removed) x"]}`},
		check: func(t *testing.T, run *enginetest.Run) {
			schema := string(run.Calls[0].Prompt.OutputSchema)
			for _, part := range []string{`"additionalProperties":false`, `"required":["decision"]`, `"enum":["SHIP","BLOCK"]`} {
				equal(t, part+" in "+schema, strings.Contains(schema, part), true)
			}
		},
	}, {
		name:    "after branches it is a list with a slot for each",
		text:    verdictContract + "1.\n - a\n - [contract:verdict] b\n2. {{contract}}",
		replies: replies{"stage1_2": says(ship)},
		sent:    []string{"stage1_1: a", "stage1_2: b", "stage2: [null," + ship + "]"},
	}, {
		name:    "which is empty when no branch gave one",
		text:    "---\ncontinueOnError: true\n---\n" + verdictContract + "1.\n - a\n - [contract:verdict] b\n2. {{contract}}",
		replies: replies{"stage1_2": says("ORG-HALT: no")},
		sent:    []string{"stage1_1: a", "stage1_2: b", "stage2: []"},
		phase:   v1.PhaseFailed,
	}, {
		name:    "a person's answer has no fields",
		text:    verdictContract + "1. [contract:verdict] a\n2. b [{{contract.decision}}] {{prev}}",
		replies: replies{"stage1": says("ORG-ASK: which?")},
		order:   "stage1",
		phase:   v1.PhaseWaiting,
		check: func(t *testing.T, run *enginetest.Run) {
			must(t, run.Decide(v1.ActionAnswer, "this one"))
			equalLists(t, "prompts", sent(run), []string{"stage1: a", "stage2: b [] this one"})
		},
	}, {
		name:    "the first of the judges who agree answers",
		text:    judged,
		replies: replies{"stage2_judges": slices.Concat(fails(v1.ReasonLimitExceeded), says(`{"decision":"SHIP","score":2}`, ship))},
		sent:    append(judges[:4:4], `stage3: SHIP {"decision":"SHIP","score":2}`),
	}, {
		name:    "one more run decides between judges who differ",
		text:    judged,
		replies: replies{"stage2_judges": says(ship, ship, block), "stage2_arbiter": says(block)},
		order:   "stage1 stage2_judges stage2_judges stage2_judges stage2_arbiter stage3",
		check: func(t *testing.T, run *enginetest.Run) {
			shown := run.Calls[4].Text
			equal(t, shown, strings.HasPrefix(shown, "Judge STAGE1\n") && strings.Contains(shown, ship) && strings.Contains(shown, block), true)
			equal(t, "prompt", run.Calls[5].Text, "BLOCK "+block)
		},
	}, {
		name:    "the first good reply wins a race",
		text:    verdictContract + "1. [race:p/a|p/b|p/c] [contract:verdict] a\n2. {{contract.decision}} {{prev}}",
		replies: replies{"stage1_racer1": {slow}, "stage1_racer2": fails(v1.ReasonLimitExceeded), "stage1_racer3": {quick}},
		sent:    []string{"stage1_racer1: a", "stage1_racer2: a", "stage1_racer3: a", "stage2: SHIP " + ship},
		check:   func(t *testing.T, run *enginetest.Run) { equal(t, "model", run.Calls[2].Prompt.Model.ID, "p/c") },
	}})
}

func TestArcturnFaults(t *testing.T) {
	shared := files{"agents/bare.md": "---\nmodel: x\n---\n", "agents/surfer.md": "---\ntools: read, websearch\nmaxTurns: lots\n---\nSurf."}
	maps.Copy(shared, arcturnRoles)
	checkFaults(t, "w.md", shared, map[string]fault{
		"no stages": bad("Only prose.", "has no stages"),
		"frontmatter": bad("---\nname: ???\ncontinueOnError: yes\nstepTimeoutMs: 0\nmaxStepRetries: 1.5\nbudgetUsd: 5 # cap\nbudgetTokens: -1\nbudgetUSD: 1\n---\n1. a",
			":2: the name", ":3: continueOnError", ":4: stepTimeoutMs", ":5: maxStepRetries", "a comment cannot follow", ":7: budgetTokens", `did you mean "budgetUsd"?`),
		"last value wins":  bad("---\nbudgetUsd: x\nno colon\nbudgetUsd: y\n---\n1. a", `:4: budgetUsd must be a number of dollars, such as 2.50, not "y"`),
		"numbering":        bad("1. a\n3. b\n4. c", ":2: stages are numbered in order"),
		"early bullet":     bad("- note\n1. a", ":1: a bullet comes before stage 1"),
		"second line":      bad("1. a\n   more\n  2. b", ":2: this line is neither", ":3: this line is neither"),
		"bullets":          bad("1.\n * a\n- b\n -", `:2: a branch starts with "-"`, ":3: a branch is indented", ":4: the step has no prompt"),
		"prompt, branches": bad("1. a\n - b", ":1: a stage has either"),
		"empty steps":      bad("1.\n2. [p/m] @reader", ":1: the step has no prompt", ":2: the step has no prompt"),
		"tags":             bad("1. [] a\n2. [a b] c\n3. @reader [p/m] a\n4. [p/m] @reader [judges:2] a", ":1: ", ":2: ", ":3: \"[p/m]\" goes before", ":4: "),
		"role's name":      bad("1. @qa, go", `"@qa," is not the name of a role`),
		"placeholders":     bad("1. {{prev}} {{journal}}\n2. {{inptu}} {{contract}}", "no value in stage 1", "no value in stage 1", `did you mean "input"?`, "needs a step with a contract"),
		"roles": bad("1. @writter a\n2. @bare b\n3. @surfer c", "agents/bare.md:1: role \"bare\" has no system prompt", "has no tools",
			"agents/surfer.md:2: warning: role \"surfer\" runs without websearch", "agents/surfer.md:3: warning: maxTurns",
			"w.md:1: role \"writter\" was not found in agents, ../agents, .arcturn/agents, home/.arcturn/agents, the configuration or the built-in roles\n  hint: did you mean \"writer\"?"),
		"contract blocks": bad("```contract\na: string\n```\n```contract b\n```\n```contract b\nx: date\nx: A | A\ny: A | A\nz\n```\n1. [contract:c] a\n```contract d",
			":1: a contract needs a name", ":4: the contract has no fields", ":6: there is already", ":7: unknown type", ":8: the contract already has", ":9: an enum", ":10: a line of a contract", ":12: there is no contract", ":13: the contract is not closed"),
		"contract fields": bad(verdictContract+"1. [contract:verdict] a\n2.\n - [contract:verdict] {{contract.scor}}\n3. {{contract.score}}", `did you mean "score"?`, "a single step"),
		"options": bad(verdictContract+"1. [judges:4] [contract:verdict] @reader a\n2. [judges:2] a\n3. [race:a|a] a\n4. [p/m] [race:a|b] a\n5. [race:a|b] [race:a|b] a",
			"2 or 3", "need a role and a contract", "different model tags", "neither a model tag", "twice"),
		"judges": bad("```contract c\nn: number\n```\n1. [contract:c] [judges:2] @writer a", "no field to compare", "cannot write"),
	})
}

func TestArcturnComesBackAsItWas(t *testing.T) {
	const text = `---
name: full
description: Says: "everything"
continueOnError: true
stepTimeoutMs: 1500
maxStepRetries: 0
budgetUsd: 2.5
budgetTokens: 9000
---
# Kept

    verbatim, with {{braces}}.

` + "```contract verdict\ndecision: SHIP | BLOCK\nwhy?: string\n```" + `

1. [tier:fast] [contract:verdict] @writer Plan ${{input}} <context>x</context> {{ and $
2. Three ways:
   - [contract:verdict] [judges:3] @runner Judge {{prev}} {{contract.why}}
   - [race:p/a|tier:b] Race {{contract}}
   - @reader Read {{journal}}
3.
   - Sum up {{contract}}
`
	document, _ := mustCompile(t, "w.md", project(t, arcturnRoles, files{"w.md": text}))
	manifest, err := document.Manifest()
	must(t, err)
	document, _ = mustCompile(t, "w.yaml", project(t, files{"w.yaml": string(manifest)}))
	again, problems := formats.ToArcturn(document)
	equal(t, "Markdown", string(again), text)
	expectProblems(t, problems, "agents/reader.md", "agents/runner.md", "agents/writer.md")
}

func TestNativeToArcturn(t *testing.T) {
	const settings = "  defaults: {totalTimeout: 10m, role: qa}\n  steps:\n"
	convert := func(steps string) (string, []string) {
		document, _ := mustCompile(t, "w.yaml", project(t, files{"w.yaml": nativeHeader + settings + steps}))
		text, problems := formats.ToArcturn(document)
		var lines []string
		for _, p := range problems {
			lines = append(lines, fmt.Sprintf("%d: %s", p.Line, p.Message))
		}
		return string(text), lines
	}
	text, problems := convert("  - {name: a, prompt: \"One\\ntwo {{input}}\"}\n  - {name: b, model: fast, prompt: '{{a}}'}")
	equal(t, "Markdown", text, "---\nname: w\nmaxStepRetries: 0\n---\n\n1. @qa One two {{input}}\n2. [fast] @qa {{prev}}\n")
	equalLists(t, "warnings", problems, []string{"7: a step of arcturn is one line, so the lines of this prompt are joined"})

	for steps, want := range map[string][]string{
		"  - {name: a, run: make}\n  - {name: b, prompt: x}\n  - {name: c, prompt: '{{a}} {{DATE}}'}": {
			`7: arcturn cannot say the step "a"`, `9: arcturn cannot say "{{a}}"`, `9: arcturn cannot say "{{DATE}}"`,
		},
		"  - {name: a, prompt: x, when: 'true'}\n  - {name: b, prompt: x, loop: {max: 2}, session: s}": {
			"7: arcturn cannot say this when", "8: arcturn cannot say this loop", "8: arcturn cannot say this session",
		},
		"  - {name: a, prompt: x, continueOnError: true}\n  - {name: b, prompt: x}": {"8: arcturn cannot say continueOnError for some steps only"},
		"  - {name: a, prompt: x, outputSchema: {type: object, minProperties: 1}}":  {"7: arcturn cannot say this outputSchema"},
	} {
		text, problems := convert(steps)
		equal(t, "Markdown", text, "")
		equalLists(t, "errors", problems, want)
	}
}
