package integration

import (
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/migrate"
	runresume "baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/workflow/program"
)

func ownedBy(runs ...run) types.GomegaMatcher {
	var owners []types.GomegaMatcher
	for _, r := range runs {
		owners = append(owners, HaveField("UID", r.UID))
	}
	return HaveField("OwnerReferences", ConsistOf(owners))
}

// collectOwner takes a deleted run off the claims that have other owners, as the garbage collector would.
func (t *team) collectOwner(deleted run) {
	GinkgoHelper()
	for _, claim := range t.claims() {
		if len(claim.OwnerReferences) > 1 {
			claim.OwnerReferences = slices.DeleteFunc(claim.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == deleted.UID })
			Expect(k8s.Update(ctx, &claim)).To(Succeed())
		}
	}
}

var _ = Describe("A resumed run", func() {
	var workflow *v1.Workflow
	var failed run
	resume := func() run { return t.start(`{workflowRef: {name: chain}, resumeFrom: {run: ` + failed.Name + `}}`) }
	correct := func(last string) {
		GinkgoHelper()
		Expect(patch(workflow, `spec: {steps: [{name: a, prompt: "{{input}}"}, {name: b, prompt: "`+last+`"}]}`)).To(Succeed())
	}

	JustBeforeEach(func() {
		t.create(t.provider())
		workflow = t.workflow("chain", `steps: [{name: a, prompt: "{{input}}"}, {name: b, run: fail}]`)
		failed = t.start(`{input: hello, workflowRef: {name: chain}, ttlAfterFinished: 1h}`)
		failed.awaits(inPhase(v1.PhaseFailed))
	})

	It("pays only for the rest, takes over the volume, and is the only one", func() {
		correct("{{a}} again")
		successor := resume()
		successor.succeeds()
		Expect(successor.output()).To(Equal("hello again"))
		Expect(t.calls.all()).To(HaveLen(2))
		Expect(successor.Status.Workflow).To(Equal("chain"))
		Expect(successor.Status.Spend.Inherited).To(Equal(callCost))
		Expect(successor.Status.Records.Bytes).To(BeNumerically(">", failed.Status.Records.Bytes))
		Expect(t.claims()).To(HaveLen(1))
		Expect(metav1.IsControlledBy(&t.claims()[0], successor)).To(BeTrue())

		resume().awaits(forReason(v1.ReasonCannotResume), saying(successor.Name))
	})

	It("shares the volume with the old run, which has it until its own TTL is over too", func() {
		successor := t.start(`resumeFrom: {run: ` + failed.Name + `}`)
		successor.awaits(inPhase(v1.PhaseFailed))
		Expect(t.claims()).To(ConsistOf(ownedBy(failed, successor)))

		successor.change(`{ttlAfterFinished: 0s}`)
		Eventually(successor.status).Should(HaveField("Records.Removed", v1.ReasonExpired))
		Expect(t.claims()).To(ConsistOf(And(ownedBy(failed), HaveField("DeletionTimestamp", BeNil()))))
		failed.change(`{ttlAfterFinished: 0s}`)
		Eventually(failed.status).Should(HaveField("Records.Removed", v1.ReasonExpired))
		Expect(t.claims()).NotTo(ContainElement(HaveField("DeletionTimestamp", BeNil())))
	})

	DescribeTable("that has been deleted leaves no run to go on from files that it may have changed",
		func(workspace func() string, then types.GomegaMatcher) {
			first := t.start(`{workflowRef: {name: chain}, input: hello, workspace: ` + workspace() + `}`)
			first.awaits(inPhase(v1.PhaseFailed))
			deleted := t.start(`resumeFrom: {run: ` + first.Name + `}`)
			deleted.awaits(inPhase(v1.PhaseFailed))
			Expect(k8s.Delete(ctx, deleted.WorkflowRun)).To(Succeed())
			t.collectOwner(deleted)

			t.start(`resumeFrom: {run: ` + first.Name + `}`).awaits(then)
		},
		Entry("in Baton's volume", func() string { return "{}" }, saying("may have changed its files")),
		Entry("in a user's claim", func() string { return "{claimName: " + t.claims()[0].Name + "}" }, saying("may have changed its files")),
		Entry("which a run without a volume does not have", func() string { return "{type: None}" }, forReason(v1.ReasonCommandFailed)),
	)

	DescribeTable("does not count once it can never start", func(end func(run)) {
		correct("{{nothing}}")
		unused := resume()
		unused.awaits(forReason(v1.ReasonInvalid))
		// The operator has handed the results over, and has stopped before the run's first status.
		ended, err := runresume.Load(ctx, runrecords.Store{Client: k8s, Run: failed.WorkflowRun}, &failed.Status)
		Expect(err).NotTo(HaveOccurred())
		plan, err := ended.Plan(ctx, ended.Program, "")
		Expect(err).NotTo(HaveOccurred())
		name := fmt.Sprintf("%s (%s)", unused.Name, unused.UID)
		Expect(plan.HandOver(ctx, name, runrecords.Store{Client: k8s, Run: unused.WorkflowRun})).Error().NotTo(HaveOccurred())
		end(unused)

		correct("{{a}} again")
		successor := resume()
		successor.succeeds()
		Expect(t.calls.all()).To(HaveLen(2))
		resume().awaits(forReason(v1.ReasonCannotResume), saying(successor.Name))
	},
		Entry("since it was cancelled", func(r run) {
			r.change(`{cancel: true}`)
			r.awaits(inPhase(v1.PhaseCancelled))
		}),
		Entry("since it was deleted", func(r run) { Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed()) }),
	)

	DescribeTable("that names no workflow has its predecessor's program and name",
		func(meanwhile func()) {
			meanwhile()
			for range 2 {
				successor := t.start(`resumeFrom: {run: ` + failed.Name + `}`)
				successor.awaits(inPhase(v1.PhaseFailed), forReason(v1.ReasonCommandFailed))
				Expect(successor.Status.Workflow).To(Equal("chain"))
				Expect(successor.WorkflowName()).To(Equal("chain"))
				Expect(successor.Status.Spend.Inherited).To(Equal(callCost))
				failed = successor
			}
			Expect(t.begun.all()).To(Equal([]string{"a", "b", "b", "b"}))
			Expect(t.calls.all()).To(HaveLen(1))
		},
		Entry("after the Workflow was edited", func() { Expect(patch(workflow, `spec: {steps: [{name: a, prompt: other}]}`)).To(Succeed()) }),
		Entry("after the Workflow was deleted", func() { Expect(k8s.Delete(ctx, workflow)).To(Succeed()) }),
	)

	It("inherits the pod, the workspace and the event that it leaves out, also from a run that has inherited them", func() {
		pull := t.thread()
		pull.event.Payload = `{"size": "large"}`
		first := pull.start(`{workflowRef: {name: chain}, input: hello, pod: {image: given}, workspace: {caches: [{path: /given}]}}`)
		first.awaits(inPhase(v1.PhaseFailed))
		second := t.start(`resumeFrom: {run: ` + first.Name + `}`)
		second.awaits(inPhase(v1.PhaseFailed))
		Expect(k8s.Delete(ctx, first.WorkflowRun)).To(Succeed())
		programOf := func(r run) *program.Program {
			return must(migrate.LoadProgram(ctx, runrecords.Store{Client: k8s, Run: r.WorkflowRun}, &r.Status))
		}

		Expect(patch(workflow, `spec: {workspace: {caches: [{path: /written}]}, steps: [{name: a, prompt: "${{ event.payload.size }}"}]}`)).To(Succeed())
		third := t.start(`{workflowRef: {name: chain}, resumeFrom: {run: ` + second.Name + `}}`)
		third.succeeds()
		Expect(third.output()).To(Equal("large"))
		Expect(programOf(third)).To(And(HaveField("Pod.Image", "given"), HaveField("Workspace.Caches", ConsistOf(HaveField("Path", "/given")))))

		fourth := t.start(`{workflowRef: {name: chain}, pod: {}, resumeFrom: {run: ` + third.Name + `}}`)
		fourth.succeeds()
		Expect(programOf(fourth).Pod.Image).NotTo(Equal("given"))
	})

	It("can be tried without taking anything over, and then with another model", func() {
		correct("{{a}} again")
		dry := t.start(`{workflowRef: {name: chain}, resumeFrom: {dryRun: true, run: ` + failed.Name + `}}`)
		dry.awaits(inPhase(v1.PhasePending), forReason(v1.ReasonDryRun), saying("used again: a."), saying("if it is reached: b."))
		Expect(metav1.IsControlledBy(&t.claims()[0], failed)).To(BeTrue())
		t.start(`resumeFrom: {models: [gone], run: `+failed.Name+`}`).awaits(forReason(v1.ReasonInvalid), saying(`"gone"`))

		successor := t.start(`{workflowRef: {name: chain}, resumeFrom: {models: [large], run: ` + failed.Name + `}}`)
		successor.succeeds()
		Expect(t.calls.all()).To(HaveExactElements(ContainSubstring("small"), ContainSubstring("large")))
	})

	It("keeps what it takes over from the old run's TTL, even while it cannot start", func() {
		correct("{{nothing}}")
		successor := resume()
		successor.awaits(forReason(v1.ReasonInvalid))
		op.restartAfter(2 * time.Hour)
		correct("{{a}} again")

		successor.succeeds()
		Eventually(failed.status).Should(HaveField("Records.Removed", v1.ReasonExpired))
		Expect(failed.records()).To(BeEmpty())
		Expect(successor.output()).To(Equal("hello again"))
		Expect(t.claims()).To(ConsistOf(ownedBy(successor)))
	})

	It("says so when the old run's records are gone", func() {
		failed.change(`{ttlAfterFinished: 0s}`)
		Eventually(failed.status).Should(HaveField("Records.Removed", v1.ReasonExpired))

		resume().awaits(forReason(v1.ReasonCannotResume), saying("records have been removed"))
	})

	It("goes on from a run that ended before it had a volume", func() {
		failed = t.start(`{input: hello, workflowRef: {name: chain}, suspend: true}`)
		failed.awaits(forReason(v1.ReasonSuspended))
		failed.change(`{cancel: true}`)
		failed.awaits(inPhase(v1.PhaseCancelled))
		correct("{{a}} again")

		resume().succeeds()
	})
})
