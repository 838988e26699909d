package engine_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

const report = `{name: report, prompt: "${{ run.phase }}|${{ run.message }}"}`

var cancellation = engine.Stopped{Cause: v1.Cause{Reason: v1.ReasonCancelled, Message: "cancelled"}}

func TestFinallyFollowsEveryEnd(t *testing.T) {
	overBudget := reply{}
	overBudget.Failure = &v1.Cause{Reason: v1.ReasonBudgetExceeded, Message: "spent", Fatal: true}
	for name, tc := range map[string]struct {
		fields, step string
		reply        reply
		told         string
	}{
		"success":        {reply: says("ok"), told: "Succeeded|"},
		"failure":        {reply: boom, told: "Failed|step 'a' failed after 1 attempt: boom"},
		"a spent budget": {reply: overBudget, told: "Failed|step 'a' failed after 1 attempt: spent"},
		"timeout":        {fields: "timeout: 1m,", reply: slow(says("ok"), time.Hour), told: "Failed|the workflow timed out after 1m0s"},
		"failWhen":       {fields: "failWhen: 'true',", reply: says("ok"), told: "Failed|the workflow failed: true"},
		"rejection":      {step: "approval: {},", told: "Failed|step 'a' was rejected by tester: no"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			run := start(t, `{`+tc.fields+` steps: [{name: a, `+tc.step+` prompt: a}], finally: [`+report+`]}`,
				script{"a": {tc.reply}, "report": {slow(says("reported"), 2*time.Minute)}})
			if tc.step != "" {
				g.Expect(run.Decide(v1.ActionReject, "no")).To(Succeed())
			}
			g.Expect(run.Calls[len(run.Calls)-1].Text).To(Equal(tc.told))
			g.Expect(run.Step("report")).To(And(HaveField("Phase", v1.PhaseSucceeded), HaveField("Attempts", int32(1))))
			g.Expect(string(run.Status.Phase) + "|" + run.Status.Message).To(Equal(tc.told))
			g.Expect(run.Output("")).NotTo(Equal("reported"))
		})
	}
}

func TestAFailedFinallyStepFailsTheGroupAndTheRestStillRun(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `{steps: [{name: a, prompt: a}], finally: [{name: hangs, prompt: h}, {name: strict, require: "false", prompt: s}, `+report+`]}`,
		script{"hangs": {slow(says("late"), time.Hour)}})
	g.Expect(run.Calls[2].Text).To(HavePrefix("Failed|step 'hangs' failed"))
	g.Expect(run.Status.Reason).To(Equal(v1.ReasonTimeout))
	g.Expect(elapsed(run)).To(Equal(5*time.Minute + 2*time.Second))
}

func TestAGroupThatNeverBeganHasNoFinally(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `steps: [{name: g, when: "false", steps: [{name: a, run: a}], finally: [{name: b, run: b}]},
		{name: h, approval: {}, steps: [{name: c, run: c}], finally: [{name: d, run: d}]}]`, nil)
	g.Expect(run.Decide(v1.ActionReject, "")).To(Succeed())
	g.Expect(run).To(And(HaveField("Calls", BeEmpty()), HaveField("Status.Phase", v1.PhaseFailed)))
}

const nestedFinally = `{steps: [{name: g, steps: [{name: a, run: a}], finally: [{name: inner, run: i, pod: {image: inner}}]}, {name: b, run: b}],
	finally: [{name: ask, approval: {}, run: x}, ` + report + `, {name: last, run: l}]}`

func TestACancelledRunRunsEachFinallyFromTheInsideOut(t *testing.T) {
	g := NewWithT(t)
	run, _ := running(t, nestedFinally)
	g.Expect(run.Apply(cancellation)).To(Succeed())
	g.Expect(run.Engine.Ahead(&run.Status, engine.Horizon{})).To(ConsistOf(HaveField("Shape.Pod.Image", "inner")))
	var messages []string
	// A runner repeats the cancellation with every write.
	for event := engine.Event(cancellation); event != nil; {
		g.Expect(run.Apply(event)).To(Succeed())
		g.Expect(run.Apply(cancellation)).To(Succeed())
		g.Expect(run.Status.Waits).To(BeEmpty())
		messages = append(messages, run.Status.Message)
		event, _ = run.Next()
	}
	g.Expect(messages).To(ContainElements("stopping: cancelled", "stopping: cancelled; waiting for the finally step report"))
	g.Expect(transcript(run)).To(Equal([]string{"g/a", "g/inner", "report: Cancelled|cancelled", "last"}))
	g.Expect(run.Step("inner").Phase).To(Equal(v1.PhaseSucceeded))
	g.Expect(run.Step("ask").Message).To(ContainSubstring("nobody is asked"))
	g.Expect(run.Status.Phase).To(Equal(v1.PhaseCancelled))
}

