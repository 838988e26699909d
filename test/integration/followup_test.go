package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

var _ = Describe("Runs on one subject", func() {
	inLine := func(name, spec string, labels ...string) run {
		r := t.newRun(spec)
		r.Name, r.Labels = name, map[string]string{v1.LabelSubject: "pull-1"}
		if labels != nil {
			r.Labels = map[string]string{labels[0]: labels[1]}
		}
		t.create(r.WorkflowRun)
		return r
	}
	expectInTurn := func(runs ...run) {
		GinkgoHelper()
		for i, r := range runs {
			if r.succeeds(); i > 0 {
				Expect(r.Status.StartedAt.Time).NotTo(BeTemporally("<", runs[i-1].Status.FinishedAt.Time), r.Name)
			}
		}
	}

	It("take turns in the order of their creation, after the run that opened it, and across a restart", func() {
		runs := []run{inLine("opener", heldRun, v1.LabelOpened, "pull-1")}
		runs[0].awaits(inPhase(v1.PhaseRunning))
		for i := range 6 {
			if i == 3 {
				op.stop()
			}
			runs = append(runs, inLine(fmt.Sprint("run-", 9-i), oneStep))
		}
		op.start()
		for i, r := range runs[1:] {
			r.awaits(forReason(v1.ReasonEarlierRun), saying("waiting for run "+runs[i].Name))
		}
		inLine("another", oneStep, v1.LabelSubject, "pull-2").succeeds()

		close(t.gate)
		expectInTurn(runs...)
	})

	It("do not wait for one that needs a correction, is deleted or is there for debugging", func() {
		debug := t.newRun(heldRun)
		debug.Labels = map[string]string{v1.LabelSubject: "pull-1", v1.LabelGenerated: v1.GeneratedForDebug}
		t.create(debug.WorkflowRun)
		stalled, deleted := inLine("stalled", `workflowRef: {name: later}`), inLine("deleted", heldRun)
		deleted.awaits(inPhase(v1.PhaseRunning))
		next := inLine("next", heldRun)
		next.awaits(saying("waiting for run deleted"))
		Expect(k8s.Delete(ctx, deleted.WorkflowRun)).To(Succeed())
		next.awaits(inPhase(v1.PhaseRunning))

		t.workflow("later", `steps: [{name: a, run: x}]`)
		stalled.awaits(saying("waiting for run next"))
		close(t.gate)
		expectInTurn(next, stalled)
	})
})

// converse answers each prompt with all the prompts of its conversation. The prompt "fail" fails.
func converse(ctx context.Context, agent *kubelet.Agent) error {
	return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
		if work.Prompt == nil {
			return protocol.Result{}
		}
		var said []string
		for _, delta := range work.Prompt.History {
			said = append(said, strings.Trim(string(delta.Data), `"`))
		}
		text := work.Prompt.Text.String()
		if text == "fail" {
			return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonEmptyAnswer}}
		}
		data, _ := json.Marshal(text)
		return protocol.Result{Output: strings.Join(append(said, text), " "), Conversation: &protocol.Delta{Data: data}}
	})
}

// says is a workflow with some prompts in one session.
func says(session string, prompts ...string) string {
	var steps []string
	for i, prompt := range prompts {
		steps = append(steps, fmt.Sprintf("{name: s%d, session: %s, prompt: %s, followUp: again}", i, session, prompt))
	}
	return "workflow: {steps: [" + strings.Join(steps, ", ") + "]}"
}

// followUp makes a run that continues its sessions, and returns it once it has ended.
func (p *thread) followUp(spec string) run {
	GinkgoHelper()
	r := p.start("continueSessions: true\n" + spec)
	r.awaits(ended)
	return r
}

var _ = Describe("A run with continueSessions", func() {
	var p *thread
	BeforeEach(func() {
		p, t.main = t.thread(), converse
		t.create(t.provider())
	})

	It("goes on from the latest run that has its session, or from the one that opened its pull request", func() {
		opener := t.newRun(says("fix", "issue"))
		opener.Labels = map[string]string{v1.LabelOpened: subject.Label(&p.event)}
		t.create(opener.WorkflowRun)
		opener.succeeds()
		first := p.followUp(says("fix", "one"))
		Expect(first.output()).To(Equal("issue one"))
		review := p.followUp(says("review", "look"))
		Expect(review.output()).To(Equal("look"))
		failed := p.followUp(says("fix", "two", "fail"))
		Expect(failed.Status).To(inPhase(v1.PhaseFailed))
		p.shows(review, "started anew")
		p.shows(failed, "The session `fix` goes on from run `"+first.Name+"`")

		By("needing no record of those runs afterwards")
		for _, r := range []run{opener, first} {
			Expect(k8s.DeleteAllOf(ctx, &v1.RunRecord{}, client.InNamespace(t.name), client.MatchingLabels{v1.LabelRunUID: string(r.UID)})).To(Succeed())
		}
		successor := t.start(fmt.Sprintf("resumeFrom: {run: %s}\n%s", failed.Name, says("fix", "two", "three")))
		successor.succeeds()
		Expect(successor.output()).To(Equal("issue one two three"))
		Expect(successor.Status.Steps).To(ContainElement(And(HaveField("Name", "s0"), saying("reused"))))
		Expect(p.followUp(says("fix", "four")).output()).To(Equal("issue one two three four"))
	})

	It("takes nothing from a fork's run, and gives it nothing", func() {
		p.followUp(says("fix", "private"))
		p.event.Fork = true
		Expect(p.followUp(says("fix", "foreign")).output()).To(Equal("foreign"))
		p.event.Fork = false
		Expect(p.followUp(says("fix", "next")).output()).To(Equal("private next"))
	})
})
