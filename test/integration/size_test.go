package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sort"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/objectsize"
)

const (
	// nearLimit is a size of text that leaves an object under the limit, and lets an annotation fill it.
	nearLimit = objectsize.Limit - 50_000
	// statusTooLarge is the reason of the Event on an object whose status cannot be stored.
	statusTooLarge = "StatusTooLarge"
)

// largeRun is a run with an input of some bytes.
func (t *team) largeRun(spec string, bytes int) run {
	r := t.newRun(spec)
	r.Spec.Input = strings.Repeat("x", bytes)
	return r
}

// padTo lengthens the input until the run has a size.
func (r run) padTo(size int) {
	r.Spec.Input += "x"
	for _, part := range []any{r.Labels, r.Annotations, r.Spec} {
		size -= len(must(json.Marshal(part)))
	}
	r.Spec.Input += strings.Repeat("x", size)
}

// largeWorkflow has one step, and a description of some bytes.
func (t *team) largeWorkflow(bytes int) *v1.Workflow {
	return &v1.Workflow{ObjectMeta: t.meta("large"), Spec: v1.WorkflowSpec{
		Description: strings.Repeat("x", bytes), Steps: t.newRun(oneStep).Spec.Workflow.Steps,
	}}
}

// fill gives an object an annotation that leaves it some bytes short of what etcd stores.
func fill(object client.Object, room int) {
	GinkgoHelper()
	pad := func(bytes int) error {
		return patch(object, fmt.Sprintf(`metadata: {annotations: {padding: "%s"}}`, strings.Repeat("x", bytes)))
	}
	tooMany := sort.Search(200_000, func(bytes int) bool {
		err := pad(bytes)
		Expect(err).To(Or(Succeed(), MatchError(objectsize.IsRefusal, "a refusal of its size")))
		return err != nil
	})
	Expect(pad(tooMany - 1 - room)).To(Succeed())
}

// expectNoRetries checks that an object's status is left alone while another run comes and goes.
func expectNoRetries(object client.Object) {
	GinkgoHelper()
	path := "/" + object.GetName() + "/status"
	writes := func() int { return op.network.count(http.MethodPut, path) + op.network.count(http.MethodPatch, path) }
	// The operator's start and the run's end bring a few reconciles, each of which tries a full and a short status.
	const lateWrites = 8
	before := writes()
	t.start(`workflow: {steps: [{name: a, run: other, loop: {max: 10}}]}`).succeeds()
	Expect(writes()).To(BeNumerically("<=", before+lateWrites))
}

