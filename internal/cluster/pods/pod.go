// Package pods builds the Pods and volumes of a run, and reads what became of them.
package pods

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// Audience is what a Pod's token is good for. The API server does not accept it.
	Audience = "baton.dev"
	// Container is the name of the container in which the agent runs.
	Container = "agent"

	// graceSeconds lets the agent finish a model call, end its processes and say that it was interrupted.
	graceSeconds = 30
	tokenSeconds = 3600

	workspaceDir   = protocol.PodWorkspaceDir
	homeDir        = protocol.PodHomeDir
	identityDir    = protocol.PodCredentialsDir + "/identity"
	credentialsDir = protocol.PodCredentialsDir + "/git"
)

// Builder holds the installation's settings.
type Builder struct {
	AgentImage string
	PullPolicy corev1.PullPolicy
	BrokerURL  string
	// Defaults apply where a workflow's own Pod settings are unset.
	Defaults v1.PodSettings
	// Env is given to every Pod.
	Env []corev1.EnvVar

	WorkspaceSize resource.Quantity
	StorageClass  string
	// SpareLimits are the largest CPU and memory that a spare may request.
	SpareLimits corev1.ResourceList
	// Requests are those of a container that says nothing of a resource.
	Requests corev1.ResourceList
	// Linger is how long an agent stays after its result, and so about how long its Pod does.
	Linger time.Duration
	// Protection is what ProtectionFor says of the cluster.
	Protection Protection

	// For sets these.
	caches       []string
	keyedCaches  bool
	severalUsers bool
	// In sets ids, where the namespace has its own, and limitRange, where it has one.
	ids        *ids
	limitRange bool
}

// For returns the builder of one program's Pods.
func (b Builder) For(p *program.Program) Builder {
	b.Env = append(slices.Clip(b.Env), corev1.EnvVar{Name: protocol.EnvProtocols, Value: p.Protocols()})
	b.caches = nil
	for _, cache := range ptr.Deref(p.Workspace, v1.Workspace{}).Caches {
		b.caches = append(b.caches, protocol.PodPath(cache.Path))
	}
	b.keyedCaches = len(p.Caches) > 0
	b.severalUsers = slices.ContainsFunc(p.Steps, func(step *program.Step) bool {
		return step.IsLeaf() && !ptr.Equal(step.Shape.Pod.RunAsUser, p.Pod.RunAsUser)
	})
	return b
}

// Pod builds a worker. It knows nothing of the step that it will run, so any step of the same
// shape can use it. brokerCA is the certificate by which its agent knows the broker.
func (b Builder) Pod(run *v1.WorkflowRun, workspace Workspace, shape program.Shape, brokerCA string) *corev1.Pod {
	settings := b.settings(shape)
	if shape.NoWorkspace {
		workspace = Workspace{}
	}
	pod := &corev1.Pod{ObjectMeta: child.Meta(run, rand.String(6)), Spec: b.podSpec(settings)}
	pod.Labels = merge(settings.Labels, pod.Labels, map[string]string{"app.kubernetes.io/name": "baton-agent"})
	pod.Annotations = merge(settings.Annotations, map[string]string{"kubectl.kubernetes.io/default-container": Container})
	pod.Spec.Containers = []corev1.Container{b.container(run, settings, brokerCA)}
	pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, SecretEnv(shape.Secrets)...)

	mount(pod, "home", homeDir, emptyDir())
	mount(pod, "tmp", protocol.PodTempDir, emptyDir())
	mount(pod, "identity", identityDir, identityToken())
	workspace.attach(pod)
	pod.Spec.Affinity = combineAffinity(settings.Affinity, pod.Spec.Affinity)
	if shape.Git && workspace.GitSecret != "" {
		mount(pod, "git", credentialsDir, corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: workspace.GitSecret, DefaultMode: new(int32(0o440))},
		})
		agent := Agent(&pod.Spec)
		agent.Env = append(agent.Env, corev1.EnvVar{Name: protocol.EnvGitCredentials, Value: credentialsDir})
	}
	shared := []string{workspaceDir}
	if shape.MountsCaches() {
		b.mountCaches(pod, workspace.CacheClaim)
	}
	if !shape.Trusted {
		b.addServices(pod, shape.Services, settings.ImagePullPolicy)
		shared = append(shared, b.caches...)
	}
	if Agent(&pod.Spec).Image != b.AgentImage {
		b.deliverAgent(pod, workspace.Delivery)
	} else {
		addAccount(pod)
	}
	agent := Agent(&pod.Spec)
	mountParents(agent, protocol.PodVolumePrefix+"home", homeDir)
	mountParents(agent, protocol.PodVolumePrefix+"tmp", protocol.PodTempDir)
	if b.severalUsers {
		agent.Env = append(agent.Env, corev1.EnvVar{Name: protocol.EnvSharedDirs, Value: literal(strings.Join(shared, ":"))})
	}
	declareSecrets(pod)
	return pod
}

