package engine_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/run/engine/enginetest"
)

func TestResults(t *testing.T) {
	const (
		each  = `name: e, prompt: "{{item}}", continueOnError: true, `
		brief = `steps.e.results.map(r, "%s %s %s".format([r.item, r.succeeded, r.message])).join("; ")`
	)
	for name, tc := range map[string]struct {
		steps, reads, want string
		replies            script
	}{
		"every field": {
			steps: `{` + each + `forEach: {items: '[{"id": 7}, "b", "c"]'}}`, replies: script{"e": {says(`{"n": 1}`), boom, says("text")}},
			reads: "steps.e.results",
			want: `[{"index":0,"item":{"id":7},"json":{"n":1},"message":"","output":"{\"n\": 1}","succeeded":true},` +
				`{"index":1,"item":"b","json":null,"message":"step 'e' failed after 1 attempt: boom","output":"","succeeded":false},` +
				`{"index":2,"item":"c","json":null,"message":"","output":"text","succeeded":true}]`,
		},
		"members, by name": {
			steps: `{name: e, parallel: {}, steps: [{name: a, prompt: a}, {name: b, prompt: b, continueOnError: true}, {name: c, prompt: c, when: "false"}]}`,
			reads: brief, replies: script{"b": {boom}},
			want: "a true ; b false step 'b' failed after 1 attempt: boom; c false skipped",
		},
		"those that lost a race, started or not": {
			steps: `{` + each + `forEach: {items: '["a", "b", "c"]', concurrency: 2, minSuccess: 1, stopEarly: true}}`,
			reads: brief, replies: script{"e": {slow(says("a"), time.Minute), says("b")}},
			want: "a false the outcome of step 'e' was already certain; b true ; c false the outcome of step 'e' was already certain",
		},
		"what had ended before a timeout": {
			steps: `{` + each + `totalTimeout: 5s, forEach: {items: '["a", "b", "c"]', concurrency: 1}}`, replies: script{"e": {says("a"), slow(says("b"), time.Minute)}},
			reads: `steps.e.results.map(r, r.succeeded ? r.output : string(r.message.contains("5s"))).join(" ")`, want: "a true true",
		},
		"under an output of the step's own": {
			steps: `{` + each + `forEach: {items: '["a"]'}, output: "${{ size(steps.e.results) }} done"}`,
			reads: `steps.e.output + " " + steps.e.results[0].output`, want: "1 done A",
		},
		"none of a step that has not run": {steps: `{` + each + `when: "false", forEach: {items: "[1]"}}`, reads: "steps.e.results", want: "[]"},
		"none of an earlier visit after a failure": {
			steps: `{` + each + `forEach: {items: "[1 / (1 - steps.e.visits)]"}, next: [{when: steps.e.succeeded, goto: e}]}`, reads: "steps.e.results", want: "[]",
		},
		"a second visit for those that failed": {
			steps: `{` + each + `forEach: {items: 'steps.e.visits == 0 ? ["a", "b"] : steps.e.results.filter(r, !r.succeeded).map(r, r.item)'},
				next: [{when: steps.e.failed, goto: e}]}`,
			replies: script{"e": {says("a"), boom, says("b")}}, reads: brief, want: "b true ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := start(t, `{steps: [`+tc.steps+`], output: '${{ `+tc.reads+` }}'}`, tc.replies)
			NewWithT(t).Expect(run.Output("")).To(Equal(tc.want), run.Status.Message)
		})
	}
}

// The outputs are together more than an expression may read.
func TestResultsOfALargeFanOutAreReadOnlyAsFarAsTheyAreUsed(t *testing.T) {
	g, output := NewWithT(t), strings.Repeat("x", 1<<20)
	run, err := enginetest.Start(enginetest.Compile(t, `{output: "${{ steps.e.results.filter(r, !r.succeeded).map(r, r.item) }}",
		steps: [{name: e, run: "echo {{item}}", continueOnError: true, forEach: {items: "lists.range(400).map(i, i * 10)"}}]}`),
		func(c call) reply {
			if strings.HasSuffix(string(c.Path), "99]") {
				return boom
			}
			return says(output)
		})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run.Output("")).To(Equal("[990,1990,2990,3990]"))
	g.Expect(run.LargestStatus).To(BeNumerically("<", 12_000))
}