// Some of these specs write "<", which takes six bytes in the stored JSON.
var _ = Describe("The size of a run", func() {
	It("may be just the limit", func() {
		r := t.newRun(oneStep)
		r.padTo(objectsize.Limit)
		t.create(r.WorkflowRun)
		r.succeeds()

		over := t.largeRun(oneStep, len(r.Spec.Input)+1)
		t.create(over.WorkflowRun)
		over.awaits(inPhase(v1.PhaseFailed), forReason(v1.ReasonLimitExceeded), saying("1500001 bytes of JSON, and the limit is 1500000"))
		Expect(over.records()).NotTo(ContainElement(HaveField("Name", Not(HaveSuffix("-status")))), "only its final status is stored")
	})

	It("is not held to the limit once it has started", func() {
		r := t.largeRun(`workflow: {steps: [{name: a, run: hold}, {name: b, run: two}]}`, nearLimit)
		t.create(r.WorkflowRun)
		Eventually(t.begun.all).Should(HaveLen(1))
		op.stop()
		fill(r.WorkflowRun, 10_000)
		op.start()
		close(t.gate)

		r.succeeds()
	})

	It("is refused in the status within 1 kB of etcd's limit", func() {
		op.stop()
		r := t.largeRun(oneStep, nearLimit)
		t.create(r.WorkflowRun)
		fill(r.WorkflowRun, 1000)
		op.start()

		r.awaits(inPhase(v1.PhaseFailed), forReason(v1.ReasonLimitExceeded), saying("the limit is 1500000"))
		Expect(t.begun.all()).To(BeEmpty())
	})

	It("is refused in an Event where no status fits, until it is smaller", func() {
		op.stop()
		r := t.largeRun(oneStep, nearLimit)
		t.create(r.WorkflowRun)
		fill(r.WorkflowRun, 50)
		op.start()

		Eventually(t.eventsOf).WithArguments(r.WorkflowRun).Should(ContainElement(And(
			HaveField("Reason", statusTooLarge), saying("the limit is 1500000"))))
		expectNoRetries(r.WorkflowRun)
		Expect(r.records()).To(BeEmpty())

		Expect(patch(r.WorkflowRun, `metadata: {annotations: {padding: null}}`)).To(Succeed())
		r.succeeds()
	})

	It("leaves out the previews of a status that does not fit with them", func() {
		steps := []string{`{name: first, run: hold}`}
		for i := range 20 {
			steps = append(steps, fmt.Sprintf(`{name: s%d, run: "echo '%s'"}`, i, strings.Repeat("<", 200)))
		}
		r := t.largeRun(`workflow: {steps: [`+strings.Join(steps, ", ")+`]}`, nearLimit)
		t.create(r.WorkflowRun)
		Eventually(t.begun.all).Should(HaveLen(1))
		op.stop()
		fill(r.WorkflowRun, 6000)
		op.start()
		close(t.gate)

		r.succeeds()
		Expect(r.Status.Steps).To(And(HaveLen(len(steps)), HaveEach(HaveField("Preview", ""))))
		Expect(r.output()).To(ContainSubstring(strings.Repeat("<", 200)))
	})

	DescribeTable("ends a started run whose status cannot grow",
		func(cancel bool, want v1.Reason) {
			r := t.largeRun(`workflow: {steps: [{name: a, run: hold}, {name: b, forEach: {items: "lists.range(16)"}, run: two}]}`, nearLimit)
			t.create(r.WorkflowRun)
			Eventually(t.begun.all).Should(HaveLen(1))
			op.stop()
			r.change(fmt.Sprintf(`{cancel: %t}`, cancel))
			fill(r.WorkflowRun, 20)
			op.start()
			close(t.gate)

			r.awaits(ended, forReason(want))
			Eventually(t.pods).Should(BeEmpty())
			expectNoRetries(r.WorkflowRun)
		},
		Entry("as failed", false, v1.ReasonLimitExceeded),
		Entry("as cancelled, if that was asked for", true, v1.ReasonCancelled),
	)

	It("removes the Pods of a started run that cannot even be ended, and does not start it again", func() {
		r := t.start(`workflow: {steps: [{name: a, run: hold}]}`)
		Eventually(t.begun.all).Should(HaveLen(1))
		op.network.full.add(r.Name)
		r.change(`{cancel: true}`)

		Eventually(t.eventsOf).WithArguments(r.WorkflowRun).Should(ContainElement(HaveField("Reason", statusTooLarge)))
		Eventually(t.pods).Should(BeEmpty())
		expectNoRetries(r.WorkflowRun)
	})

	It("ends such a run if an edit makes room while its Pods are being removed", func() {
		r := t.start(`workflow: {steps: [{name: a, run: hold}]}`)
		Eventually(t.begun.all).Should(HaveLen(1))
		op.network.deletions.Lock()
		allowDeletions := sync.OnceFunc(op.network.deletions.Unlock)
		defer allowDeletions()
		op.network.full.add(r.Name)
		r.change(`{cancel: true}`)
		Eventually(t.eventsOf).WithArguments(r.WorkflowRun).Should(ContainElement(HaveField("Reason", statusTooLarge)))

		op.network.full.clear()
		Expect(patch(r.WorkflowRun, `metadata: {annotations: {edited: "yes"}}`)).To(Succeed())
		// The operator has seen the edit by the time that it answers a later run.
		t.start(`{workflowRef: {name: missing}}`).awaits(forReason(v1.ReasonWorkflowNotFound))
		allowDeletions()

		r.awaits(inPhase(v1.PhaseCancelled))
	})

	It("says only once why it is pending, if no more fits", func() {
		r := t.newRun(oneStep)
		r.Spec.Inputs = map[string]apiextensionsv1.JSON{}
		for i := range 300 {
			r.Spec.Inputs[fmt.Sprint(i, strings.Repeat("<", 100))] = apiextensionsv1.JSON{Raw: []byte("1")}
		}
		r.padTo(objectsize.Limit)
		t.create(r.WorkflowRun)

		r.awaits(inPhase(v1.PhasePending), forReason(v1.ReasonInvalid), saying("<<<"), HaveField("Conditions", HaveEach(HaveField("Message", ""))))
		Expect(r.Annotations).To(HaveKey(v1.AnnotationOrigin))
		Expect(objectsize.Check(r.WorkflowRun)).To(Succeed(), "the operator's own annotation does not count")
	})
})

