//go:build e2e

package e2e

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

const chart = "../../charts/baton"

// release names the Helm release that these specs may stop, upgrade and install anew.
var release = os.Getenv("DISPOSABLE_RELEASE")

// chartWithNewField is the next version of the chart, whose runs have spec.future.
func chartWithNewField() string {
	GinkgoHelper()
	next := GinkgoT().TempDir()
	Expect(os.CopyFS(next, os.DirFS(chart))).To(Succeed())
	file := filepath.Join(next, "files/crds/baton.dev_workflowruns.yaml")
	var crd apiextensionsv1.CustomResourceDefinition
	Expect(yaml.Unmarshal(must(os.ReadFile(file)), &crd)).To(Succeed())
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["future"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
	manifest := map[string]any{"apiVersion": crd.APIVersion, "kind": crd.Kind, "metadata": crd.ObjectMeta, "spec": crd.Spec}
	Expect(os.WriteFile(file, must(yaml.Marshal(manifest)), 0o600)).To(Succeed())
	return next
}

func (t *team) operators() ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := k8s.List(t.ctx, &pods, client.InNamespace(operatorNamespace),
		client.MatchingLabels{"app.kubernetes.io/name": "baton"}, client.HasLabels{"pod-template-hash"})
	return pods.Items, err
}

