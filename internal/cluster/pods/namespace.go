package pods

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OpenShift gives each namespace ranges of ids, written as START/SIZE or START-END, and refuses a
// Pod that has others.
const (
	annotationUsers  = "openshift.io/sa.scc.uid-range"
	annotationGroups = "openshift.io/sa.scc.supplemental-groups"
)

// +kubebuilder:rbac:groups="",resources=limitranges,verbs=list;watch

// In returns the builder whose defaults give way to a namespace's rules.
func (b Builder) In(ctx context.Context, cache client.Reader, name string) (Builder, error) {
	var namespace corev1.Namespace
	if err := cache.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return b, fmt.Errorf("reading the namespace: %w", err)
	}
	if user, ranged := rangeStart(namespace.Annotations[annotationUsers]); ranged {
		b.ids = &ids{user: user, fsGroup: user}
		if group, ranged := rangeStart(namespace.Annotations[annotationGroups]); ranged {
			b.ids.fsGroup = group
		}
	}
	var ranges corev1.LimitRangeList
	if err := cache.List(ctx, &ranges, client.InNamespace(name)); err != nil {
		return b, fmt.Errorf("listing the namespace's LimitRanges: %w", err)
	}
	b.Requests, b.limitRange = withoutLimited(b.Requests, ranges.Items), len(ranges.Items) > 0
	return b, nil
}

func rangeStart(ranges string) (int64, bool) {
	end := strings.IndexAny(ranges, "/-")
	start, err := strconv.ParseInt(ranges[:max(end, 0)], 10, 64)
	return start, err == nil
}

// withoutLimited drops the resources that a LimitRange rules on. A request of Baton's would keep
// that from filling in its own, and could be outside its bounds.
func withoutLimited(requests corev1.ResourceList, ranges []corev1.LimitRange) corev1.ResourceList {
	requests = maps.Clone(requests)
	for _, limitRange := range ranges {
		for _, rule := range limitRange.Spec.Limits {
			for name := range merge(rule.Min, rule.Max, rule.Default, rule.DefaultRequest, rule.MaxLimitRequestRatio) {
				delete(requests, name)
			}
		}
	}
	return requests
}
