package engine_test

import (
	"cmp"
	"maps"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/workflow/program"
)

func resume(t *testing.T, ended *enginetest.Run, spec string) *enginetest.Run {
	t.Helper()
	g := NewWithT(t)
	g.Expect(ended.Status.Phase).To(BeElementOf(v1.PhaseFailed, v1.PhaseCancelled))
	run, err := ended.Resume(enginetest.Compile(t, spec), "", script{}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	return run
}

func paths(run *enginetest.Run) (paths []string) {
	for _, c := range run.Calls {
		if !program.IsInternal(c.Step) {
			paths = append(paths, string(c.Path))
		}
	}
	return paths
}

func TestWhatAResumeRunsAgain(t *testing.T) {
	const (
		last         = ", {name: z, prompt: z}]"
		inMinSuccess = `steps: [{name: p, parallel: {minSuccess: 1}, steps: [
			{name: a, prompt: a}, {name: m, timeout: 5s, steps: [{name: b, prompt: b, continueOnError: true}]}]}, {name: c, prompt: c}`
		backingOff = `steps: [{name: g, timeout: 2s, continueOnError: true, steps: [
			{name: a, prompt: a, retries: 1, retryOn: Transient, continueOnError: true}, {name: b, prompt: b}]}`
	)
	late := reply{Result: says("late").Result, Takes: 2 * time.Second, Unstoppable: true}
	for name, tc := range map[string]struct {
		spec, corrected string
		replies         script
		again           []string
	}{
		"only the failure": {
			spec: "steps: [{name: a, prompt: a}" + last, again: []string{"z"},
		},
		"not a failure with continueOnError": {
			spec: "steps: [{name: a, prompt: a, continueOnError: true}" + last, replies: script{"a": {boom}}, again: []string{"z"},
		},
		"not a failure that minSuccess got past": {
			spec:    "steps: [{name: a, prompt: a, forEach: {items: '[1, 2]', minSuccess: 1}}" + last,
			replies: script{"a": {boom, says("x")}}, again: []string{"z"},
		},
		"the failed copy, and not the failure that another copy got past": {
			spec: `steps: [{name: g, forEach: {items: '[1, 2]', concurrency: 1}, steps: [
				{name: p, parallel: {minSuccess: 1}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}]}]`,
			replies: script{"a": {boom}, "b": {says("x"), boom}}, again: []string{"g[1]/p/a", "g[1]/p/b"},
		},
		"every failure that keepGoing went past": {
			spec:      "keepGoing: true\nsteps: [{name: a, prompt: a, failWhen: 'true'}" + last,
			corrected: "keepGoing: true\nsteps: [{name: a, prompt: a}" + last, again: []string{"z"},
		},
		"not the loser of a dead heat, in any copy": {
			spec: `steps: [{name: g, forEach: {items: '[1, 2]'}, steps: [
				{name: p, parallel: {minSuccess: 1, stopEarly: true}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]},
				{name: c, prompt: '{{p}}'}]}` + last,
			replies: script{"a": {late}}, again: []string{"z"},
		},
		"not a result that came after another member had failed": {
			spec:    "steps: [{name: p, parallel: {stopEarly: true}, steps: [{name: a, prompt: a}" + last + "}]",
			replies: script{"a": {late}}, again: []string{"p/z"},
		},
		"not a tolerated timeout, whatever the group is now called": {
			spec:      "steps: [{name: g, timeout: 5s, continueOnError: true, steps: [{name: a, prompt: a}]}" + last,
			corrected: "steps: [{name: g, displayName: G, timeout: 5s, continueOnError: true, steps: [{name: a, prompt: a}]}" + last,
			replies:   script{"a": {slow(says("x"), time.Minute)}}, again: []string{"z"},
		},
		"what a group's timeout stopped, once that is longer": {
			spec:      "steps: [{name: g, timeout: 5s, continueOnError: true, steps: [{name: a, prompt: a}]}" + last,
			corrected: "steps: [{name: g, timeout: 9s, continueOnError: true, steps: [{name: a, prompt: a}]}" + last,
			replies:   script{"a": {slow(says("x"), time.Minute)}}, again: []string{"g/a", "z"},
		},
		"not an attempt that ran into its own timeout": {
			spec:    "steps: [{name: a, prompt: a, timeout: 5s, continueOnError: true}" + last,
			replies: script{"a": {slow(says("x"), time.Minute)}}, again: []string{"z"},
		},
		"not what ended before a failure stopped its group": {
			spec: `steps: [{name: g, continueOnError: true, parallel: {stopEarly: true}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]},
				{name: c, prompt: '{{g}}'}` + last,
			replies: script{"a": {slow(boom, time.Minute)}}, again: []string{"z"},
		},
		"not a timeout that minSuccess got past": {
			spec: inMinSuccess + last, replies: script{"b": {slow(says("x"), time.Minute)}}, again: []string{"z"},
		},
		"a timeout that left too few successes, whatever continueOnError says inside": {
			spec: inMinSuccess + last, replies: script{"a": {boom}, "b": {slow(says("x"), time.Minute)}}, again: []string{"p/a", "p/m/b", "c", "z"},
		},
		"not a leaf that a tolerated timeout stopped between its attempts": {
			spec: backingOff + last, replies: script{"a": {flaky}}, again: []string{"z"},
		},
		"such a leaf, once the timeout is longer": {
			spec: backingOff + last, corrected: strings.Replace(backingOff, "2s", "9s", 1) + last,
			replies: script{"a": {flaky}}, again: []string{"g/a", "g/b", "z"},
		},
		"a failure that minSuccess allowed and failWhen did not": {
			spec:  "steps: [{name: g, parallel: {minSuccess: 1}, failWhen: steps.z.failed, steps: [{name: a, prompt: a}" + last + "}]",
			again: []string{"g/z"},
		},
		"such a copy": {
			spec:    `steps: [{name: a, prompt: a, forEach: {items: '[1, 2]', minSuccess: 1}, failWhen: "'' in steps.a.outputs"}]`,
			replies: script{"a": {says("x"), boom}}, again: []string{"a[1]"},
		},
		"such a failure in the last pass of an exhausted loop": {
			spec:  "steps: [{name: g, parallel: {minSuccess: 1}, loop: {max: 2, until: steps.z.succeeded}, steps: [{name: a, prompt: a}" + last + "}]",
			again: []string{"g#2/z"},
		},
		"an attempt whose timeout has been removed": {
			spec:      "steps: [{name: a, prompt: a, timeout: 5s, continueOnError: true}" + last,
			corrected: "steps: [{name: a, prompt: a, continueOnError: true}" + last,
			replies:   script{"a": {slow(says("x"), time.Minute)}}, again: []string{"a", "z"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			replies := script{"z": {boom}}
			maps.Copy(replies, tc.replies)
			run := resume(t, start(t, tc.spec, replies), cmp.Or(tc.corrected, tc.spec))
			g := NewWithT(t)
			g.Expect(paths(run)).To(Equal(tc.again))
			g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
		})
	}
}

func TestManyFailuresAreAllRunAgainAndKeepTheStatusSmall(t *testing.T) {
	const spec = "steps: [{name: a, prompt: a, forEach: {items: 'lists.range(2000)'}}]"
	g := NewWithT(t)
	ended, err := enginetest.Start(enginetest.Compile(t, spec), func(c call) reply {
		if c.Attempt%2 == 0 {
			return boom
		}
		return says("x")
	})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(ended.LargestStatus).To(BeNumerically("<", 10_000))
	g.Expect(resume(t, ended, spec).Calls).To(HaveLen(1000))
}

func TestAFailureThatASuccessorNeverReachedIsStillRunAgain(t *testing.T) {
	const spec = "steps: [{name: a, prompt: a}, {name: b, prompt: b, approval: {}}]"
	g := NewWithT(t)
	first := start(t, spec, script{"b": {boom}})
	g.Expect(first.Decide(v1.ActionApprove, "")).To(Succeed())
	second := resume(t, first, spec)
	g.Expect(second.Go(engine.Stopped{Cause: v1.Cause{Reason: v1.ReasonCancelled}})).To(Succeed())

	third := resume(t, second, spec)
	g.Expect(third.Decide(v1.ActionApprove, "")).To(Succeed())
	g.Expect(paths(third)).To(Equal([]string{"b"}))
	g.Expect(third.Status.Phase).To(Equal(v1.PhaseSucceeded))
}

func TestAFailureUnderContinueOnErrorIsUsedAgainThoughItsGroupNeverEnded(t *testing.T) {
	const spec = "steps: [{name: g, continueOnError: true, parallel: {}, steps: [{name: a, prompt: a}, {name: b, prompt: b, approval: {}}]}]"
	cancellation := v1.Cause{Reason: v1.ReasonCancelled}
	for name, end := range map[string]func(Gomega, *enginetest.Run){
		"cancelled": func(g Gomega, run *enginetest.Run) {
			g.Expect(run.Go(engine.Stopped{Cause: cancellation})).To(Succeed())
		},
		"aborted": func(_ Gomega, run *enginetest.Run) { engine.Abort(&run.Status, run.Now, cancellation) },
	} {
		t.Run(name, func(t *testing.T) {
			g, first := NewWithT(t), start(t, spec, script{"a": {boom}})
			end(g, first)
			second := resume(t, first, spec)
			g.Expect(second.Decide(v1.ActionApprove, "")).To(Succeed())
			g.Expect(paths(second)).To(Equal([]string{"g/b"}))
		})
	}
}

func TestWhatFollowsAToleratedFailureInAFanRunsAgainWithIt(t *testing.T) {
	for name, tc := range map[string]struct{ fan, again string }{
		"a member":         {`{name: p, parallel: {}, steps: [{name: a, prompt: a, continueOnError: true}, {name: b, prompt: b}]}`, "p/a"},
		"under minSuccess": {`{name: p, parallel: {minSuccess: 1}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}`, "p/a"},
		"a copy":           {`{name: a, prompt: a, continueOnError: true, forEach: {items: '[1]'}}`, "a[0]"},
	} {
		t.Run(name, func(t *testing.T) {
			g, replies := NewWithT(t), script{"a": {boom}}
			ended := start(t, "steps: ["+tc.fan+", {name: z, prompt: z}]", replies)
			run, err := ended.Resume(ended.Engine.Program, "a", replies.answerer())
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(paths(run)).To(Equal([]string{tc.again, "z"}))
		})
	}
}
