package integration

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
)

func (t *team) object(manifest string) *unstructured.Unstructured {
	GinkgoHelper()
	object := &unstructured.Unstructured{}
	Expect(yaml.Unmarshal([]byte("apiVersion: baton.dev/v1alpha1\n"+manifest), object)).To(Succeed())
	object.SetNamespace(t.name)
	return object
}

// apply is a server-side apply, as Flux makes it.
func (t *team) apply(manifest string, options ...client.ApplyOption) *unstructured.Unstructured {
	GinkgoHelper()
	object := t.object(manifest)
	Expect(k8s.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), append(options, client.FieldOwner("gitops"))...)).To(Succeed())
	return object
}

var _ = Describe("Under GitOps", func() {
	It("each state of a run is judged rightly", func() {
		t.create(t.provider())
		changes := must(k8s.Watch(ctx, &v1.WorkflowRunList{}, client.InNamespace(t.name)))
		defer changes.Stop()
		r := t.start(`{input: hello, workflowRef: {name: late}}`)
		r.awaits(forReason(v1.ReasonWorkflowNotFound))
		t.workflow("late", `steps: [{name: a, prompt: "{{input}}"}, {name: b, approval: {}, prompt: "{{a}} again"}]`)
		t.create(r.approval("ann"))
		r.succeeds()

		want := map[v1.Phase]health{"": progressing, v1.PhasePending: progressing, v1.PhaseRunning: progressing, v1.PhaseWaiting: paused, v1.PhaseSucceeded: healthy}
		for seen := map[v1.Phase]bool{}; len(seen) < len(want); {
			var change watch.Event
			Eventually(changes.ResultChan()).Should(Receive(&change))
			state := change.Object.(*v1.WorkflowRun)
			seen[state.Status.Phase] = true
			if state.Status.Reason == v1.ReasonWorkflowNotFound || state.Status.Reason == v1.ReasonInvalid {
				Expect(judge(state)).To(Equal(degraded))
			} else {
				Expect(judge(state)).To(Equal(want[state.Status.Phase]), "%+v", state.Status)
			}
		}
		Expect(r.output()).To(Equal("hello again"))
		Expect(r.Status.Spend.Amount).To(Equal(callCost.Plus(callCost)))
		Eventually(t.pods).Should(BeEmpty())
		Eventually(t.events).Should(ContainElements("WorkflowNotFound", "Approval", "Succeeded"))
	})

	It("a failed run is degraded, also after a late change of its spec", func() {
		r := t.start(`workflow: {steps: [{name: a, run: fail}]}`)
		r.awaits(inPhase(v1.PhaseFailed))
		Expect(judge(r.WorkflowRun)).To(Equal(degraded))

		r.change(`{suspend: true}`)
		Expect(judge(r.WorkflowRun)).To(Equal(progressing))
		Eventually(healthOf(r.WorkflowRun)).Should(Equal(degraded))
	})

	DescribeTable("a run starts when the last of its objects comes",
		func(last, cause string) {
			provider := t.provider()
			provider.Spec.APIKey = &v1.KeySource{SecretRef: &v1.SecretKeyRef{Name: t.name, Key: "key"}}
			workflow := &v1.Workflow{ObjectMeta: t.meta("review"), Spec: v1.WorkflowSpec{Steps: []v1.Step{{Name: "a", Role: "critic", Prompt: "hi"}}}}
			objects := map[string]client.Object{
				"workflow": workflow, "provider": provider,
				"role": &v1.AgentRole{ObjectMeta: t.meta("critic")},
				"key":  &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: t.name}, StringData: map[string]string{"key": "secret"}},
			}
			r := t.start(`workflowRef: {name: review}`)
			for name, object := range objects {
				if name != last {
					t.create(object)
				}
			}
			r.awaits(inPhase(v1.PhasePending), saying(cause))
			if last != "workflow" {
				Eventually(healthOf(workflow)).Should(Equal(degraded))
			}
			if last == "key" {
				Eventually(healthOf(provider)).Should(Equal(degraded))
			}
			Expect(t.pods()).To(BeEmpty())

			t.create(objects[last])
			r.succeeds()
			Eventually(healthOf(workflow)).Should(Equal(healthy))
			Eventually(healthOf(provider)).Should(Equal(healthy))
		},
		Entry("the Workflow", "workflow", "there is no Workflow"),
		Entry("the role", "role", "critic"),
		Entry("the provider", "provider", "provider"),
		Entry("the key", "key", "its key is missing"),
	)

	It("a malformed Workflow that came while the operator was down holds up nothing", func() {
		op.stop()
		r := t.start(`workflowRef: {name: good}`)
		good := t.workflow("good", `steps: [{name: a, prompt: hi}]`)
		bad := t.workflow("bad", `steps: [{name: a, prompt: "{{nothing}}"}]`)
		t.create(t.provider())
		Expect(judge(good)).To(Equal(progressing))
		op.start()

		r.succeeds()
		Eventually(healthOf(bad)).Should(Equal(degraded))
	})

	// One object that cannot be decoded would stop the watch on all of its kind.
	It("the schema refuses what the operator could not read", func() {
		for _, spec := range []string{
			`{steps: [{name: a, steps: [{name: b, steps: [{name: c, steps: [{name: d, steps: [{name: 5}]}]}]}]}]}`,
			`{steps: [{name: a, steps: [{name: b, steps: [{name: c, steps: [{name: d, steps: text}]}]}]}]}`,
			`{steps: [], workspace: {size: "1e1.5"}}`,
			`{steps: [{name: a, pod: {resources: {limits: {cpu: "1e99999999999999999999"}}}}]}`,
			`{steps: [], maxTransitions: 4294967296}`,
			`{steps: [], budget: {tokens: 1.0e+19}}`,
			`{steps: [], budget: {usd: -1}}`,
			`{steps: [{name: a, budget: {usd: 1.0e+19}}]}`,
			`{steps: [], defaults: {pod: {tolerations: [{tolerationSeconds: 1.0e+19}]}}}`,
		} {
			for kind, spec := range map[string]string{"Workflow": spec, "WorkflowRun": "{workflow: " + spec + "}"} {
				object := t.object("kind: " + kind + "\nmetadata: {name: unreadable}\nspec: " + spec)
				Expect(k8s.Create(ctx, object, client.DryRunAll)).To(Satisfy(apierrors.IsInvalid), spec)
			}
		}
	})

	It("editing or deleting a Workflow does not change a run in flight", func() {
		workflow := t.workflow("chain", `steps: [{name: a, run: hold}, {name: b, run: old}]`)
		r := t.start(`workflowRef: {name: chain}`)
		r.awaits(inPhase(v1.PhaseRunning))
		Expect(patch(workflow, `spec: {steps: [{name: a, run: hold}, {name: b, run: new}]}`)).To(Succeed())
		op.restartAfter(0)
		Expect(k8s.Delete(ctx, workflow)).To(Succeed())
		close(t.gate)

		r.succeeds()
		Expect(r.output()).To(Equal("old"))
	})

	It("a dry run shows no drift, and children carry none of the tool's marks", func() {
		const spec = `{budget: {usd: 2.50}, defaults: {retryEmpty: false, pod: {resources: {requests: {cpu: "0.5"}}}}, steps: [{name: a, run: hold}]}`
		const tracked = `{name: %s, labels: {app.kubernetes.io/instance: tracked}, annotations: {argocd.argoproj.io/tracking-id: tracked}}`
		manifests := []string{
			fmt.Sprintf("kind: Workflow\nmetadata: "+tracked+"\nspec: "+spec, "stored"),
			fmt.Sprintf("kind: WorkflowRun\nmetadata: "+tracked+"\nspec: {workflow: "+spec+"}", "inline"),
		}
		var applied []*unstructured.Unstructured
		for _, manifest := range manifests {
			applied = append(applied, t.apply(manifest))
		}
		r := run{&v1.WorkflowRun{ObjectMeta: t.meta("inline")}}
		r.awaits(inPhase(v1.PhaseRunning))
		for _, child := range []metav1.ObjectMeta{t.pods()[0].ObjectMeta, t.claims()[0].ObjectMeta, r.records()[0].ObjectMeta} {
			Expect(child.Labels).NotTo(ContainElement("tracked"))
			Expect(child.Annotations).NotTo(ContainElement("tracked"))
			Expect(metav1.IsControlledBy(&child, r)).To(BeTrue())
		}
		close(t.gate)
		r.succeeds()

		for i, manifest := range manifests {
			again := t.apply(manifest, client.DryRunAll)
			Expect(again.GetGeneration()).To(BeEquivalentTo(1))
			Expect(again.Object["spec"]).To(Equal(applied[i].Object["spec"]))
			Expect(again.GetFinalizers()).To(BeEmpty())
		}
	})

	It("only suspend, cancel and the TTL of a run can change, and nothing of a record", func() {
		r := t.start(`workflow: {steps: [{name: a, run: one}]}`)
		r.succeeds()

		for _, change := range []string{`{input: new}`, `{workflow: {steps: [{name: a, run: two}]}}`, `{resumeFrom: {run: other}}`} {
			Expect(patch(r.WorkflowRun, "spec: "+change)).To(MatchError(ContainSubstring("cannot be changed")), change)
		}
		withState := `{spec: {workflow: {steps: [{name: a, run: two}]}}, status: {state: {revision: 99}}}`
		Expect(patch(r.WorkflowRun, withState)).To(MatchError(ContainSubstring("spec.workflow: Forbidden: cannot be changed")))
		r.change(`{suspend: true, cancel: true, ttlAfterFinished: 1h}`)
		Expect(patch(&r.records()[0], `spec: {data: eA==}`)).To(MatchError(ContainSubstring("cannot be changed")))
		Eventually(healthOf(r.WorkflowRun)).Should(Equal(healthy))
	})
})
