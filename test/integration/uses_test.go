package integration

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

func readiness(status metav1.ConditionStatus, message string) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(
		HaveField("Type", v1.ConditionReady), HaveField("Status", status), HaveField("Message", ContainSubstring(message)))))
}

var _ = Describe("A step that uses a Workflow", func() {
	It("waits for it, and makes its own Workflow follow it", func() {
		caller := t.workflow("caller", `steps: [{name: u, uses: middle}]`)
		r := t.start(`workflowRef: {name: caller}`)
		Eventually(latest(caller)).Should(readiness(metav1.ConditionFalse, `uses names "middle", but there is no such Workflow`))
		r.awaits(inPhase(v1.PhasePending), HaveField("Message", ContainSubstring("middle")))

		t.workflow("middle", `steps: [{name: v, uses: last}]`)
		last := t.workflow("last", `steps: [{name: a, run: reached}]`)
		Eventually(latest(caller)).Should(readiness(metav1.ConditionTrue, ""))
		r.succeeds()
		Expect(r.output()).To(Equal("reached"))
		Expect(t.begun.all()).To(Equal([]string{"u.v.a"}))

		Expect(patch(last, `spec: {steps: [{name: a, uses: middle}]}`)).To(Succeed())
		Eventually(latest(caller)).Should(readiness(metav1.ConditionFalse, "middle uses last uses middle"))
	})

	It("keeps it as it was when the run started, and so does a resume", func() {
		used := t.workflow("used", `steps: [{name: a, run: first}]`)
		r := t.start(`workflow: {steps: [{name: wait, run: hold}, {name: u, uses: used}]}`)
		Eventually(t.begun.all).Should(ContainElement("wait"))

		Expect(patch(used, `spec: {steps: [{name: a, run: second}]}`)).To(Succeed())
		close(t.gate)
		r.succeeds()
		Expect(r.output()).To(Equal("first"))

		Expect(k8s.Delete(ctx, used)).To(Succeed())
		next := t.start(`resumeFrom: {run: ` + r.Name + `, step: u.a}`)
		next.succeeds()
		Expect(next.output()).To(Equal("first"))
		Expect(t.begun.all()).To(HaveEach(BeElementOf("wait", "u.a", "$restore")))
	})

	It("takes the operator's only if that is shared, and runs it in its own namespace", func() {
		shared := &v1.Workflow{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: t.name}, Spec: v1.WorkflowSpec{Steps: []v1.Step{{
			Name: "a", Run: "hold", Secrets: map[string]v1.SecretSource{"TOKEN": {SecretRef: &v1.SecretKeyRef{Name: "token", Key: "key"}}},
		}}}}
		t.create(shared)
		caller := t.workflow("caller", `steps: [{name: u, uses: `+t.name+`}]`)
		r := t.start(`workflowRef: {name: caller}`)
		Eventually(latest(caller)).Should(readiness(metav1.ConditionFalse, v1.LabelShared))

		Expect(patch(shared, `metadata: {labels: {baton.dev/shared: "true"}}`)).To(Succeed())
		Eventually(latest(caller)).Should(readiness(metav1.ConditionTrue, ""))
		Eventually(t.begun.all).Should(ContainElement("u.a"))
		Expect(t.pods()).To(ContainElement(HaveField("Spec.Containers", ContainElement(HaveField("Env", ContainElement(HaveField("Name", "TOKEN")))))))
		close(t.gate)
		r.succeeds()

		t.workflow(t.name, `steps: [{name: a, run: own}]`)
		r = t.start(`workflowRef: {name: caller}`)
		r.succeeds()
		Expect(r.output()).To(Equal("own"))
	})

	It("finds a file only among the workflows that its own holds", func() {
		t.create(t.provider())
		const steps = `steps: [{name: u, uses: ./w.yaml, with: {models: [large, small]}}]`
		Eventually(latest(t.workflow("bare", steps))).Should(readiness(metav1.ConditionFalse, "baton convert"))

		r := t.start(`workflow: {` + steps + `, workflows: {./w.yaml: {inputs: {models: {type: list}},` +
			` steps: [{name: a, prompt: x, model: "` + t.name + `:{{item}}", forEach: {items: inputs.models, concurrency: 1}}]}}}`)
		r.succeeds()
		Expect(t.calls.all()).To(Equal([]string{"large", "small"}))
	})
})