func (b Builder) settings(shape program.Shape) v1.PodSettings {
	settings := program.MergePod(b.Defaults, shape.Pod)
	if shape.Trusted {
		settings = program.ForTrusted(settings)
	}
	if shape.Fork {
		settings = program.ForFork(settings)
	}
	return settings
}

func (b Builder) podSpec(settings v1.PodSettings) corev1.PodSpec {
	spec := corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(graceSeconds)),
		AutomountServiceAccountToken:  cmp.Or(settings.AutomountServiceAccountToken, new(false)),
		EnableServiceLinks:            new(false),
		ServiceAccountName:            settings.ServiceAccountName,
		ImagePullSecrets:              settings.ImagePullSecrets,
		NodeSelector:                  settings.NodeSelector,
		Tolerations:                   settings.Tolerations,
		PriorityClassName:             settings.PriorityClassName,
		Volumes:                       settings.Volumes,
		SecurityContext:               b.podSecurity(settings),
	}
	if settings.RuntimeClassName != "" {
		spec.RuntimeClassName = &settings.RuntimeClassName
	}
	return spec
}

func (b Builder) container(run *v1.WorkflowRun, settings v1.PodSettings, brokerCA string) corev1.Container {
	container := corev1.Container{
		Name:            Container,
		Image:           cmp.Or(settings.Image, b.AgentImage),
		Resources:       b.resources(settings.Resources),
		WorkingDir:      workspaceDir,
		EnvFrom:         settings.EnvFrom,
		VolumeMounts:    settings.VolumeMounts,
		ImagePullPolicy: settings.ImagePullPolicy,
		Env: append([]corev1.EnvVar{
			{Name: protocol.EnvBroker, Value: b.BrokerURL},
			{Name: protocol.EnvCA, Value: brokerCA},
			{Name: protocol.EnvRun, Value: string(run.UID)},
			{Name: protocol.EnvIdentityFile, Value: path.Join(identityDir, "token")},
			{Name: protocol.EnvLinger, Value: b.Linger.String()},
			{Name: "HOME", Value: homeDir},
		}, b.Env...),
		// The log holds activity lines and the agent's own final error, never a prompt or an output.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext:          containerSecurity(settings.RunAsUser),
	}
	if container.Image == b.AgentImage {
		container.ImagePullPolicy = b.PullPolicy
	}
	return container
}

func mount(pod *corev1.Pod, name, dir string, source corev1.VolumeSource) {
	name = protocol.PodVolumePrefix + name
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	agent := Agent(&pod.Spec)
	agent.VolumeMounts = append(agent.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: dir})
}

func emptyDir() corev1.VolumeSource {
	return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
}

func identityToken() corev1.VolumeSource {
	token := &corev1.ServiceAccountTokenProjection{Audience: Audience, ExpirationSeconds: new(int64(tokenSeconds)), Path: "token"}
	return corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}}}
}

// merge joins maps. A later one overrides the earlier ones.
func merge[M ~map[K]V, K comparable, V any](layers ...M) M {
	merged := M{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