func TestHoldsDoNotKeepACancelledRunFromEnding(t *testing.T) {
	for reason, want := range map[v1.Reason][]string{
		v1.ReasonQuota:     {"g/a", "g/inner", "last"},
		v1.ReasonRecordCap: {"g/a"},
	} {
		g := NewWithT(t)
		run, _ := running(t, nestedFinally)
		g.Expect(run.Apply(engine.Held{Cause: &v1.Cause{Reason: reason, Message: "full"}})).To(Succeed())
		g.Expect(run.Go(cancellation)).To(Succeed())
		g.Expect(transcript(run)).To(Equal(want))
		g.Expect(run.Step("report").Message).To(Equal("step 'report' could not start: full"))
		g.Expect(run.Status.Phase).To(Equal(v1.PhaseCancelled))
	}
}

func TestARunThatIsCancelledInTheQueueHasNoFinally(t *testing.T) {
	g := NewWithT(t)
	run := enginetest.New(enginetest.Compile(t, nestedFinally), nil)
	for _, event := range []engine.Event{engine.Started{}, engine.Held{Cause: &v1.Cause{Reason: v1.ReasonQueued}}, cancellation} {
		g.Expect(run.Apply(event)).To(Succeed())
	}
	g.Expect(run.Status.Phase).To(Equal(v1.PhaseCancelled))
}

func TestOnlyADiscardStopsAFinallyStep(t *testing.T) {
	for discard, want := range map[bool]v1.Phase{false: v1.PhaseSucceeded, true: v1.PhaseCancelled} {
		g := NewWithT(t)
		run, _ := running(t, `{steps: [{name: a, when: "false", run: a}], finally: [{name: b, run: b}]}`)
		g.Expect(run.Go(engine.Stopped{Cause: cancellation.Cause, Discard: discard})).To(Succeed())
		g.Expect([]v1.Phase{run.Step("b").Phase, run.Status.Phase}).To(HaveEach(want))
	}
}

func TestAFinallyStepSpendsUnderItsGroupsBudget(t *testing.T) {
	g := NewWithT(t)
	run, finished := running(t, `steps: [{name: g, budget: {usd: 1}, steps: [{name: a, prompt: a}], finally: [`+report+`]}]`)
	finished.(engine.Finished).Usage.USD = v1.Dollar / 4
	g.Expect(run.Apply(finished)).To(Succeed())
	g.Expect(run.Engine.Desired(&run.Status).Ready[0].Budgets).To(ConsistOf(HaveField("Spent.USD", v1.Dollar/4)))
}

func TestFinallyPushesOnlyAfterSuccess(t *testing.T) {
	const spec = `{workspace: {git: {url: "https://example.com/a.git"}}, steps: [{name: a, prompt: a}], finally: [{name: p, push: {branch: b, message: m}}]}`
	g := NewWithT(t)
	g.Expect(start(t, spec, nil).Step("p").Phase).To(Equal(v1.PhaseSucceeded))
	g.Expect(start(t, spec, script{"a": {boom}}).Step("p").Reason).To(Equal(v1.ReasonPushRefused))
	run, _ := running(t, spec)
	g.Expect(run.Go(cancellation)).To(Succeed())
	g.Expect(run.Step("p").Reason).To(Equal(v1.ReasonPushRefused))
}

func TestAResumeRepeatsTheFinallyOfWhatItRepeats(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `{steps: [
		{name: done, steps: [{name: a, prompt: a, isolation: ReadOnly}], finally: [{name: afterA, prompt: x, isolation: ReadOnly}]},
		{name: broken, parallel: {}, steps: [{name: b, prompt: b, isolation: ReadOnly}], finally: [{name: afterB, prompt: x, isolation: ReadOnly}]}],
		finally: [{name: last, prompt: x, isolation: ReadOnly}]}`, script{"b": {boom}})
	successor, err := run.Resume(run.Engine.Program, "", script{"b": {boom}}.answerer())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(transcript(successor)).To(Equal([]string{"broken/b: b", "broken/afterB: x", "last: x"}))
}

func TestAResumeKeepsATimeoutThatRanOutDuringAFinally(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `steps: [{name: limited, timeout: 10s, continueOnError: true, steps: [
		{name: g, steps: [{name: a, prompt: a}], finally: [{name: slow, prompt: s}]}, {name: never, prompt: never}]}, {name: z, prompt: z}]`,
		script{"slow": {slow(says("done"), time.Minute)}})
	g.Expect(transcript(run)).To(Equal([]string{"limited/g/a: a", "limited/g/slow: s", "z: z"}))
	g.Expect(run.Resume(run.Engine.Program, "", script{}.answerer())).To(HaveField("Calls", BeEmpty()))
}

func TestAUsedWorkflowHasItsOwnFinallyAndCanBeOne(t *testing.T) {
	run := start(t, `{workflows: {w: {steps: [{name: a, prompt: "{{input}}"}], finally: [{name: z, prompt: "${{ run.phase }} {{input}}"}]}},
		steps: [{name: u, uses: w, with: {input: first}}], finally: [{name: f, uses: w, with: {input: "${{ run.phase }}"}}]}`, script{"u.a": {boom}})
	NewWithT(t).Expect(transcript(run)).To(Equal([]string{"u.a: first", "u.z: Failed first", "f.a: Failed", "f.z: Succeeded Failed"}))
}
