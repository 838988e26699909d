package integration

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/test/kubelet"
)

// silentNodes holds the names of the nodes that do not answer.
var silentNodes sync.Map

func isSilent(node string) bool {
	_, silent := silentNodes.Load(node)
	return silent
}

func schedule(pod *corev1.Pod) string {
	owner, _ := teams.Load(pod.Namespace)
	node := ptr.Deref(owner.(*team).node.Load(), kubelet.DefaultNode)
	if node == "" {
		owner.(*team).pending.add(pod.Name)
	}
	return node
}

// patchStatus merges YAML into an object's status.
func patchStatus(object client.Object, change string) {
	GinkgoHelper()
	Expect(k8s.Status().Patch(ctx, object, client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte("status: "+change)))))).To(Succeed())
}

// workingPod waits for the run's one live attempt to begin, and returns its Pod.
func (r run) workingPod() *corev1.Pod {
	GinkgoHelper()
	Eventually(t.begun.all).ShouldNot(BeEmpty())
	live, pods := engine.Running(new(must(r.status()))), t.pods()
	return &pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return string(pod.UID) == live[0].Worker })]
}

func (r run) firstFailure() *v1.Cause {
	GinkgoHelper()
	return must(records.ReaderOf(ctx, runrecords.Store{Client: k8s, Run: r.WorkflowRun})(records.AttemptRef(1))).Attempt.Failure
}

var _ = Describe("A run whose node stops answering", func() {
	const chain = `workflow: {defaults: {retries: 1}, steps: [{name: first, run: hold}, {name: second, run: work}]}`
	var node *corev1.Node

	BeforeEach(func() {
		node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: t.name}}
		t.create(node)
		t.node.Store(new(node.Name))
	})
	cutOff := func() {
		t.node.Store(nil)
		silentNodes.Store(node.Name, nil)
		patchStatus(node, `{conditions: [{type: Ready, status: Unknown}]}`)
	}
	comeBack := func() {
		silentNodes.Delete(node.Name)
		patchStatus(node, `{conditions: [{type: Ready, status: "True"}]}`)
	}
	waitsForNode := func(r run) {
		GinkgoHelper()
		r.awaits(inPhase(v1.PhaseWaiting), forReason(v1.ReasonNodeLost), saying("node "+node.Name), saying("out-of-service"), saying("--force"))
	}

	DescribeTable("waits, and goes on elsewhere once the node is known to be off",
		func(release func(*corev1.Pod)) {
			r := t.start(chain)
			pod := r.workingPod()
			Eventually(t.pods).Should(HaveLen(2))
			cutOff()
			waitsForNode(r)
			By("giving up the spare at once")
			Eventually(t.pods).ShouldNot(ContainElement(And(HaveField("Spec.NodeName", node.Name), HaveField("UID", Not(Equal(pod.UID))))))

			By("not taking the eviction that follows for the Pod's end")
			Expect(k8s.Delete(ctx, pod)).To(Succeed())
			Consistently(t.begun.all, time.Second).Should(HaveLen(1))

			release(pod)
			Eventually(t.begun.all).Should(HaveLen(2))
			close(t.gate)
			r.succeeds()
			Expect(r.firstFailure().Message).To(ContainSubstring("node " + node.Name))
			Expect(exists(pod)()).To(BeFalse())
		},
		Entry("by its deletion", func(*corev1.Pod) { Expect(k8s.Delete(ctx, node)).To(Succeed()) }),
		Entry("by a taint", func(*corev1.Pod) {
			Expect(patch(node, `spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}`)).To(Succeed())
		}),
	)

	It("goes on with the same attempt if the node comes back, also under another leader", func() {
		r := t.start(chain)
		r.workingPod()
		cutOff()
		waitsForNode(r)
		op.restartAfter(0)
		Consistently(t.begun.all, time.Second).Should(HaveLen(1))
		waitsForNode(r)

		comeBack()
		r.awaits(inPhase(v1.PhaseRunning), forReason(v1.ReasonRunning))
		close(t.gate)
		r.succeeds()
		Expect(t.begun.all()).To(HaveExactElements("first", "second"))
	})

	It("starts nothing beside an attempt that was stopped there, and says why", func() {
		r := t.start(`
workflow:
  steps:
  - name: race
    parallel: {minSuccess: 1, stopEarly: true}
    steps: [{name: slow, run: hold}, {name: quick, approval: {}, run: work}]
  - {name: after, run: work}`)
		pod := r.workingPod()
		cutOff()
		Eventually(r.status).Should(HaveField("Steps", ContainElement(forReason(v1.ReasonNodeLost))))
		t.create(r.approval("someone"))

		r.awaits(saying("after: node "+node.Name), saying("--force"))
		Expect(t.begun.all()).To(HaveExactElements("race/slow", "race/quick"))
		Expect(k8s.Delete(ctx, pod, client.GracePeriodSeconds(0))).To(Succeed())
		r.succeeds()
	})

	It("repeats a prompt at once if there is no volume", func() {
		t.create(t.provider())
		t.main = t.holdOn(node.Name)
		r := t.start(`workflow: {workspace: {type: None}, steps: [{name: ask, prompt: Hello.}]}`)
		pod := r.workingPod()
		cutOff()

		r.succeeds()
		Expect(r.firstFailure()).To(And(forReason(v1.ReasonInterrupted), saying("node "+node.Name)))
		Eventually(exists(pod)).Should(BeFalse())
	})
})

