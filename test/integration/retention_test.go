package integration

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

const oneStep = `workflow: {steps: [{name: a, run: one}]}`

var expired = HaveField("Records", v1.RecordsStatus{Removed: v1.ReasonExpired})

var _ = Describe("A TTL", func() {
	BeforeEach(func() { op.DefaultTTL = time.Hour })
	generate := func(spec string) run {
		r := t.newRun(spec)
		r.Labels = map[string]string{v1.LabelGenerated: v1.GeneratedByCLI}
		t.create(r.WorkflowRun)
		return r
	}

	It("empties a run from a manifest, which is paid for once however often it is applied", func() {
		const manifest = "kind: WorkflowRun\nmetadata: {name: once}\nspec: {ttlAfterFinished: 100ms, workflow: {steps: [{name: a, prompt: a}]}}"
		t.create(t.provider())
		r := run{&v1.WorkflowRun{ObjectMeta: t.meta("once")}}
		Eventually(func() (v1.WorkflowRunStatus, error) {
			t.apply(manifest)
			return r.status()
		}).Should(expired)
		op.restartAfter(0)
		t.apply(manifest)
		t.start(oneStep).succeeds()

		Expect(r.status()).To(And(inPhase(v1.PhaseSucceeded), saying("were removed"), HaveField("Spend.Amount", callCost)))
		Expect(judge(r.WorkflowRun)).To(Equal(healthy))
		Expect(r.records()).To(BeEmpty())
		Expect(t.claims()).To(HaveLen(1), "only the later run's")
		Expect(t.calls.all()).To(HaveLen(1))
	})

	It("has a default for generated runs alone, which it deletes, and can be raised", func() {
		named, generated, raised := t.start(oneStep), generate(oneStep), generate(oneStep)
		live := generate(`workflow: {steps: [{name: a, approval: {}, run: one}]}`)
		for _, r := range []run{named, generated, raised} {
			r.succeeds()
		}
		raised.change(`{ttlAfterFinished: 3h}`)
		dry := generate(`resumeFrom: {dryRun: true, run: ` + named.Name + `}`)
		dry.awaits(forReason(v1.ReasonDryRun))
		op.restartAfter(2 * time.Hour)
		Eventually(exists(dry.WorkflowRun)).Should(BeFalse())
		Eventually(exists(generated.WorkflowRun)).Should(BeFalse())

		raised.change(`{ttlAfterFinished: 1h}`)
		Eventually(exists(raised.WorkflowRun)).Should(BeFalse())
		Expect(exists(live.WorkflowRun)()).To(BeTrue())
		Expect(named.output()).To(Equal("one"))
	})

	It("keeps a volume that the user brought", func() {
		first := t.start(oneStep)
		first.succeeds()
		brought := t.claims()[0]
		r := t.start(oneStep + "\nttlAfterFinished: 0s\nworkspace: {claimName: " + brought.Name + "}")

		Eventually(r.status).Should(expired)
		Expect(exists(&corev1.PersistentVolumeClaim{ObjectMeta: brought.ObjectMeta})()).To(BeTrue())
	})
})

var _ = Describe("A record cap", func() {
	// fill makes runs of one size that end in the given order.
	fill := func(t *team, commands ...string) (runs []run, size int64) {
		GinkgoHelper()
		for _, command := range commands {
			r := t.start(`workflow: {steps: [{name: a, run: ` + command + `}]}`)
			r.awaits(ended)
			runs, size = append(runs, r), size+r.Status.Records.Bytes
		}
		return runs, size
	}

	It("holds only the run that has passed it, and takes no result", func() {
		earlier, _ := fill(t, "one")
		op.RecordCaps.Namespace = 200 << 10
		op.restartAfter(time.Hour)
		large := t.start(`workflow: {steps: [{name: a, run: noise}, {name: b, approval: {}, run: two}]}`)
		large.awaits(HaveField("State.Hold", Not(BeNil())))
		t.create(large.approval("ann"))
		large.awaits(inPhase(v1.PhaseWaiting), forReason(v1.ReasonRecordCap), saying(large.Name))

		t.start(oneStep).succeeds()
		Expect(earlier[0].output()).To(Equal("one"))
		Expect(large.status()).To(forReason(v1.ReasonRecordCap))

		op.RecordCaps.Namespace *= 10
		op.restartAfter(0)
		large.succeeds()
	})

	It("is not evaded by deleting a run without its dependents", func() {
		runs, _ := fill(t, "one", "two")
		Expect(k8s.Delete(ctx, runs[0].WorkflowRun, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		// This is the garbage collector's part.
		Expect(patch(runs[0].WorkflowRun, `metadata: {finalizers: null}`)).To(Succeed())

		Eventually(runs[0].records).Should(BeEmpty())
		Expect(runs[1].output()).To(Equal("two"))
	})

	It("keeps a namespace's new runs pending while ended runs fill it, and names those", func() {
		earlier, size := fill(t, "noise", "fail", "one")
		op.RecordCaps.Namespace = size
		op.restartAfter(time.Hour)
		r := t.start(oneStep)
		r.awaits(inPhase(v1.PhasePending), forReason(v1.ReasonRecordCap), saying("this namespace"), saying("the largest here: "+earlier[0].Name))
		newTeam().start(oneStep).succeeds()
		Expect(t.begun.all()).To(HaveLen(len(earlier)))
		Expect(r.records()).To(BeEmpty())
		Expect(earlier[2].output()).To(Equal("one"))

		Expect(k8s.Delete(ctx, earlier[0].WorkflowRun)).To(Succeed())
		r.succeeds()
	})

	It("holds every namespace's runs at the cap of all", func() {
		failed, size := fill(newTeam(), "fail", "fail", "fail")
		op.RecordCaps.Total = size
		op.restartAfter(0)
		r := t.start(oneStep)
		r.awaits(forReason(v1.ReasonRecordCap), saying("all namespaces"), Not(saying(failed[0].Name)))

		failed[0].change(`{ttlAfterFinished: 0s}`)
		r.succeeds()
	})
})
