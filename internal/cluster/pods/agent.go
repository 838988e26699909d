package pods

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// agentProgram is where Baton's image has the agent, and the name of its copy.
const agentProgram = "/baton-agent"

// Delivery is how the agent's binary gets into a Pod whose image is a user's own.
type Delivery int

const (
	// CopyToPod has an init container copy it into the Pod.
	CopyToPod Delivery = iota
	// CopyToVolume has another container put it on the workspace's volume, unless it is there.
	CopyToVolume
	// FromVolume needs no other container.
	FromVolume
)

// Agent returns the container in which a Pod's agent runs.
func Agent(spec *corev1.PodSpec) *corev1.Container {
	return &spec.Containers[slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == Container })]
}

// NeedsDelivery reports whether the image of a shape's Pods lacks the agent.
func (b Builder) NeedsDelivery(shape program.Shape) bool {
	return cmp.Or(b.settings(shape).Image, b.AgentImage) != b.AgentImage
}

// deliverAgent gives the step its agent read-only. On the workspace's volume, the binary lies beside
// the folders that steps can write. All of the volume is mounted, since each subPath slows a Pod's start.
func (b Builder) deliverAgent(pod *corev1.Pod, delivery Delivery) {
	files := corev1.VolumeMount{Name: workspaceVolume, MountPath: protocol.PodAgentDir}
	// Each image has a folder, so that an installer which fails after an upgrade leaves no old agent to run.
	dir := fmt.Sprintf("%s/agent-%.4x", files.MountPath, sha256.Sum256([]byte(b.AgentImage)))
	if delivery == CopyToPod {
		dir = files.MountPath
		files.Name = protocol.PodVolumePrefix + "agent"
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: files.Name, VolumeSource: emptyDir()})
	}
	agent := Agent(&pod.Spec)
	installer := corev1.Container{
		Name:                     "install-agent",
		Image:                    b.AgentImage,
		ImagePullPolicy:          b.PullPolicy,
		Args:                     []string{"install", dir},
		Resources:                agent.Resources,
		VolumeMounts:             []corev1.VolumeMount{files},
		TerminationMessagePolicy: agent.TerminationMessagePolicy,
		SecurityContext:          agent.SecurityContext,
	}
	files.ReadOnly = true
	agent.VolumeMounts = append(agent.VolumeMounts, files)
	agent.Command = []string{path.Join(dir, agentProgram)}

	switch {
	case delivery == FromVolume:
	// Limits call for the same in every container, and only those of an init container are not added up.
	// Autopilot gives each container a least size, and bills for it.
	case delivery == CopyToVolume && len(agent.Resources.Limits) == 0 && !b.limitRange && !b.Protection.Autopilot:
		pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, asHook(installer))
	default:
		pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, installer)
	}
}

// asHook makes an ordinary container of the installer. The kubelet starts the next container as soon
// as this one's hook has returned, whereas it notices the end of an init container only once a second.
// Wherever that does not hold, the agent fails to start, and the run goes over to CopyToPod.
func asHook(installer corev1.Container) corev1.Container {
	install := &corev1.ExecAction{Command: append([]string{agentProgram}, installer.Args...)}
	installer.Args, installer.Lifecycle = []string{"wait"}, &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Exec: install}}
	// A ResourceQuota on requests refuses a container that states none.
	installer.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.Quantity{}, corev1.ResourceMemory: resource.Quantity{}}
	return installer
}
