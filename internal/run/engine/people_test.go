package engine_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

func TestApprovalIsAskedOnEveryVisitAndStopsTheClock(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `{timeout: 10s, steps: [{name: l, loop: {max: 2}, steps: [{name: a, prompt: a, approval: {message: "Go, {{input}}?"}}]}]}`, nil)
	for _, path := range []string{"l#1/a", "l#2/a"} {
		g.Expect(run.Status.Phase).To(Equal(v1.PhaseWaiting))
		g.Expect(run.Status.Message).To(Equal(path + ": waiting for approval: Go, hi?"))
		g.Expect(run.Engine.Desired(&run.Status)).To(BeZero(), "a waiting run wants no worker and no tick")
		run.Now = run.Now.Add(24 * time.Hour)
		g.Expect(run.Decide(v1.ActionApprove, "")).To(Succeed())
	}
	g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
	g.Expect(run.Step("a").Message).To(Equal("approved by tester"))
}

func TestApprovalEnds(t *testing.T) {
	const spec = `steps: [{name: a, prompt: a, approval: {timeout: 1h}}]`
	g := NewWithT(t)

	rejected := start(t, spec, nil)
	g.Expect(rejected.Decide(v1.ActionReject, "not today")).To(Succeed())
	g.Expect(rejected.Status).To(And(HaveField("Reason", v1.ReasonRejected), HaveField("Message", "step 'a' was rejected by tester: not today")))

	late := start(t, spec, nil)
	late.Now = late.Engine.Desired(&late.Status).Wake
	g.Expect(late.Go(engine.Held{})).To(Succeed())
	g.Expect(late.Status).To(And(HaveField("Message", "step 'a' was not approved within 1h0m0s"), HaveField("Waits", BeEmpty())))
	g.Expect(late.Calls).To(BeEmpty())
}

func TestDecisionsThatHaveNoEffect(t *testing.T) {
	run := start(t, `steps: [{name: a, prompt: a, approval: {}}, {name: b, prompt: b, approval: {approvers: [alice, ops]}}]`, nil)
	first := engine.Decided{ID: "first", DecisionSpec: v1.DecisionSpec{Wait: 1, Action: v1.ActionApprove, User: "bob"}}
	g := NewWithT(t)
	g.Expect(run.Go(first)).To(Succeed())
	before := run.Status.DeepCopy()

	for why, decision := range map[string]v1.DecisionSpec{
		"wait 1 is over":                                              {Wait: 1, Action: v1.ActionApprove, User: "alice"},
		"the run has no wait 3":                                       {Wait: 3, Action: v1.ActionApprove, User: "alice"},
		"bob is not among the approvers: alice, ops":                  {Wait: 2, Action: v1.ActionApprove, User: "bob", Groups: []string{"dev"}},
		"wait 2 (Approval) takes one of [Approve Reject], not Answer": {Wait: 2, Action: v1.ActionAnswer, User: "alice"},
	} {
		g.Expect(run.Apply(engine.Decided{DecisionSpec: decision})).To(MatchError(&engine.Refusal{Why: why}))
	}
	g.Expect(run.Apply(first)).To(Succeed(), "the same decision, delivered again")
	g.Expect(&run.Status).To(Equal(before))

	g.Expect(run.Go(engine.Decided{DecisionSpec: v1.DecisionSpec{Wait: 2, Action: v1.ActionApprove, User: "bob", Groups: []string{"ops"}}})).To(Succeed())
	g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
}

func TestAnAnswerBecomesTheOutput(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `steps: [{name: a, prompt: a, signals: {ask: "ASK:"}}, {name: b, prompt: "{{a}} ${{ steps.a.json }}"}]`,
		script{"a": {says("Hm.\nASK: which one?")}})
	asked := run.Status.StartedAt.DeepCopy()
	asked.Time = asked.Add(time.Second)
	g.Expect(run.Status.Waits).To(ConsistOf(v1.Wait{ID: 1, Reason: v1.ReasonQuestion, Path: "a", Message: "ASK: which one?", Since: asked}))
	g.Expect(run.Decide(v1.ActionAnswer, "the blue one")).To(Succeed())
	g.Expect(transcript(run)).To(Equal([]string{"a: a", "b: the blue one null"}))
}

