package integration

import (
	"context"
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/kubelet"
)

var _ = Describe("A step's Pod", func() {
	var pods list[corev1.PodSpec]
	BeforeEach(func() {
		op.Pods.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
		pods.clear()
		t.main = func(ctx context.Context, agent *kubelet.Agent) error {
			pods.add(agent.Pod.Spec)
			return t.serve(ctx, agent)
		}
	})
	requesting := func(cpu, memory string) OmegaMatcher {
		return HaveField("Resources.Requests", corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)})
	}

	DescribeTable("requests by default only what neither the step nor a LimitRange has a word on", func(resources, rule, cpu, memory string) {
		if rule != "" {
			limits := &corev1.LimitRange{ObjectMeta: t.meta("limits")}
			Expect(yaml.UnmarshalStrict([]byte("limits: ["+rule+"]"), &limits.Spec)).To(Succeed())
			t.create(limits)
		}
		t.start(`workflow: {steps: [{name: a, run: a, pod: {image: tools, resources: ` + resources + `}, services: [{name: db, image: db, resources: ` + resources + `}]}]}`).succeeds()
		Expect(pods.all()).To(HaveEach(And(
			HaveField("Containers", ContainElement(And(HaveField("Name", "agent"), requesting(cpu, memory)))), HaveField("InitContainers", HaveEach(requesting(cpu, memory))))))
	},
		Entry("with neither", "{}", "", "10m", "64Mi"),
		Entry("with a request, and a limit below the default", "{requests: {cpu: 1}, limits: {memory: 50Mi}}", "", "1", "50Mi"),
		Entry("with a minimum above the default", "{}", "{type: Container, min: {cpu: 100m}}", "100m", "64Mi"),
		Entry("with a ratio", "{}", "{type: Container, default: {memory: 1Gi}, maxLimitRequestRatio: {memory: 2}}", "10m", "1Gi"),
	)

	const threeInOwnImage = `defaults: {pod: {image: tools}}, steps: [{name: a, run: a}, {name: b, run: b}, {name: c, run: c}]`
	named := func(name string) OmegaMatcher { return HaveField("Name", name) }
	agentFrom := func(volume string) OmegaMatcher {
		return And(named("agent"), HaveField("VolumeMounts", ContainElement(corev1.VolumeMount{Name: volume, MountPath: "/baton", ReadOnly: true})))
	}
	made := func(initContainers []any, containers ...any) OmegaMatcher {
		return And(HaveField("InitContainers", HaveExactElements(initContainers...)), HaveField("Containers", HaveExactElements(containers...)))
	}
	ownCopy := made([]any{named("install-agent")}, agentFrom("baton-agent"))
	byHook := made(nil, And(named("install-agent"), HaveField("Lifecycle.PostStart", Not(BeNil()))), agentFrom("baton-workspace"))

	DescribeTable("has the agent that the run's first Pod put on the volume", func(resources string, first OmegaMatcher) {
		t.start(`workflow: {` + strings.Replace(threeInOwnImage, "tools", "tools, resources: "+resources, 1) + `}`).succeeds()
		later := made(nil, agentFrom("baton-workspace"))
		Expect(pods.all()).To(HaveExactElements(first, later, later))
	},
		Entry("by a hook", "{}", byHook),
		Entry("by an init container, if it has limits", "{limits: {memory: 1Gi}}", made([]any{named("install-agent")}, agentFrom("baton-workspace"))),
	)

	DescribeTable("has its own copy of the agent", func(workspace string) {
		t.start(`workflow: {workspace: ` + workspace + `, ` + threeInOwnImage + `}`).succeeds()
		Expect(pods.all()).To(HaveExactElements(ownCopy, ownCopy, ownCopy))
	},
		Entry("without a volume", "{type: None}"),
		Entry("on a small volume", "{size: 100Mi}"),
		Entry("on a volume for several nodes", "{accessMode: ReadWriteMany}"),
	)

	It("has its own copy of the agent once that could not run from the volume", func() {
		t.main = func(ctx context.Context, agent *kubelet.Agent) error {
			if fromVolume, _ := byHook.Match(agent.Pod.Spec); fromVolume {
				return errors.New("permission denied")
			}
			pods.add(agent.Pod.Spec)
			return t.serve(ctx, agent)
		}
		t.start(`workflow: {steps: [{name: a, run: a, pod: {image: tools}, forEach: {items: "lists.range(4)"}}]}`).succeeds()
		Expect(pods.all()).To(HaveEach(ownCopy))
	})

	DescribeTable("is not kept by a service once its step is over", func(isolation string, graceSeconds int) {
		// Nothing removes the Pod, so its deletion can be read.
		t.create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: t.name}})
		t.node.Store(new(t.name))
		silentNodes.Store(t.name, nil)
		t.start(`workflow: {steps: [{name: a, run: a, isolation: ` + isolation + `, services: [{name: db, image: db}]}]}`).succeeds()
		Eventually(t.pods).Should(ConsistOf(HaveField("DeletionGracePeriodSeconds", HaveValue(BeEquivalentTo(graceSeconds)))))
	},
		Entry("as a rule", "Shared", 2),
		Entry("unless its agent needs the time to remove a copy", "Scratch", 30),
	)

	It("has the caches that the run's predecessor filled, which go when the workspace does", func() {
		failed := t.start(`workflow: {workspace: {caches: [{path: ~/.npm}]}, steps: [{name: a, run: a}, {name: b, run: fail}]}`)
		failed.awaits(inPhase(v1.PhaseFailed))
		t.start(`{resumeFrom: {run: ` + failed.Name + `}, workflow: {steps: [{name: a, run: a}, {name: b, run: b}]}}`).succeeds()

		claims := t.claims()
		Expect(claims).To(HaveLen(2))
		workspace, caches := claims[0], claims[1]
		Expect(caches.OwnerReferences).To(ConsistOf(HaveField("UID", workspace.UID)))
		last := pods.all()[len(pods.all())-1]
		Expect(last.Volumes).To(ContainElement(HaveField("PersistentVolumeClaim", Equal(&corev1.PersistentVolumeClaimVolumeSource{ClaimName: caches.Name}))))
	})
})
