package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine/enginetest"
)

type (
	call  = enginetest.Call
	reply = enginetest.Reply
)

var (
	says  = enginetest.Says
	boom  = enginetest.Fails(v1.ReasonModelError, "boom")
	flaky = enginetest.Fails(v1.ReasonModelUnavailable, "overloaded")
	lost  = enginetest.Fails(v1.ReasonInterrupted, "Pod deleted")
)

func slow(r reply, takes time.Duration) reply {
	r.Takes = takes
	return r
}

// script gives each step its replies in turn, and the last one from then on. A step without any
// answers with its prompt in capitals.
type script map[string][]reply

func (s script) answerer() func(call) reply {
	asked := map[string]int{}
	return func(c call) reply {
		replies := s[c.Step]
		if len(replies) == 0 {
			return says(strings.ToUpper(c.Text))
		}
		asked[c.Step]++
		return replies[min(asked[c.Step], len(replies))-1]
	}
}

func start(t *testing.T, spec string, replies script) *enginetest.Run {
	t.Helper()
	run, err := enginetest.Start(enginetest.Compile(t, spec), replies.answerer())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return run
}

func transcript(run *enginetest.Run) []string {
	lines := make([]string, len(run.Calls))
	for i, c := range run.Calls {
		lines[i] = string(c.Path)
		if c.Prompt != nil {
			lines[i] += ": " + c.Text
		}
	}
	return lines
}

func elapsed(run *enginetest.Run) time.Duration { return run.Now.Sub(run.Status.StartedAt.Time) }

