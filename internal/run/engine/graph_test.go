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

func TestAMemberStartsWhenItsNeedsHaveEnded(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `{parallel: {}, output: "{{docs}}", steps: [
		{name: docs, needs: [test, plan], prompt: "{{build}} {{prev}}"},
		{name: plan, prompt: plan}, {name: build, prompt: build}, {name: test, needs: [build], prompt: "{{prev}} test"}]}`,
		script{"plan": {slow(says("P"), 5*time.Second)}})
	g.Expect(transcript(run)).To(Equal([]string{"plan: plan", "build: build", "test: BUILD test", "docs: BUILD P"}))
	g.Expect(run.Output("")).To(Equal("BUILD P"))
	g.Expect(elapsed(run)).To(Equal(6 * time.Second))
}

func TestAFailureSkipsOnlyWhatNeedsIt(t *testing.T) {
	g := NewWithT(t)
	const spec = `{parallel: {}, steps: [
		{name: a, prompt: a, isolation: ReadOnly}, {name: b, needs: [a], prompt: b}, {name: c, needs: [b], prompt: c},
		{name: tolerated, prompt: t, continueOnError: true}, {name: unwanted, when: "false", prompt: u},
		{name: d, needs: [tolerated, unwanted], prompt: "${{ steps.tolerated.failed && steps.unwanted.skipped }}"}]}`
	run := start(t, spec, script{"a": {boom}, "tolerated": {boom}})
	g.Expect(transcript(run)).To(Equal([]string{"a: a", "tolerated: t", "d: true"}))
	g.Expect(run.Status.Message).To(HavePrefix("step 'a' failed"))
	g.Expect(run.Step("c")).To(And(HaveField("Phase", v1.PhaseSkipped), HaveField("Message", "it needs step 'b', which did not succeed")))

	successor, err := run.Resume(run.Engine.Program, "", script{}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(transcript(successor)).To(Equal([]string{"a: a", "b: b", "c: c"}))

	again, err := successor.Resume(run.Engine.Program, "b", script{}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(transcript(again)).To(Equal([]string{"b: b", "c: c"}))
}

func TestAMemberSeesNoSiblingThatItDoesNotNeed(t *testing.T) {
	run := start(t, `{parallel: {}, steps: [{name: early, prompt: e}, {name: a, prompt: a}, {name: b, needs: [a], prompt: "{{journal}}"}]}`,
		script{"a": {slow(says("A"), time.Minute)}})
	NewWithT(t).Expect(run.Calls[2].Text).To(And(ContainSubstring("step a "), Not(ContainSubstring("step early"))))
}

func TestEveryStepOfAParallelWorkflowWaitsForTheClone(t *testing.T) {
	g := NewWithT(t)
	p := enginetest.CompileForCluster(t, `{workspace: {git: {url: "https://example.com/a.git"}}, parallel: {minSuccess: 1, stopEarly: true},
		steps: [{name: b, needs: [a], prompt: b}, {name: a, prompt: a}]}`)
	run, err := enginetest.Start(p, script{"$clone": {says("cloned")}}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(transcript(run)).To(Equal([]string{"$clone", "a: a"}))
	g.Expect(run.Output("")).To(Equal("── a ──\nA"))

	run, err = enginetest.Start(p, script{"$clone": {boom}}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(run).To(And(HaveField("Calls", HaveLen(1)), HaveField("Status.Reason", v1.ReasonModelError)))
}

// layered is a graph of 500 steps in layers of the given widths, which repeat. Each step needs the
// whole layer before its own, and reads one of those.
func layered(widths ...int) string {
	var steps, before []string
	for layer := 0; len(steps) < 500; layer++ {
		var names []string
		for range widths[layer%len(widths)] {
			name, reads := fmt.Sprint("s", len(steps)), "input"
			if before != nil {
				reads = before[len(names)%len(before)]
			}
			steps = append(steps, fmt.Sprintf(`{name: %s, needs: [%s], prompt: "{{%s}}"}`, name, strings.Join(before, ","), reads))
			names = append(names, name)
		}
		before = names
	}
	return "{parallel: {}, steps: [" + strings.Join(steps, ",") + "]}"
}

// The summaries of 500 steps take about 55 kB in any workflow, and each attempt in flight about 0.3 kB.
func TestTheStatusOfALargeGraphStaysSmall(t *testing.T) {
	for name, tc := range map[string]struct {
		spec      string
		takes     time.Duration
		kilobytes int
	}{
		"a chain": {layered(1), 500 * time.Second, 96},
		"wide":    {layered(1, 498), 4 * time.Second, 144},
		"layered": {layered(20), 25 * time.Second, 96},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			run := start(t, tc.spec, nil)
			t.Log(run.LargestStatus)
			g.Expect(run.Status.Progress).To(Equal("500/500"))
			g.Expect(elapsed(run)).To(Equal(tc.takes))
			g.Expect(run.LargestStatus).To(BeNumerically("<", tc.kilobytes<<10))
		})
	}
}
