package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// bindQuota puts the rig's namespace under an ample SpendQuota, for all later trials.
func (r *rig) bindQuota(ctx context.Context) error {
	quota := &v1.SpendQuota{ObjectMeta: metav1.ObjectMeta{Name: r.name}, Spec: v1.SpendQuotaSpec{
		Limit: v1.Limit{USD: new(100 * v1.Dollar)}, Period: v1.PeriodDay, ConcurrentRuns: new(int32(5)),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: r.name}},
	}}
	if err := r.client.Create(ctx, quota); err != nil {
		return err
	}
	r.created = append(r.created, quota)
	return nil
}
