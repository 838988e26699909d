//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
)

var _ = Describe("A run", func() {
	var t *team
	BeforeEach(func() { t = newTeam() })

	It("hands one step's file to the next, each in a Pod of its own", func() {
		t.script(`
replies:
- step: write
  turns:
  - tools: [{name: write, args: {path: note.txt, content: from the first Pod}}]
  - text: Written.`)
		r := t.start(`
steps:
- {name: write, prompt: Write a note.}
- {name: read, run: cat note.txt}`)

		r.succeeds()
		Expect(r.output()).To(Equal("from the first Pod"))
		Eventually(func() sets.Set[string] {
			workers := sets.New[string]()
			for _, state := range t.runs.all() {
				for _, live := range engine.Running(&state.Status) {
					workers.Insert(live.Worker)
				}
			}
			return workers
		}).Should(HaveLen(2))
		Eventually(t.livePods).Should(BeEmpty())
	})

	It("follows the needs of its steps, and runs its finally steps when it is cancelled", func() {
		r := t.start(`
parallel: {}
steps:
- {name: serve, needs: [left, right], run: "echo {{left}}{{right}} > state; touch serving; sleep 600"}
- {name: left, run: printf L}
- {name: right, run: printf R}
finally:
- {name: report, run: "echo ${{ run.phase }} $(cat state)"}`)
		r.awaits(HaveField("State.Attempts", int32(3)))
		r.podThatMade("serving")

		must(t.baton("cancel", r.Name))
		r.awaits(And(HaveField("Phase", v1.PhaseCancelled), haveStep("report", HaveField("Attempts", int32(1)), HaveField("Preview", "Cancelled LR"))))
		Eventually(t.livePods).Should(BeEmpty())
	})

	It("applies only the winner's patch in a race of writers", func() {
		r := t.start(`
steps:
- name: race
  forEach: {items: "['a', 'b', 'c']", minSuccess: 1, stopEarly: true}
  join: Plain
  isolation: Merge
  run: touch {{item}}; printf %s {{item}}
- {name: compare, run: 'test "$(ls)" = {{race}}'}`)

		r.succeeds()
	})

	It("starts the next step's Pod while the present step runs", func() {
		r := t.start(`
steps:
- {name: first, run: "touch waiting; until [ -e go ]; do sleep 0.1; done"}
- {name: second, run: uname -n}`)
		first := r.podThatMade("waiting")
		var spare corev1.Pod
		Eventually(t.livePods).Should(ContainElement(
			And(HaveField("Name", Not(Equal(first.Name))), HaveField("Status.Phase", corev1.PodRunning)), &spare))

		// The step may end, and take its Pod with it, before kubectl does.
		_, _ = t.kubectl("", "exec", first.Name, "--", "touch", "go")
		r.succeeds()
		Expect(r.output()).To(HavePrefix(spare.Name))
	})

	It("leaves a loop when its condition holds", func() {
		t.script(`
replies:
- {pass: 3, text: READY}
default: {text: NOT READY}`)
		r := t.start(`
steps:
- name: check
  loop: {max: 5, until: 'steps.check.output.matches("(?m)^READY")'}
  prompt: Is it ready?`)

		r.succeeds()
		Expect(r.Status).To(haveStep("check", HaveField("Passes", int32(3))))
		Expect(r.Status.Spend.Calls).To(BeEquivalentTo(3))
	})

	It("retries a step that failed", func() {
		r := t.start(`
steps:
- {name: flaky, retries: 2, run: "[ -e tried ] || { touch tried; exit 1; }"}`)

		r.succeeds()
		Expect(r.attempts()).To(HaveExactElements(haveFailed(v1.ReasonCommandFailed), haveSucceeded()))
	})

	It("runs parallel steps at once, on the node of their ReadWriteOnce workspace", func() {
		// No member can end before all four have begun.
		r := t.start(`
workspace: {accessMode: ReadWriteOnce}
steps:
- name: meet
  parallel: {}
  steps:
  - {name: a, run: &meet 'touch "here-$(uname -n)"; until [ "$(ls here-* | wc -l)" = 4 ]; do sleep 0.1; done'}
  - {name: b, run: *meet}
  - {name: c, run: *meet}
  - {name: d, run: *meet}`)

		r.succeeds()
		nodes := sets.New[string]()
		for _, pod := range t.pods.all() {
			nodes.Insert(pod.Spec.NodeName)
			// One node is no proof on a cluster that has only one.
			Expect(pod.Spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution).To(
				ContainElement(HaveField("TopologyKey", corev1.LabelHostname)))
		}
		Expect(nodes.Delete("")).To(HaveLen(1))
	})

	It("stops at its budget, and never passes it", func() {
		t.script(`default: {text: More., usage: {input: 100, output: 900}}`)
		r := t.start(`
budget: {usd: 0.02}
steps:
- {name: spend, loop: {max: 100}, prompt: Go on.}`)

		r.failsWith(v1.ReasonBudgetExceeded)
		Expect(r.Status.Spend.Calls).To(BeNumerically(">", 1))
		Expect(r.Status.Spend.USD).To(BeNumerically("<=", v1.Dollars(0.02)))
	})

	It("brings its agent into the user's image", func() {
		t.script(`default: {echo: true}`)
		r := t.start(`
defaults: {pod: {image: "` + busyboxImage + `"}}
steps:
- {name: which, run: 'touch "$HOME/file" && busybox | head -n 1'}
- {name: say, prompt: "{{which}}"}`)

		r.succeeds()
		Expect(r.output()).To(HavePrefix("BusyBox"))
	})
})
