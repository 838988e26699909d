package program

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Shape is all that a leaf asks of its Pod. Steps with equal keys can use each other's.
type Shape struct {
	Key string
	// Pod merges the settings of the program, the role and the step.
	Pod v1.PodSettings
	// Secrets are those of the role and the step.
	Secrets  map[string]v1.SecretSource `json:",omitempty"`
	Services []v1.Service               `json:",omitempty"`
	// Trusted is set for the Pods that do Baton's own work. They run its image, and take nothing
	// from Pod that could bring a user's code along.
	Trusted bool
	// Git is set for those of them that get the git credentials. A restore does not, since it runs
	// git with the workspace's own settings.
	Git bool
	// SavesCaches is set for the one of them that mounts the caches.
	SavesCaches bool `json:",omitempty"`
	// NoWorkspace is set for those that touch no file, and so can run on any node.
	NoWorkspace bool `json:",omitempty"`
	// Fork is set for all Pods of a fork's run. LeftOut names what the step asks for and does not get.
	Fork    bool     `json:",omitempty"`
	LeftOut []string `json:"-"`
}

// MountsCaches reports whether the Pod has the workspace's caches.
func (s Shape) MountsCaches() bool { return !s.Trusted || s.SavesCaches }

func shapeOf(step *Step, defaults v1.PodSettings, fork bool) Shape {
	shape := Shape{Pod: MergePod(defaults, step.Role.Pod), Trusted: step.Kind != KindPrompt && step.Kind != KindRun}
	if !shape.Trusted {
		shape.Secrets, shape.Services = mergeMaps(step.Role.Secrets, step.Secrets), step.Services
	}
	shape.SavesCaches, shape.NoWorkspace = step.Kind == KindCaches, step.Kind == KindComment
	shape.Git = shape.Trusted && step.Kind != KindRestore && !shape.SavesCaches && !shape.NoWorkspace
	if shape.Trusted {
		shape.Pod = ForTrusted(shape.Pod)
		// An annotation could inject a sidecar, and resources are sized for the user's tools.
		shape.Pod.Annotations, shape.Pod.Resources = nil, nil
	}
	shape.Pod = MergePod(shape.Pod, v1.PodSettings{StepPod: step.Pod})
	if fork {
		shape = shape.forFork()
	}
	encoded, _ := json.Marshal(shape) // Strings and quantities always encode.
	sum := sha256.Sum256(encoded)
	shape.Key = hex.EncodeToString(sum[:16])
	return shape
}

// ForTrusted keeps the settings that bring no code, file or variable into a Pod. Any of those could
// read the git credentials, or change what a review shows. A new field stays out until it is listed.
func ForTrusted(pod v1.PodSettings) v1.PodSettings {
	return v1.PodSettings{
		StepPod:            v1.StepPod{Resources: pod.Resources, NodeSelector: pod.NodeSelector, Tolerations: pod.Tolerations},
		ServiceAccountName: pod.ServiceAccountName,
		RunAsUser:          pod.RunAsUser,
		ImagePullSecrets:   pod.ImagePullSecrets,
		Affinity:           pod.Affinity,
		Labels:             pod.Labels,
		Annotations:        pod.Annotations,
		RuntimeClassName:   pod.RuntimeClassName,
		PriorityClassName:  pod.PriorityClassName,
	}
}

// MergePod lays one set of Pod settings over another: maps by key, volumes by name, mounts by path,
// and any other field whole, lists included. The result shares nothing with either.
func MergePod(base, over v1.PodSettings) v1.PodSettings {
	merged := v1.PodSettings{
		StepPod: v1.StepPod{
			Image:        cmp.Or(over.Image, base.Image),
			Resources:    mergeResources(base.Resources, over.Resources),
			NodeSelector: mergeMaps(base.NodeSelector, over.NodeSelector),
			Tolerations:  mergeLists(base.Tolerations, over.Tolerations),
		},
		ServiceAccountName: cmp.Or(over.ServiceAccountName, base.ServiceAccountName),
		ImagePullSecrets:   mergeLists(base.ImagePullSecrets, over.ImagePullSecrets),
		EnvFrom:            mergeLists(base.EnvFrom, over.EnvFrom),
		Labels:             mergeMaps(base.Labels, over.Labels),
		Annotations:        mergeMaps(base.Annotations, over.Annotations),
		RuntimeClassName:   cmp.Or(over.RuntimeClassName, base.RuntimeClassName),
		PriorityClassName:  cmp.Or(over.PriorityClassName, base.PriorityClassName),
		RunAsUser:          cmp.Or(over.RunAsUser, base.RunAsUser),
		ImagePullPolicy:    cmp.Or(over.ImagePullPolicy, base.ImagePullPolicy),
		Affinity:           cmp.Or(over.Affinity, base.Affinity),
		Volumes:            mergeBy(base.Volumes, over.Volumes, func(v corev1.Volume) string { return v.Name }),
		VolumeMounts:       mergeBy(base.VolumeMounts, over.VolumeMounts, func(m corev1.VolumeMount) string { return path.Clean(m.MountPath) }),

		AutomountServiceAccountToken: cmp.Or(over.AutomountServiceAccountToken, base.AutomountServiceAccountToken),
	}
	return *merged.DeepCopy()
}

// mergeResources keeps each request within its limit, by moving the one that was inherited.
func mergeResources(base, over *v1.Resources) *v1.Resources {
	if base == nil || over == nil {
		return cmp.Or(over, base)
	}
	merged := &v1.Resources{Requests: mergeMaps(base.Requests, over.Requests), Limits: mergeMaps(base.Limits, over.Limits)}
	for name, limit := range merged.Limits {
		request := merged.Requests[name]
		if request.Cmp(limit) <= 0 {
			continue
		}
		if _, written := over.Limits[name]; written {
			merged.Requests[name] = limit
		} else {
			merged.Limits[name] = request
		}
	}
	return merged
}

func mergeMaps[M ~map[K]V, K comparable, V any](base, over M) M {
	if len(base)+len(over) == 0 {
		return nil
	}
	merged := make(M, len(base)+len(over))
	maps.Copy(merged, base)
	maps.Copy(merged, over)
	return merged
}

// mergeBy leaves the elements of over at their indices, by which problems are reported.
func mergeBy[T any](base, over []T, key func(T) string) []T {
	merged, replaced := slices.Clone(over), map[string]bool{}
	for _, element := range over {
		replaced[key(element)] = true
	}
	for _, element := range base {
		if !replaced[key(element)] {
			merged = append(merged, element)
		}
	}
	return merged
}

func mergeLists[T any](base, over []T) []T {
	if len(over) > 0 {
		return over
	}
	return base
}
