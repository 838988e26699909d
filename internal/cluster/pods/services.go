package pods

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

const (
	loopback            = "127.0.0.1"
	probePeriodSeconds  = 1
	probeTimeoutSeconds = 5

	// Istio would else start its proxy after the services, whose probes it sends through that proxy.
	annotationIstioNative = "sidecar.istio.io/nativeSidecar"
)

// addServices adds native sidecars. The kubelet starts the agent only once each has passed its
// startup probe, so a Pod that asks for work, be it a spare, has its services ready.
func (b Builder) addServices(pod *corev1.Pod, services []v1.Service, pullPolicy corev1.PullPolicy) {
	if len(services) == 0 {
		return
	}
	alias := corev1.HostAlias{IP: loopback}
	for _, service := range services {
		container := b.serviceContainer(adaptPostgres(service), pod.Spec.SecurityContext.RunAsUser)
		container.ImagePullPolicy = pullPolicy
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
		alias.Hostnames = append(alias.Hostnames, service.Name)
	}
	bypassProxy(Agent(&pod.Spec), alias.Hostnames)
	pod.Spec.HostAliases = []corev1.HostAlias{alias}
	pod.Annotations = merge(map[string]string{annotationIstioNative: "true"}, pod.Annotations)
}

// bypassProxy keeps requests to the services away from the installation's proxy.
func bypassProxy(agent *corev1.Container, hosts []string) {
	for i, variable := range agent.Env {
		if strings.EqualFold(variable.Name, "NO_PROXY") && variable.Value != "" {
			agent.Env[i].Value += "," + strings.Join(hosts, ",")
		}
	}
}

func (b Builder) serviceContainer(service v1.Service, stepUser *int64) corev1.Container {
	container := corev1.Container{
		Name:            protocol.PodServicePrefix + service.Name,
		Image:           service.Image,
		Command:         literals(service.Command),
		Args:            literals(service.Args),
		Resources:       b.resources(service.Resources),
		RestartPolicy:   new(corev1.ContainerRestartPolicyAlways),
		StartupProbe:    startupProbe(service.ReadinessProbe),
		SecurityContext: containerSecurity(cmp.Or(service.RunAsUser, stepUser)),
	}
	for _, name := range slices.Sorted(maps.Keys(service.Env)) {
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: literal(service.Env[name])})
	}
	container.Env = append(container.Env, SecretEnv(service.Secrets)...)
	if user := service.RunAsUser; user != nil {
		container.SecurityContext.RunAsUser, container.SecurityContext.RunAsNonRoot = user, new(*user != 0)
	}
	// Nothing masks a service's log, so one that holds a Secret keeps it out of the Pod's status.
	if len(service.Secrets) == 0 {
		container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	}
	return container
}

func startupProbe(written *v1.Probe) *corev1.Probe {
	if written == nil {
		return nil
	}
	probe := &corev1.Probe{
		ProbeHandler:        *written.ProbeHandler.DeepCopy(),
		InitialDelaySeconds: written.InitialDelaySeconds,
		PeriodSeconds:       cmp.Or(written.PeriodSeconds, probePeriodSeconds),
		TimeoutSeconds:      cmp.Or(written.TimeoutSeconds, probeTimeoutSeconds),
		FailureThreshold:    cmp.Or(written.FailureThreshold, math.MaxInt32),
	}
	if probe.Exec != nil {
		probe.Exec.Command = literals(probe.Exec.Command)
	}
	return probe
}

// literal keeps the kubelet from taking $(NAME) for a reference, and $$ for one dollar sign.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func literals(texts []string) (escaped []string) {
	for _, text := range texts {
		escaped = append(escaped, literal(text))
	}
	return escaped
}