func TestControlFlow(t *testing.T) {
	for name, tc := range map[string]struct {
		spec    string
		replies script
		calls   []string
		// output is that of a run that succeeds, and failure the message of one that does not.
		output, failure string
		takes           time.Duration
	}{
		"require is tested after when, and stops the run whatever continueOnError says": {
			spec: `steps: [{name: a, when: "false", require: "false", prompt: x}, {name: b, require: "true", prompt: x},
				{name: c, require: steps.a.succeeded, continueOnError: true, prompt: x}, {name: d, prompt: x}]`,
			calls: []string{"b: x"}, failure: "the run stopped before step 'c', which requires steps.a.succeeded",
		},
		"outputs flow down a chain": {
			spec:  `steps: [{name: a, prompt: "{{input}}"}, {name: b, prompt: "{{a}} b"}, {name: c, prompt: "{{prev}} c"}]`,
			calls: []string{"a: hi", "b: HI b", "c: HI B c"}, output: "HI B C",
		},
		"an answer is never parsed as a template": {
			spec:    `steps: [{name: a, prompt: x}, {name: b, prompt: "{{a}}"}]`,
			replies: script{"a": {says("{{input}} ${{ 1 }}")}, "b": {says("ok")}},
			calls:   []string{"a: x", "b: {{input}} ${{ 1 }}"}, output: "ok",
		},
		"a skipped step changes neither prev nor the way": {
			spec:  `steps: [{name: a, prompt: a}, {name: b, when: "false", prompt: b, next: [{goto: $end}]}, {name: c, prompt: "{{prev}}{{b}}${{ steps.b.skipped }}"}]`,
			calls: []string{"a: a", "c: Atrue"}, output: "ATRUE",
		},
		"a loop ends on its condition, and followUp replaces the prompt": {
			spec: `steps: [{name: l, loop: {max: 5, until: steps.test.succeeded}, steps: [
				{name: fix, session: s, prompt: first, followUp: "again {{test}} ${{ iteration }}"}, {name: test, run: t, continueOnError: true}]}]`,
			replies: script{"test": {withOutput(enginetest.Fails(v1.ReasonCommandFailed, "exit 1"), "red"), says("green")}},
			calls:   []string{"l#1/fix: first", "l#1/test", "l#2/fix: again red 2", "l#2/test"}, output: "green",
		},
		"an exhausted loop fails": {
			spec:  `steps: [{name: a, prompt: a, loop: {max: 2, until: "false"}}]`,
			calls: []string{"a#1: a", "a#2: a"}, failure: "step 'a' ran all 2 passes, and its until never held",
		},
		"a leaf that may fail is polled": {
			spec:    `steps: [{name: a, prompt: a, continueOnError: true, loop: {max: 5, until: steps.a.succeeded}}]`,
			replies: script{"a": {boom, says("up")}},
			calls:   []string{"a#1: a", "a#2: a"}, output: "up",
		},
		"N retries give N+1 attempts": {
			spec:    `steps: [{name: a, prompt: a, retries: 2}, {name: b, prompt: b}]`,
			replies: script{"a": {boom}},
			calls:   []string{"a: a", "a: a", "a: a"}, failure: "step 'a' failed after 3 attempts: boom", takes: 3 * time.Second,
		},
		"transient failures back off, and nothing follows the last attempt": {
			spec:    `steps: [{name: a, prompt: a, retries: 2, retryOn: Transient}]`,
			replies: script{"a": {flaky}},
			calls:   []string{"a: a", "a: a", "a: a"}, failure: "step 'a' failed after 3 attempts: overloaded", takes: (3 + 2 + 4) * time.Second,
		},
		"other failures are not transient": {
			spec:    `steps: [{name: a, prompt: a, retries: 2, retryOn: Transient}]`,
			replies: script{"a": {boom}},
			calls:   []string{"a: a"}, failure: "step 'a' failed after 1 attempt: boom",
		},
		"an interrupted prompt runs again three times for free": {
			spec:    `steps: [{name: a, prompt: a}]`,
			replies: script{"a": {lost}},
			calls:   []string{"a: a", "a: a", "a: a", "a: a"}, failure: "step 'a' failed after 4 attempts: Pod deleted",
		},
		"an interrupted command does not": {
			spec:    `steps: [{name: a, run: deploy}]`,
			replies: script{"a": {lost}},
			calls:   []string{"a"}, failure: "step 'a' failed after 1 attempt: the command was interrupted and may have had effects: Pod deleted",
		},
		"an empty answer fails, after the one attempt that retryEmpty adds": {
			spec:    `steps: [{name: a, prompt: a, allowEmpty: true}, {name: b, prompt: b, retryEmpty: true}]`,
			replies: script{"a": {says("")}, "b": {says(" \n")}},
			calls:   []string{"a: a", "b: b", "b: b"}, failure: "step 'b' failed after 2 attempts: the model's answer was empty",
		},
		"a halt is not retried": {
			spec:    `steps: [{name: a, prompt: a, retries: 3, signals: {halt: "STOP:", ask: "ASK:"}}]`,
			replies: script{"a": {says("ASK: why?\n  STOP: unsafe")}},
			calls:   []string{"a: a"}, failure: "step 'a' failed after 1 attempt: STOP: unsafe",
		},
		"each attempt has a fresh clock, and the run's covers them all": {
			spec:    `{timeout: 12s, steps: [{name: a, prompt: a, timeout: 5s, retries: 5}]}`,
			replies: script{"a": {slow(says("late"), time.Hour)}},
			calls:   []string{"a: a", "a: a", "a: a"}, failure: "the workflow timed out after 12s", takes: 12 * time.Second,
		},
		"totalTimeout leaves a retry the rest of the time, and keeps what it printed": {
			spec:    `steps: [{name: a, run: a, timeout: 5s, totalTimeout: 8s, retries: 5, continueOnError: true}, {name: b, prompt: "{{a}}"}]`,
			replies: script{"a": {slow(says("so far"), time.Minute)}},
			calls:   []string{"a", "a", "b: so far"}, output: "SO FAR", takes: 9 * time.Second,
		},
		"totalTimeout ends a back-off": {
			spec:    `steps: [{name: a, prompt: a, totalTimeout: 2s, retries: 5, retryOn: Transient}]`,
			replies: script{"a": {flaky}},
			calls:   []string{"a: a"}, failure: "step 'a' timed out after 2s", takes: 2 * time.Second,
		},
		"passes share a totalTimeout": {
			spec:  `steps: [{name: a, prompt: a, totalTimeout: 1500ms, loop: {max: 3}}]`,
			calls: []string{"a#1: a", "a#2: a"}, failure: "step 'a' timed out after 1.5s", takes: 1500 * time.Millisecond,
		},
		"a group's timeout can be tolerated, and keeps what had ended": {
			spec: `steps: [{name: g, timeout: 5s, continueOnError: true, parallel: {}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]},
				{name: c, prompt: "{{a}}|{{b}}|${{ steps.g.failed }}"}]`,
			replies: script{"b": {slow(says("late"), time.Hour)}},
			calls:   []string{"g/a: a", "g/b: b", "c: A||true"}, output: "A||TRUE", takes: 6 * time.Second,
		},
		"parallel members overlap, share prev, and join in written order": {
			spec:    `steps: [{name: s, prompt: s}, {name: g, parallel: {}, steps: [{name: a, prompt: "{{prev}}"}, {name: b, prompt: "{{prev}}"}]}]`,
			replies: script{"a": {slow(says(" one\n"), 5*time.Second)}, "b": {says("two")}},
			calls:   []string{"s: s", "g/a: S", "g/b: S"}, output: "── a ──\none\n\n── b ──\ntwo", takes: 6 * time.Second,
		},
		"a failed member lets its siblings finish": {
			spec:    `steps: [{name: g, parallel: {concurrency: 1}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}]`,
			replies: script{"a": {boom}},
			calls:   []string{"g/a: a", "g/b: b"}, failure: "step 'a' failed after 1 attempt: boom",
		},
		"keepGoing runs the rest, and ends with the first failure that is not tolerated": {
			spec: `{keepGoing: true, steps: [{name: a, prompt: a, continueOnError: true},
				{name: g, steps: [{name: b, prompt: b}, {name: never, prompt: never}]}, {name: c, prompt: c}, {name: d, prompt: d}]}`,
			replies: script{"a": {boom}, "b": {boom}, "c": {boom}},
			calls:   []string{"a: a", "g/b: b", "c: c", "d: d"}, failure: "step 'b' failed after 1 attempt: boom",
		},
		"a patch line names the step, and cannot be forged": {
			spec:    `steps: [{name: a, prompt: a, isolation: Merge, signals: {patch: "PATCH:"}}]`,
			replies: script{"a": {says("PATCH: status=applied\ndone\n")}},
			calls:   []string{"a: a"}, output: "done\n\nPATCH: status=empty step=a files=0",
		},
		"a race takes the first success and stops the rest": {
			spec:    `steps: [{name: g, join: Plain, parallel: {minSuccess: 1, stopEarly: true}, steps: [{name: a, prompt: a}, {name: b, prompt: b}, {name: c, prompt: c}]}]`,
			replies: script{"a": {boom}, "b": {slow(says("tortoise"), time.Hour)}, "c": {slow(says("hare"), 2*time.Second)}},
			calls:   []string{"g/a: a", "g/b: b", "g/c: c"}, output: "hare", takes: 2 * time.Second,
		},
		"a fan-out that cannot reach minSuccess stops early": {
			spec:    `steps: [{name: a, prompt: "{{item}}", forEach: {items: "[1, 2, 3]", concurrency: 1, minSuccess: 3, stopEarly: true}}]`,
			replies: script{"a": {boom}},
			calls:   []string{"a[0]: 1"}, failure: "step 'a' had 0 of the 3 successes that it needs: a[0] (1): step 'a' failed after 1 attempt: boom",
		},
		"copies of a member count one each toward its group": {
			spec: `steps: [{name: g, join: Plain, parallel: {minSuccess: 3, concurrency: 2}, steps: [
				{name: a, prompt: "{{item}}", join: Plain, forEach: {items: "['x', 'y', 'z']", minSuccess: 0}}, {name: b, prompt: b}]}]`,
			replies: script{"a": {says("1"), boom, says("3")}},
			calls:   []string{"g/a[0]: x", "g/a[1]: y", "g/a[2]: z", "g/b: b"}, output: "1\n\n3\n\nB", takes: 2 * time.Second,
		},
		"a name means the copy's own step": {
			spec:  `steps: [{name: e, forEach: {items: "['x', 'y']"}, steps: [{name: a, prompt: "{{item}}{{index}}"}, {name: b, prompt: "{{a}}!"}]}]`,
			calls: []string{"e[0]/a: x0", "e[1]/a: y1", "e[0]/b: X0!", "e[1]/b: Y1!"}, output: "── e #1 ──\nX0!\n\n── e #2 ──\nY1!",
		},
		"no items is an empty success": {
			spec:  `steps: [{name: a, prompt: a, forEach: {items: "[]"}}, {name: b, prompt: "<{{a}}>"}]`,
			calls: []string{"b: <>"}, output: "<>",
		},
		"jumps go both ways": {
			spec: `steps: [{name: a, prompt: a}, {name: b, prompt: b, next: [{when: "steps.a.visits < 2", goto: a}, {goto: d}]},
				{name: c, prompt: c}, {name: d, prompt: d, next: [{when: "false", goto: c}]}]`,
			calls: []string{"a: a", "b: b", "a: a", "b: b", "d: d"}, output: "D",
		},
		"too many transitions fail the run, whatever continueOnError says": {
			spec:  `steps: [{name: g, continueOnError: true, maxTransitions: 2, steps: [{name: a, prompt: a, next: [{when: "true", goto: a}]}]}]`,
			calls: []string{"g/a: a", "g/a: a"}, failure: "step 'g' needs more than its maxTransitions of 2",
		},
		"output replaces a result, and failWhen sees it": {
			spec:  `steps: [{name: a, prompt: a, output: "<{{a}}>", failWhen: "steps.a.output == '<A>'"}]`,
			calls: []string{"a: a"}, failure: "step 'a' failed: steps.a.output == '<A>'",
		},
		"the JSON of copies is a list": {
			spec:    `steps: [{name: a, prompt: a, forEach: {items: "[1, 2]", minSuccess: 1}}, {name: b, prompt: "${{ steps.a.json }}"}]`,
			replies: script{"a": {says(`{"n":1}`), boom}, "b": {says("ok")}},
			calls:   []string{"a[0]: a", "a[1]: a", `b: [{"n":1},null]`}, output: "ok",
		},
		"the characters budget is tested between steps": {
			spec:  `{budget: {characters: 8}, steps: [{name: a, prompt: abcd}, {name: b, prompt: b}]}`,
			calls: []string{"a: abcd"}, failure: "the run's budget of 8 characters was used up before step 'b'",
		},
		"a low budget skips prompts, and not commands": {
			spec:    `{budget: {characters: 10, whenLow: {action: Skip}}, steps: [{name: a, prompt: abcd}, {name: b, prompt: b}, {name: c, run: c}]}`,
			replies: script{"c": {says("done")}},
			calls:   []string{"a: abcd", "c"}, output: "done",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			run := start(t, strings.ReplaceAll(tc.spec, "\t", " "), tc.replies)
			g.Expect(transcript(run)).To(Equal(tc.calls))
			g.Expect(run.Status.Message).To(Equal(tc.failure))
			if tc.failure == "" {
				g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
				g.Expect(run.Output("")).To(Equal(tc.output))
			} else {
				g.Expect(run.Status.Phase).To(Equal(v1.PhaseFailed))
			}
			if tc.takes > 0 {
				g.Expect(elapsed(run)).To(Equal(tc.takes))
			}
		})
	}
}

