package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// resources adds the default request of each resource that has neither a request nor a limit.
// Kubernetes requests a limit that stands alone.
func (b Builder) resources(written *v1.Resources) corev1.ResourceRequirements {
	own := ptr.Deref(written.DeepCopy(), v1.Resources{})
	defaults := corev1.ResourceList{}
	for name, request := range b.Requests {
		if _, limited := own.Limits[name]; !limited && !request.IsZero() {
			defaults[name] = request
		}
	}
	return corev1.ResourceRequirements{Requests: merge(defaults, own.Requests), Limits: own.Limits}
}

// FitsSpare reports whether a shape's Pod is cheap enough to start before it is known to be needed.
func (b Builder) FitsSpare(shape program.Shape) bool {
	for name, requested := range b.requestsOf(shape) {
		largest, bounded := b.SpareLimits[name]
		ordinary := name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
		if !ordinary || (bounded && requested.Cmp(largest) > 0) {
			return false
		}
	}
	return true
}

// requestsOf adds up the agent and the services.
func (b Builder) requestsOf(shape program.Shape) corev1.ResourceList {
	total := corev1.ResourceList{}
	add := func(written *v1.Resources) {
		resources := b.resources(written)
		for name, requested := range merge(resources.Limits, resources.Requests) {
			sum := total[name]
			sum.Add(requested)
			total[name] = sum
		}
	}
	add(b.settings(shape).Resources)
	if !shape.Trusted {
		for _, service := range shape.Services {
			add(service.Resources)
		}
	}
	return total
}
