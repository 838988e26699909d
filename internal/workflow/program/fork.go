package program

import (
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// ErrForkPush fails a push step that a fork's run reaches.
var ErrForkPush = errors.New(`a run for a pull request from a fork cannot push: give the step when: "!event.fork"`)

// ForFork keeps the settings by which code from a fork gets no credential, and no file that outlasts
// its run. A new field stays out until it is listed.
func ForFork(pod v1.PodSettings) v1.PodSettings {
	return v1.PodSettings{
		StepPod:           pod.StepPod,
		RunAsUser:         pod.RunAsUser,
		ImagePullPolicy:   pod.ImagePullPolicy,
		ImagePullSecrets:  pod.ImagePullSecrets, // Only the kubelet reads them.
		EnvFrom:           slices.DeleteFunc(slices.Clone(pod.EnvFrom), func(source corev1.EnvFromSource) bool { return source.SecretRef != nil }),
		Affinity:          pod.Affinity,
		Labels:            pod.Labels,
		Annotations:       pod.Annotations,
		RuntimeClassName:  pod.RuntimeClassName,
		PriorityClassName: pod.PriorityClassName,
	}
}

// forFork takes out of a shape what a fork's run does not get.
func (s Shape) forFork() Shape {
	s.Fork, s.LeftOut = true, s.withheldFromFork()
	s.Pod, s.Secrets, s.Services = ForFork(s.Pod), nil, slices.Clone(s.Services)
	s.Pod.Annotations = nil // One could have a secret injected.
	for i := range s.Services {
		s.Services[i].Secrets = nil
	}
	return s
}

func (s Shape) withheldFromFork() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Secrets)) {
		names = append(names, "the secret "+name)
	}
	for _, service := range s.Services {
		for _, name := range slices.Sorted(maps.Keys(service.Secrets)) {
			names = append(names, "the secret "+name+" of the service "+service.Name)
		}
	}
	for _, source := range s.Pod.EnvFrom {
		if source.SecretRef != nil {
			names = append(names, "the variables of the Secret "+source.SecretRef.Name)
		}
	}
	for _, volume := range s.Pod.Volumes {
		names = append(names, "the volume "+volume.Name)
	}
	if name := s.Pod.ServiceAccountName; name != "" {
		names = append(names, "the service account "+name)
	} else if mounted := s.Pod.AutomountServiceAccountToken; mounted != nil && *mounted {
		names = append(names, "the service account's token")
	}
	if len(s.Pod.Annotations) > 0 {
		names = append(names, "the Pod's annotations")
	}
	return names
}
