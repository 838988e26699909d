package pods_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

var run = &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "nightly", UID: "0123456789"}}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(text), &value)).To(Succeed())
	return value
}

func TestGitCredentialsMeetNoUsersCode(t *testing.T) {
	g := NewWithT(t)
	builder := pods.Builder{AgentImage: "agent", Defaults: parse[v1.PodSettings](t, `{image: toolchain, envFrom: [{configMapRef: {name: env}}]}`)}
	workspace := pods.Workspace{Claim: "work", GitSecret: "git"}
	secret := ContainElement(HaveField("Secret", Not(BeNil())))

	step := builder.Pod(run, workspace, program.Shape{}, "ca").Spec
	g.Expect(step.Volumes).NotTo(secret)
	g.Expect(step.Containers).To(ConsistOf(And(HaveField("Image", "toolchain"), HaveField("Command", ConsistOf("/baton/baton-agent")))))
	g.Expect(step.InitContainers).To(ConsistOf(HaveField("Image", "agent")))

	push := builder.Pod(run, workspace, program.Shape{Trusted: true, Git: true}, "ca").Spec
	g.Expect(push.Volumes).To(secret)
	g.Expect(push.Containers).To(ConsistOf(And(HaveField("Image", "agent"), HaveField("EnvFrom", BeEmpty()))))
	g.Expect(push.InitContainers).To(BeEmpty())
}

func TestEachAgentImageHasItsOwnPlaceOnTheVolume(t *testing.T) {
	command := func(agentImage string) []string {
		shape := program.Shape{Pod: parse[v1.PodSettings](t, `{image: toolchain}`)}
		pod := pods.Builder{AgentImage: agentImage}.Pod(run, pods.Workspace{Claim: "work", Delivery: pods.FromVolume}, shape, "ca")
		return pods.Agent(&pod.Spec).Command
	}
	NewWithT(t).Expect(command("agent:1")).To(And(ConsistOf(HavePrefix("/baton/")), Not(Equal(command("agent:2")))))
}

func TestACommentsPodMountsNoClaimAndGoesToAnyNode(t *testing.T) {
	g := NewWithT(t)
	pod := pods.Builder{}.Pod(run, pods.Workspace{Claim: "work", GitSecret: "git"}, program.Shape{Trusted: true, NoWorkspace: true}, "ca")
	g.Expect(pod.Spec.Volumes).To(HaveEach(And(HaveField("PersistentVolumeClaim", BeNil()), HaveField("Secret", BeNil()))))
	g.Expect(pods.FollowsGroup(pod)).To(BeFalse())
}

func TestAnAgentIsToldOnlyTheProtocolsOfItsRun(t *testing.T) {
	speaks := func(name v1.Protocol) *program.Step {
		return &program.Step{Leaf: program.Leaf{Model: protocol.Model{Protocol: name}}}
	}
	p := &program.Program{Steps: []*program.Step{speaks(v1.ProtocolAnthropic), {}, speaks(v1.ProtocolAnthropic)}, Fast: speaks(v1.ProtocolOpenAI).Model}
	pod := pods.Builder{}.For(p).Pod(run, pods.Workspace{}, program.Shape{}, "ca")
	NewWithT(t).Expect(pod.Spec.Containers[0].Env).To(ContainElement(corev1.EnvVar{Name: protocol.EnvProtocols, Value: "Anthropic,OpenAI"}))
}

func TestPodsShareANodeOnlyWhereTheyMust(t *testing.T) {
	for workspace, held := range map[pods.Workspace]bool{{}: false, {Claim: "work"}: true, {Claim: "work", ManyNodes: true}: false} {
		pod := pods.Builder{}.Pod(run, workspace, program.Shape{}, "ca")
		NewWithT(t).Expect(pod.Spec.Affinity != nil).To(Equal(held), "%+v", workspace)
	}
}

func TestFitsSpare(t *testing.T) {
	builder := pods.Builder{SpareLimits: parse[corev1.ResourceList](t, `{cpu: 2, memory: 4Gi}`)}
	for resources, fits := range map[string]bool{
		`{}`:                                     true,
		`{requests: {cpu: 2}, limits: {cpu: 8}}`: true,
		`{limits: {memory: 5Gi}}`:                false,
		`{limits: {nvidia.com/gpu: 1}}`:          false,
	} {
		shape := program.Shape{Pod: parse[v1.PodSettings](t, "resources: "+resources)}
		NewWithT(t).Expect(builder.FitsSpare(shape)).To(Equal(fits), resources)
	}
}