var _ = Describe("The size of a Workflow", func() {
	It("is reported in an Event where no status fits", func() {
		op.stop()
		workflow := t.largeWorkflow(nearLimit)
		t.create(workflow)
		fill(workflow, 20)
		op.start()

		Eventually(t.eventsOf).WithArguments(workflow).Should(ContainElement(And(
			HaveField("Reason", statusTooLarge), saying("the limit is 1500000"))))
		expectNoRetries(workflow)
		t.start(`workflowRef: {name: large}`).succeeds()
	})

	It("shortens the problems that do not fit", func() {
		op.stop()
		workflow := t.largeWorkflow(nearLimit)
		for i := range 100 {
			step := t.newRun(fmt.Sprintf(`workflow: {steps: [{name: s%d, prompt: a, role: missing}]}`, i)).Spec.Workflow.Steps[0]
			workflow.Spec.Steps = append(workflow.Spec.Steps, step)
		}
		t.create(workflow)
		fill(workflow, 2000)
		op.start()

		Eventually(healthOf(workflow)).Should(Equal(degraded))
		expectNoRetries(workflow)
	})

	It("does not let a schedule make a run that is too large", func() {
		workflow := t.largeWorkflow(0)
		workflow.Spec.Schedule = &v1.Schedule{Cron: "* * * * *", Input: strings.Repeat("x", objectsize.Limit)}
		t.create(workflow)
		Eventually(latest(workflow)).Should(HaveField("Status.NextScheduleTime", Not(BeNil())))
		op.restartAfter(time.Minute)

		Eventually(t.eventsOf).WithArguments(workflow).Should(ContainElement(And(
			HaveField("Reason", "FailedCreate"), saying("the limit is 1500000"))))
		Expect(op.network.count(http.MethodPost, "/workflowruns")).To(BeZero())
	})
})

var _ = Describe("The policy on sizes", func() {
	tooLarge := And(MatchError(apierrors.IsRequestEntityTooLargeError, "too large"), MatchError(ContainSubstring(fmt.Sprint("the limit is ", objectsize.Limit))))
	tryCreate := func(object client.Object) error {
		return k8s.Create(ctx, object.DeepCopyObject().(client.Object), client.DryRunAll)
	}
	install := func() {
		t.installPolicy("size-policy.yaml")
		Eventually(tryCreate).WithArguments(t.largeRun(oneStep, objectsize.Limit).WorkflowRun).Should(tooLarge)
	}

	It("agrees with the operator to 100 bytes, wherever the bytes are", func() {
		install()
		places := map[string]func(r run, text string){
			"input": func(r run, text string) { r.Spec.Input += text },
			"inputs": func(r run, text string) {
				r.Spec.Inputs = map[string]apiextensionsv1.JSON{"a": {Raw: must(json.Marshal(map[string]any{"b": []any{text, 1.5, true, nil}}))}}
			},
			"workflow":   func(r run, text string) { r.Spec.Workflow.Description = text },
			"annotation": func(r run, text string) { r.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: text} },
		}
		for name, place := range places {
			for _, text := range []string{"Plain words, and commas. ", "<a href=\"x\">&\n\t\\", "größer 日本語 🙂\u00a0"} {
				r := t.newRun(oneStep)
				place(r, strings.Repeat(text, 5000))
				r.padTo(objectsize.Limit - 100)
				Expect(objectsize.Check(r.WorkflowRun)).To(Succeed())
				Expect(tryCreate(r.WorkflowRun)).To(Succeed(), "%q in %s", text, name)

				r.Spec.Input += strings.Repeat("x", 200)
				Expect(objectsize.Check(r.WorkflowRun)).NotTo(Succeed())
				Expect(tryCreate(r.WorkflowRun)).To(tooLarge, "%q in %s", text, name)
			}
		}
	})

	It("holds a Workflow to the same limit", func() {
		install()
		Expect(tryCreate(t.largeWorkflow(nearLimit))).To(Succeed())
		Expect(tryCreate(t.largeWorkflow(objectsize.Limit))).To(tooLarge)
	})

	It("lets a larger run from before be cancelled, but not grow", func() {
		r := t.largeRun(`workflow: {steps: [{name: a, run: hold}]}`, nearLimit)
		t.create(r.WorkflowRun)
		r.awaits(inPhase(v1.PhaseRunning))
		fill(r.WorkflowRun, 20_000)
		install()

		Expect(patch(r.WorkflowRun, `metadata: {annotations: {more: `+strings.Repeat("x", 2000)+`}}`)).To(tooLarge)
		r.change(`{cancel: true}`)
		r.awaits(inPhase(v1.PhaseCancelled))
	})
})