func TestLowBudget(t *testing.T) {
	spec := func(action string) string {
		return `{budget: {usd: 1, whenLow: {action: ` + action + `}}, steps: [{name: a, prompt: a},
          {name: g, parallel: {}, steps: [{name: b, prompt: b}, {name: c, prompt: c}]}, {name: d, prompt: d}]}`
	}
	replies := script{"a": {costing(says("a"), 80)}, "b": {costing(says("b"), 80)}}
	g := NewWithT(t)

	downgraded := start(t, spec("Downgrade"), replies)
	g.Expect(downgraded.Calls[0].Prompt.Model.ID).To(Equal("default"))
	g.Expect(downgraded.Calls[1].Prompt.Model.ID).To(Equal("fast"))

	asked := start(t, spec("Ask"), replies)
	g.Expect(asked.Status.Waits).To(HaveLen(1), "one wait for both members")
	raise := func(dollars v1.USD) error {
		return asked.Go(engine.Decided{DecisionSpec: v1.DecisionSpec{
			Wait: asked.Status.Waits[0].ID, Action: v1.ActionRaiseBudget, Budget: &v1.Limit{USD: new(dollars * v1.Dollar)},
		}})
	}
	g.Expect(raise(1)).To(MatchError(ContainSubstring("must be above the present $1.00")))
	g.Expect(raise(2)).To(Succeed())
	g.Expect(asked.Status.Waits).To(ConsistOf(HaveField("Path", v1.Path("d"))), "the raised budget is low too")
	g.Expect(asked.Decide(v1.ActionApprove, "")).To(Succeed())
	g.Expect(asked.Status.Phase).To(Equal(v1.PhaseSucceeded))

	refused := start(t, spec("Ask"), replies)
	g.Expect(refused.Decide(v1.ActionReject, "")).To(Succeed())
	g.Expect(refused.Status).To(And(HaveField("Phase", v1.PhaseFailed), HaveField("Waits", BeEmpty())))
}

func TestOneAnswerCanSettleEarlierQuestions(t *testing.T) {
	g := NewWithT(t)
	run, err := enginetest.Start(enginetest.Compile(t, `{defaults: {signals: {ask: "?"}}, steps: [{name: g, parallel: {}, steps: [
		{name: gate, prompt: x, approval: {}},
		{name: a, prompt: "?"}, {name: b, prompt: "?"}, {name: later, prompt: "?"}]}]}`),
		func(c call) reply { return slow(says(c.Text), time.Duration(len(c.Step))*time.Second) })
	g.Expect(err).NotTo(HaveOccurred())
	decide := func(path string, decision v1.DecisionSpec) error {
		decision.Wait = run.Status.Waits[slices.IndexFunc(run.Status.Waits, func(w v1.Wait) bool { return string(w.Path) == path })].ID
		return run.Go(engine.Decided{DecisionSpec: decision})
	}
	answer := v1.DecisionSpec{Action: v1.ActionAnswer, AndEarlier: true, Message: "yes", User: "bob"}
	g.Expect(decide("g/gate", v1.DecisionSpec{Action: v1.ActionApprove, AndEarlier: true})).To(MatchError("andEarlier is only for Answer"))
	g.Expect(decide("g/b", answer)).To(Succeed())
	g.Expect(run.Output("a")).To(Equal("yes"))
	g.Expect(run.Status.Waits).To(HaveExactElements(HaveField("Path", v1.Path("g/gate")), HaveField("Path", v1.Path("g/later"))))
}

func TestOneAnswerSkipsQuestionsThatAreForOthers(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `{defaults: {signals: {ask: "?"}}, steps: [{name: g, parallel: {}, steps: [
		{name: a, prompt: "?", approval: {approvers: [tester]}}, {name: s, steps: [{name: gate, prompt: x, approval: {}}, {name: b, prompt: "?"}]}]}]}`, nil)
	g.Expect(run.Decide(v1.ActionApprove, "")).To(Succeed())
	g.Expect(run.Decide(v1.ActionApprove, "")).To(Succeed())
	answer := v1.DecisionSpec{Wait: run.Status.Waits[1].ID, Action: v1.ActionAnswer, AndEarlier: true, Message: "yes", User: "bob"}
	g.Expect(run.Go(engine.Decided{DecisionSpec: answer})).To(Succeed())
	g.Expect(run.Status.Waits).To(ConsistOf(And(HaveField("Path", v1.Path("g/a")), HaveField("Reason", v1.ReasonQuestion))))
}
