package pods

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// SecretEnv returns the variables that give a container its secrets, in the order of their names.
// The kubelet reads the values, so the operator needs no right to.
func SecretEnv(secrets map[string]v1.SecretSource) []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if ref := secrets[name].SecretRef; ref != nil {
			selector := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key}
			env = append(env, corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: selector}})
		}
	}
	return env
}

// serviceAccountToken is where Kubernetes puts the token of a Pod that asks for one.
const serviceAccountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token" //nolint:gosec // A file's name.

// declareSecrets tells the agent of a finished Pod which values to mask. Each variable that comes from
// a Secret is listed again under a prefix, since only the kubelet learns the names that envFrom brings.
// Those of a service are among them, as a service may repeat them to the step, which cannot read
// the agent's environment.
func declareSecrets(pod *corev1.Pod) {
	agent := Agent(&pod.Spec)
	env := secretCopies(*agent, "")
	for _, service := range pod.Spec.InitContainers {
		env = append(env, secretCopies(service, service.Name+".")...)
	}
	var envFrom []corev1.EnvFromSource
	for _, source := range agent.EnvFrom {
		if source.SecretRef != nil {
			envFrom = append(envFrom, corev1.EnvFromSource{Prefix: protocol.EnvSecretPrefix + source.Prefix, SecretRef: source.SecretRef})
		}
	}
	paths, volumes := secretMounts(pod)
	if len(env)+len(envFrom)+len(paths) == 0 {
		return
	}
	held, _ := json.Marshal([]any{env, envFrom, paths, volumes, pod.Spec.ServiceAccountName}) // Plain data.
	env = append(env, corev1.EnvVar{Name: protocol.EnvSecretsID, Value: fmt.Sprintf("%.8x", sha256.Sum256(held))})
	if len(paths) > 0 {
		env = append(env, corev1.EnvVar{Name: protocol.EnvSecretPaths, Value: literal(strings.Join(paths, "\n"))})
	}
	agent.Env, agent.EnvFrom = slices.Concat(agent.Env, env), slices.Concat(agent.EnvFrom, envFrom)
}

func secretCopies(container corev1.Container, qualifier string) (copies []corev1.EnvVar) {
	for _, variable := range container.Env {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			copies = append(copies, corev1.EnvVar{Name: protocol.EnvSecretPrefix + qualifier + variable.Name, ValueFrom: variable.ValueFrom})
		}
	}
	return copies
}

// secretMounts leaves out Baton's own volumes, which the agent knows.
func secretMounts(pod *corev1.Pod) (paths []string, volumes []corev1.Volume) {
	for _, mount := range Agent(&pod.Spec).VolumeMounts {
		i := slices.IndexFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		if i >= 0 && !strings.HasPrefix(mount.Name, protocol.PodVolumePrefix) && holdsSecrets(pod.Spec.Volumes[i]) {
			paths, volumes = append(paths, mount.MountPath), append(volumes, pod.Spec.Volumes[i])
		}
	}
	if ptr.Deref(pod.Spec.AutomountServiceAccountToken, false) {
		paths = append(paths, serviceAccountToken)
	}
	return paths, volumes
}

func holdsSecrets(volume corev1.Volume) bool {
	if volume.Projected != nil {
		return slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
			return source.Secret != nil || source.ServiceAccountToken != nil
		})
	}
	return volume.Secret != nil || volume.CSI != nil && volume.CSI.Driver == "secrets-store.csi.k8s.io"
}
