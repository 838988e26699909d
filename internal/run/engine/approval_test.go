package engine_test

import (
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

const (
	fixStep    = `{name: fix, session: fix, prompt: edit, followUp: "edit: ${{ steps.gate.decision.comment }}"}`
	gateStep   = `{name: gate, approval: {onReject: {goto: fix}}}`
	sentToWork = "steps: [" + fixStep + ", " + gateStep + ", " + pushStep + "]"
)

func decideAll(t *testing.T, run *enginetest.Run, comments ...string) {
	t.Helper()
	for _, comment := range comments {
		action := v1.ActionReject
		if comment == "yes" {
			action = v1.ActionApprove
		}
		NewWithT(t).Expect(run.Decide(action, comment)).To(Succeed(), run.Status.Message)
	}
}

func TestAnApprovalAloneOnlyAsks(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `steps: [{name: a, prompt: a}, {name: gate, approval: {}}, {name: b, prompt: "{{prev}} ${{ steps.gate.decision }}"}, {name: last, approval: {}}]`, nil)
	g.Expect(run.Status.Message).To(Equal("gate: waiting for approval: Go on?"))
	g.Expect(run.Engine.Desired(&run.Status)).To(BeZero())
	decideAll(t, run, "yes", "yes")
	g.Expect(transcript(run)).To(Equal([]string{"a: a", `b: A {"approved":true,"comment":"yes","user":"tester"}`}))
	g.Expect(run.Output("")).To(HavePrefix("A {"), "the result is that of the last step that ran")
	g.Expect(run.Step("gate")).To(And(HaveField("Phase", v1.PhaseSucceeded), HaveField("Runs", int32(1)), HaveField("Message", "approved by tester")))
}

func TestWhatIsApprovedAfterRejectionsIsWhatIsPushed(t *testing.T) {
	for name, spec := range map[string]string{
		"an approval alone":       sentToWork,
		"an approval on the push": "steps: [" + fixStep + ", {name: gate, approval: {onReject: {goto: fix}}, push: {branch: b, message: m}}]",
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), startEditing(t, spec, nil)
			g.Expect(run.Status.Waits).To(ConsistOf(HaveField("OnReject", "fix")))
			decideAll(t, run, "use {{tabs}}", "shorter", "yes")
			g.Expect(transcript(run)[:6]).To(Equal([]string{"fix: edit", "gate/$review", "fix: edit: use {{tabs}}", "gate/$review", "fix: edit: shorter", "gate/$review"}))
			g.Expect(pushes(run)).To(ConsistOf(HaveField("Approved", And(HaveField("Tree", "after-3"), HaveField("Branch", "b")))))
			g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
			g.Expect(run.Status.Steps).To(HaveEach(HaveField("Reason", BeEmpty())))
		})
	}
}

func TestARejectionThatJumpsPastItsGateLetsNothingBePushed(t *testing.T) {
	g := NewWithT(t)
	const spec = "steps: [" + editStep + ", {name: gate, approval: {onReject: {goto: p}}}, " + pushStep + "]"
	run := startEditing(t, spec, nil)
	decideAll(t, run, "no")
	g.Expect(run.Status.Reason).To(Equal(v1.ReasonPushRefused))
	g.Expect(pushes(run)).To(BeEmpty())

	successor, err := run.Resume(run.Engine.Program, "", (&editor{replies: script{}.answerer()}).answer)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(successor.Status.Waits).To(HaveLen(1), "a resume asks again")
}

func TestARejectionWithoutACommentSendsThePromptAgain(t *testing.T) {
	run := start(t, `steps: [{name: fix, session: s, prompt: task, followUp: "${{ steps.gate.decision.comment }}\n"}, `+gateStep+`]`, nil)
	decideAll(t, run, "")
	NewWithT(t).Expect(transcript(run)).To(Equal([]string{"fix: task", "fix: task"}))
}

func TestOnlyTheRejectionOfAnApprovalJumps(t *testing.T) {
	g := NewWithT(t)
	late := start(t, `steps: [{name: fix, prompt: a}, {name: gate, continueOnError: true, approval: {timeout: 1h, onReject: {goto: fix}}},
		{name: z, prompt: "${{ steps.gate.decision }}"}]`, nil)
	decideAll(t, late, "again")
	late.Now = late.Engine.Desired(&late.Status).Wake
	g.Expect(late.Go(engine.Held{})).To(Succeed())
	g.Expect(transcript(late)).To(Equal([]string{"fix: a", "fix: a", `z: {"approved":false,"comment":"","user":""}`}))

	asked := start(t, `steps: [{name: gate, prompt: "?", signals: {ask: "?"}, approval: {onReject: {goto: $end}}}]`, nil)
	decideAll(t, asked, "yes", "no answer")
	g.Expect(asked.Status.Reason).To(Equal(v1.ReasonRejected))
}

func TestAPushIsNotShownWithADecisionThatIsStillToCome(t *testing.T) {
	run := startEditing(t, "steps: [{name: p, approval: {}, push: {branch: 'by/${{ steps.p.decision.user }}', message: m}}]", nil)
	NewWithT(t).Expect(run.Calls[0].Review.BranchIsTemplate).To(BeTrue())
}

func TestAResumeKeepsTheWorkThatRejectionsLedTo(t *testing.T) {
	g, run := NewWithT(t), startEditing(t, sentToWork, nil)
	decideAll(t, run, "one", "two")
	resume := func(redo string) *enginetest.Run {
		g.Expect(run.Go(engine.Stopped{Cause: v1.Cause{Reason: v1.ReasonCancelled}})).To(Succeed())
		successor, err := run.Resume(run.Engine.Program, redo, (&editor{replies: script{}.answerer(), seq: 10}).answer)
		g.Expect(err).NotTo(HaveOccurred())
		return successor
	}

	for range 2 {
		run = resume("")
		g.Expect(transcript(run)).To(Equal([]string{"$restore", "gate/$review"}))
		g.Expect(run.Calls[0].Restore.Attempts).To(BeEmpty())
		g.Expect(run.Step("fix").Runs).To(BeEquivalentTo(3))
		g.Expect(run.Status.Waits).To(HaveLen(1))
	}

	run = resume("gate")
	g.Expect(transcript(run)).To(Equal([]string{"$restore", "gate/$review"}))
	g.Expect(run.Calls[0].Restore.Attempts).To(Equal([]int32{3, 5}))
	decideAll(t, run, "one")
	g.Expect(transcript(run)).To(ContainElement("fix: edit: one"), "a new rejection leads to new work")
}