var _ = Describe("A Pod that has no node", func() {
	const grace = time.Second
	BeforeEach(func() {
		op.StartGrace = grace
		t.node.Store(new(""))
	})
	refuse := func(pod *corev1.Pod, message string) {
		patchStatus(pod, fmt.Sprintf(`{conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: %q}]}`, message))
	}
	start := func() (run, *corev1.Pod) {
		r := t.start(`workflow: {steps: [{name: work, run: work}]}`)
		Eventually(t.pending.all).Should(HaveLen(1))
		return r, &t.pods()[0]
	}
	outlastsGrace := func(r run, pod *corev1.Pod, why string) {
		GinkgoHelper()
		r.awaits(saying(why))
		Consistently(r.status, 2*grace).ShouldNot(ended)
		t.node.Store(nil)
		Expect(k8s.Delete(ctx, pod)).To(Succeed())
		r.succeeds()
	}
	const noMatch = "0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."

	It("queues for room, which the run's spares give up", func() {
		r := t.start(`
workflow:
  steps:
  - name: both
    parallel: {}
    steps: [{name: small, run: hold, pod: {image: small}}, {name: big, run: work, pod: {image: big}}]
  - {name: next, run: work, pod: {image: spare}}`)
		byImage := func() map[string]*corev1.Pod {
			found := map[string]*corev1.Pod{}
			for _, pod := range t.pods() {
				found[pod.Spec.Containers[len(pod.Spec.Containers)-1].Image] = &pod
			}
			return found
		}
		Eventually(t.pending.all).Should(HaveLen(2))
		t.node.Store(nil)
		Expect(k8s.Delete(ctx, byImage()["small"])).To(Succeed())
		Eventually(byImage).Should(HaveKey("spare"))

		needed := byImage()["big"]
		refuse(needed, "0/1 nodes are available: 1 Insufficient cpu.")
		Eventually(byImage).ShouldNot(HaveKey("spare"))
		close(t.gate)
		outlastsGrace(r, needed, "waiting for room: 0/1 nodes are available: 1 Insufficient cpu.")
	})

	It("queues for a node that an autoscaler has promised", func() {
		r, pod := start()
		t.create(&corev1.Event{
			ObjectMeta: t.meta("scale-up"), Type: corev1.EventTypeNormal, Reason: "TriggeredScaleUp", Message: "pod triggered scale-up", LastTimestamp: metav1.Now(),
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: t.name, Name: pod.Name, UID: pod.UID},
		})
		refuse(pod, noMatch)
		outlastsGrace(r, pod, "waiting for a new node: pod triggered scale-up")
	})

	Describe("beside a cordoned node", func() {
		const cordoned = "0/1 nodes are available: 1 node(s) were unschedulable."
		startIn := func(pool string) (run, *corev1.Pod) {
			t.create(&corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: t.name, Labels: map[string]string{"pool": t.name}}, Spec: corev1.NodeSpec{Unschedulable: true},
			})
			r := t.start(`workflow: {steps: [{name: work, run: work, pod: {nodeSelector: {pool: ` + pool + `}}}]}`)
			Eventually(t.pending.all).Should(HaveLen(1))
			pod := &t.pods()[0]
			refuse(pod, cordoned)
			return r, pod
		}

		It("queues if that would suit it", func() {
			r, pod := startIn(t.name)
			outlastsGrace(r, pod, "waiting for room: "+cordoned)
		})

		It("fails its step if that is of another kind", func() {
			r, _ := startIn("misspelt")
			r.awaits(inPhase(v1.PhaseFailed), forReason(v1.ReasonPodNotStarted), saying("has no node: "+cordoned))
		})
	})

	const groupElsewhere = "0/1 nodes are available: 1 node(s) didn't match pod affinity rules."

	It("is replaced once the Pods that held its workspace elsewhere have gone", func() {
		r, pod := start()
		t.node.Store(nil)
		refuse(pod, groupElsewhere)
		r.succeeds()
	})

	It("is kept, and fails its step, if it waits for Pods that the user has named", func() {
		r := t.start(`
workflow:
  steps: [{name: work, run: work}]
  defaults:
    pod:
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {matchLabels: {app: absent}}}]`)
		Eventually(t.pending.all).Should(HaveLen(1))
		pod := &t.pods()[0]
		refuse(pod, groupElsewhere)
		r.awaits(inPhase(v1.PhaseFailed), forReason(v1.ReasonPodNotStarted), saying(pod.Name+" has no node: "+groupElsewhere))
	})

	It("fails its step if no node is of its kind", func() {
		r, pod := start()
		refuse(pod, noMatch)
		r.awaits(inPhase(v1.PhaseFailed), forReason(v1.ReasonPodNotStarted), saying(noMatch))
	})
})

var _ = It("Autoscalers are kept away from a step's Pod, and not from a spare until it has a step", func() {
	const doNotDisrupt, safeToEvict = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/safe-to-evict"
	protected := HaveField("Annotations", And(HaveKeyWithValue(doNotDisrupt, "true"), HaveKeyWithValue(safeToEvict, "false")))
	unprotected := HaveField("Annotations", And(Not(HaveKey(doNotDisrupt)), HaveKeyWithValue(safeToEvict, "true")))
	r := t.start(`workflow: {steps: [{name: first, run: hold}, {name: second, run: hold}]}`)
	first := r.workingPod()
	Eventually(t.pods).Should(ConsistOf(protected, unprotected))
	Expect(first).To(protected)

	t.gate <- struct{}{}
	Eventually(t.pods).Should(ConsistOf(And(protected, HaveField("UID", Not(Equal(first.UID))))))
})

// holdOn is a main under which an attempt on one node never ends.
func (t *team) holdOn(node string) func(context.Context, *kubelet.Agent) error {
	return func(ctx context.Context, agent *kubelet.Agent) error {
		if agent.Pod.Spec.NodeName != node {
			return t.serve(ctx, agent)
		}
		return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
			t.begun.add(string(work.Path))
			<-ctx.Done()
			return protocol.Result{}
		})
	}
}