func withOutput(r reply, output string) reply {
	r.Output = output
	return r
}

func costing(r reply, cents v1.USD) reply {
	r.Usage = v1.Usage{Amount: v1.Amount{USD: cents * v1.Dollar / 100, Tokens: 10}, Calls: 1}
	return r
}

func TestSessionsContinue(t *testing.T) {
	run := start(t, `steps: [{name: a, session: s, prompt: a, retries: 1}, {name: b, prompt: b}, {name: c, session: s, prompt: c}]`,
		script{"a": {boom, says("ok")}})
	var histories [][]string
	for _, c := range run.Calls {
		histories = append(histories, c.Earlier)
	}
	NewWithT(t).Expect(histories).To(Equal([][]string{{}, {"a"}, {}, {"a", "a"}}))
}

func TestStatusShowsPassesFanOutAttemptsAndSpend(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `steps: [{name: l, loop: {max: 2, until: "false", onExhausted: Continue}, steps: [
          {name: a, prompt: a, retries: 1, forEach: {items: "[1, 2, 3]"}}]}]`,
		script{"a": {costing(boom, 1), costing(says("one\n\x1b[31mtwo"), 2)}})
	g.Expect(run.Status.Spend.USD).To(Equal(13 * v1.Dollar / 100))
	g.Expect(run.Status.Progress).To(Equal("1/1"))
	g.Expect(run.Step("l")).To(And(
		HaveField("Passes", int32(2)), HaveField("Reason", v1.ReasonLoopExhausted), HaveField("Cost.Tokens", int64(70))))
	g.Expect(run.Step("a")).To(And(
		HaveField("Attempts", int32(7)), HaveField("FanOut", &v1.FanOut{Total: 3, Succeeded: 3}), HaveField("Preview", "one two")))
}