var _ = Describe("The operator", Serial, func() {
	var t *team
	atHome := func(program, stdin string, args ...string) string {
		GinkgoHelper()
		return must(command{program: program, stdin: stdin}.run(t.ctx, append(args, "-n", operatorNamespace)...))
	}

	BeforeEach(func() {
		if release == "" {
			Skip("set DISPOSABLE_RELEASE to a Helm release that may be uninstalled")
		}
		t = newTeam()
		values := atHome("helm", "", "get", "values", release, "-o", "json")
		DeferCleanup(func() {
			atHome("helm", values, "upgrade", "--install", release, chart, "--values", "-", "--take-ownership", "--force-conflicts")
			atHome("kubectl", "", "rollout", "status", "deployment/baton")
		})
	})

	It("sorts out what was applied while it was away", func() {
		atHome("kubectl", "", "scale", "deployment/baton", "--replicas=0")
		Eventually(t.operators).Should(BeEmpty())
		must(t.kubectl(`
{apiVersion: baton.dev/v1alpha1, kind: WorkflowRun, metadata: {name: early}, spec: {workflowRef: {name: good}}}
---
{apiVersion: baton.dev/v1alpha1, kind: Workflow, metadata: {name: good}, spec: {steps: [{name: ask, prompt: Hello.}]}}
---
{apiVersion: baton.dev/v1alpha1, kind: Workflow, metadata: {name: bad}, spec: {steps: [{name: ask, prompt: "{{nothing}}"}]}}`,
			"apply", "-f", "-"))
		t.create(t.provider(shortAnswer))
		atHome("kubectl", "", "scale", "deployment/baton", "--replicas=1")

		t.named("early").succeeds()
		must(t.kubectl("", "wait", "workflow/bad", "--for=condition=Stalled"))
	})

	It("finds the result of a command that ended while it was away, and whose Pod is gone", func() {
		r := t.start(`steps: [{name: work, run: "echo ran >> log; until [ -e go ]; do sleep 0.1; done; cat log"}]`)
		pod := r.podThatMade("log")
		atHome("kubectl", "", "scale", "deployment/baton", "--replicas=0")
		Eventually(t.operators).Should(BeEmpty())
		must(t.kubectl("", "exec", pod.Name, "--", "touch", "go"))
		Eventually(t.kubectl).WithArguments("", "exec", pod.Name, "--", "ls", protocol.PodCheckpointsDir).ShouldNot(BeEmpty())
		must(t.kubectl("", "delete", "pod", pod.Name))
		atHome("kubectl", "", "scale", "deployment/baton", "--replicas=1")

		r.succeeds()
		Expect(r.output()).To(Equal("ran\n"))
		Expect(t.baton("diff", r.Name, "work")).To(ContainSubstring("+ran"))
	})

	It("has two replicas on two nodes once its hooks are exposed, and takes hooks while both are evicted", func() {
		var nodes corev1.NodeList
		Expect(k8s.List(t.ctx, &nodes)).To(Succeed())
		if len(nodes.Items) < 2 {
			Skip("the cluster has one node")
		}
		atHome("helm", "", "upgrade", release, chart, "--reset-then-reuse-values", "--force-conflicts",
			"--set", "hooks.ingress.enabled=true,hooks.ingress.host=baton.example,podAnnotations.upgraded="+t.name)
		atHome("kubectl", "", "rollout", "status", "deployment/baton")

		Eventually(t.operators).Should(HaveLen(2))
		pods := must(t.operators())
		Expect(pods[0].Spec.NodeName).NotTo(Equal(pods[1].Spec.NodeName))

		// A step stands for a forge, which tries each delivery once.
		forge := t.start(`steps: [{name: deliver, run: 'touch started; until [ -e stop ]; do ` +
			`(exec 3<>/dev/tcp/baton-hooks.` + operatorNamespace + `.svc/8080 && printf "POST /hooks/none HTTP/1.0\r\n\r\n" >&3 && head -n 1 <&3) || echo lost; ` +
			`sleep 0.05; done | sort -u'}]`)
		sender := forge.podThatMade("started")
		for _, pod := range pods {
			// As in a drain, an eviction is repeated until the budget allows it.
			Eventually(k8s.SubResource("eviction").Create).WithArguments(t.ctx, &pod, &policyv1.Eviction{}).Should(Succeed())
		}
		for _, pod := range pods {
			Eventually(t.operators).ShouldNot(ContainElement(HaveField("UID", pod.UID)))
		}
		must(t.kubectl("", "exec", sender.Name, "--", "touch", "stop"))
		forge.succeeds()
		Expect(forge.output()).To(MatchRegexp(`^HTTP/1.0 4\d\d [^\n]*\n$`))
	})

	It("is upgraded in mid-stream without losing a call, and leaves users' objects when uninstalled", Label("callback"), func() {
		// Client-side apply keeps each CRD in an annotation, where it must fit.
		must(t.kubectl("", "apply", "--dry-run=server", "-k", "../../config/crd"))
		model := t.slowModel()
		r := t.start(`steps: [{name: first, prompt: One.}, {name: second, prompt: Two.}]`)
		Eventually(model.open.Load).Should(BeEquivalentTo(1))
		old := must(t.operators())

		atHome("helm", "", "upgrade", release, chartWithNewField(), "--reuse-values", "--force-conflicts", "--set", "podAnnotations.upgraded="+t.name)
		for _, pod := range old {
			Eventually(t.operators).ShouldNot(ContainElement(And(HaveField("UID", pod.UID), HaveField("DeletionTimestamp", BeNil()))))
		}
		Eventually(t.kubectl).WithArguments("", "patch", "workflowrun", r.Name, "--type=merge", "-p", `{"spec": {"future": "kept"}}`, "-o", "jsonpath={.spec.future}").
			Should(Equal("kept"))
		By("serving another run while the old leader waits for its call")
		other := newTeam()
		other.install(other.provider(shortAnswer))
		other.start(`steps: [{name: ask, prompt: Three.}]`).succeeds()
		Expect(model.open.Load()).To(BeEquivalentTo(1))
		close(model.rest)

		r.succeeds()
		Expect(model.calls.Load()).To(BeEquivalentTo(2))
		Expect(r.attempts()).To(HaveExactElements(haveSucceeded(), haveSucceeded()))
		Expect(r.Status.Spend).To(And(HaveField("Tokens", int64(220)), HaveField("Unconfirmed", v1.Amount{})))

		atHome("helm", "", "uninstall", release)
		Eventually(t.operators).Should(BeEmpty())
		Expect(t.kubectl("", "get", "workflowrun", r.Name, "-o", "jsonpath={.spec.future}")).To(Equal("kept"))
		Expect(r.output()).To(Equal("Done."))
	})
})
