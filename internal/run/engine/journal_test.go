package engine_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestTheJournalHasTrueFigures(t *testing.T) {
	const reader = `{name: z, prompt: "{{journal}}"}`
	done, failed := costing(says("a"), 25), costing(boom, 25)
	for name, tc := range map[string]struct {
		steps   string
		replies script
		want    string
	}{
		"passes of a group": {
			steps: `{name: l, loop: {max: 5}, steps: [{name: a, prompt: a}]}, ` + reader, replies: script{"a": {done}},
			want: "step a · done · 5 attempts · $1.25\nrun so far: 1 steps · $1.25 · 50 tokens",
		},
		"visits by jumps, of which the last is skipped": {
			steps:   `{name: a, prompt: a, when: steps.a.visits < 2, next: [{goto: a}]}, ` + reader,
			replies: script{"a": {done}}, want: "step a · skipped · 2 attempts · $0.50\nrun so far: 1 steps · $0.50 · 20 tokens",
		},
		"the reader's own passes": {
			steps: `{name: z, prompt: "{{journal}}", loop: {max: 3}}`, replies: script{"z": {done}},
			want: "step z · done · 2 attempts · $0.50\nrun so far: 1 steps · $0.50 · 20 tokens",
		},
		"a failed copy": {
			steps: `{name: a, prompt: a, forEach: {items: "[1, 2, 3]", minSuccess: 1}}, ` + reader, replies: script{"a": {done, failed, done}},
			want: "step a · done · 3 attempts · $0.75 · 1 of 3 copies failed\nrun so far: 1 steps · $0.75 · 30 tokens",
		},
		"a retry": {
			steps: `{name: a, prompt: a, retries: 1}, ` + reader, replies: script{"a": {failed, done}},
			want: "step a · done · 2 attempts · $0.50\nrun so far: 1 steps · $0.50 · 20 tokens",
		},
		"the loser of a race": {
			steps:   `{name: r, parallel: {minSuccess: 1, stopEarly: true}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}, ` + reader,
			replies: script{"a": {done}, "b": {slow(done, time.Hour)}},
			want:    "step a · done · $0.25\nstep b · cancelled · $0.25\nrun so far: 2 steps · $0.50 · 20 tokens",
		},
		"a member that a timeout stops": {
			steps:   `{name: g, timeout: 5s, continueOnError: true, steps: [{name: a, prompt: a}]}, ` + reader,
			replies: script{"a": {slow(done, time.Hour)}}, want: "step a · cancelled · $0.25\nrun so far: 1 steps · $0.25 · 10 tokens",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), start(t, `{defaults: {role: reader}, roles: {reader: {tools: [read]}}, steps: [`+tc.steps+`]}`, tc.replies)
			journal := strings.ReplaceAll(run.Calls[len(run.Calls)-1].Text, " · @reader", "")
			g.Expect(journal).To(HaveSuffix("says.\n" + tc.want + "\n--- END RUN JOURNAL ---"))

			successor, err := run.Resume(run.Engine.Program, "", tc.replies.answerer())
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(successor.Calls).To(BeEmpty(), "a resume has the same figures, and so asks nothing again")
		})
	}
}