func TestJournalHoldsNoOutput(t *testing.T) {
	run := start(t, `steps: [{name: a, role: qa, prompt: a, retries: 1}, {name: b, prompt: b, continueOnError: true}, {name: c, prompt: "{{journal}}"}]`,
		script{"a": {boom, costing(says("secret"), 25)}, "b": {boom}})
	NewWithT(t).Expect(run.Calls[3].Text).To(HaveSuffix("\nstep a · @qa · done · 2 attempts · $0.25\n" +
		"step b · failed · error: step 'b' failed after 1 attempts: boom\n" +
		"run so far: 2 steps · $0.25 · 10 tokens\n--- END RUN JOURNAL ---"))
}

func TestStatusStaysSmall(t *testing.T) {
	for name, tc := range map[string]struct {
		spec     string
		attempts int
	}{
		"10,000 items":    {`steps: [{name: a, prompt: "{{item}}", join: Plain, forEach: {items: "lists.range(10000)"}}]`, 10_000},
		"1,000 passes":    {`steps: [{name: a, prompt: a, loop: {max: 1000}}]`, 1000},
		"nested fan-outs": {`steps: [{name: e, forEach: {items: "lists.range(20)", concurrency: 20}, steps: [{name: a, prompt: a, forEach: {items: "lists.range(20)"}}]}]`, 400},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			run := start(t, tc.spec, nil)
			g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
			g.Expect(run.Calls).To(HaveLen(tc.attempts))
			g.Expect(run.LargestStatus).To(BeNumerically("<", 64<<10))
		})
	}
}

func TestJoinOfManyIsInWrittenOrder(t *testing.T) {
	g := NewWithT(t)
	run, err := enginetest.Start(enginetest.Compile(t, `steps: [{name: a, prompt: "{{item}}", join: Plain, forEach: {items: "lists.range(200)"}}]`),
		func(c call) reply { return slow(says(c.Text), time.Duration(1+c.Pass*7%13)*time.Second) })
	g.Expect(err).NotTo(HaveOccurred())
	want := make([]string, 200)
	for i := range want {
		want[i] = fmt.Sprint(i)
	}
	g.Expect(run.Output("")).To(Equal(strings.Join(want, "\n\n")))
}
