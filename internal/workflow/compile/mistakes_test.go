package compile_test

import (
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestWarningsOfWhatCannotWork(t *testing.T) {
	const (
		first  = "and no step runs earlier"
		unseen = "but a failure of that step ends the run first"
		until  = "loop: {max: 3, until: steps.t.succeeded}"
	)
	for steps, want := range map[string]string{
		"{name: a, prompt: '{{prev}}'}":       "warning: step 'a': prompt reads prev, " + first,
		"{name: a, prompt: '{{journal}}'}":    first,
		"{name: a, run: x, when: prev != ''}": first,
		"{name: g, parallel: {}, steps: [{name: a, run: x}, {name: b, run: 'echo {{prev}}'}]}":  first,
		"{name: a, prompt: '{{prev}}', loop: {max: 2}}":                                         "",
		"{name: a, prompt: x, session: s, followUp: '{{prev}}'}":                                "",
		"{name: a, approval: {}}, {name: b, prompt: '{{a}}'}":                                   "which only asks and has none",
		"{name: a, run: x, output: '{{prev}}'}":                                                 "",
		"{name: a, prompt: '{{prev}}'}, {name: b, run: x, next: [{when: prev == '', goto: a}]}": "",

		"{name: g, " + until + ", steps: [{name: t, run: x}]}":                                                    "warning: step 'g': loop.until tests whether step 't' has succeeded, " + unseen,
		"{name: g, steps: [{name: t, run: x}], finally: [{name: b, run: 'echo {{prev}}', when: steps.t.failed}]}": "",
		"{name: t, " + until + ", run: x}":                                                                        unseen,
		"{name: t, run: x}, {name: b, run: x, when: steps.t.failed}":                                              unseen,
		"{name: t, run: x, next: [{when: steps.t.failed, goto: t}]}":                                              unseen,
		"{name: t, run: x}, {name: b, run: x, when: '!steps.t.succeeded'}":                                        unseen,
		"{name: g, " + until + ", steps: [{name: t, run: x, continueOnError: true}]}":                             "",
		"{name: g, " + until + ", continueOnError: true, steps: [{name: t, run: x}]}":                             "",
		"{name: g, " + until + ", steps: [{name: t, run: x, when: iteration > 1}]}":                               "",
		"{name: t, run: x, when: input != ''}, {name: b, run: x, when: '!steps.t.succeeded'}":                     "",
		"{name: g, " + until + ", parallel: {minSuccess: 0}, steps: [{name: t, run: x}]}":                         "",
	} {
		t.Run(steps, func(t *testing.T) { wantProblem(t, problemsOf(t, "steps: ["+steps+"]", compile.Options{}), want) })
	}
}

func TestAPullRequestOnAnUnknownForge(t *testing.T) {
	const unknown = "warning: step 'p': push.pullRequest will fail"
	workflow := func(url, forge string) string {
		return "{workspace: {git: {url: '" + url + "'}}, steps: [{name: p, push: {branch: b, message: m, pullRequest: {title: t, forge: '" + forge + "'}}}]}"
	}
	for url, want := range map[string]string{
		"https://git.example/github/app.git": unknown, "git@git.example:a/b.git": unknown, "ssh://git@git.example:22/a/b": unknown, "http://git:3000/a/b": unknown,
		"https://GitHub.com/a/b": "", "git@gitlab.example:a/b.git": "", "https://acme.ghe.com/a/b": "", "work:a/b.git": "",
	} {
		wantProblem(t, problemsOf(t, workflow(url, ""), compile.Options{}), want)
		wantProblem(t, problemsOf(t, workflow(url, "GitLab"), compile.Options{}), "")
	}
}
