package workers

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
)

// workspace makes or finds a run's claim when the first Pod needs it.
type workspace struct {
	client  client.Client
	builder pods.Builder
	run     *v1.WorkflowRun
	spec    v1.Workspace

	mu    sync.Mutex
	ready *pods.Workspace
}

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get;create

func (w *workspace) ensure(ctx context.Context) (pods.Workspace, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ready != nil {
		return *w.ready, nil
	}
	var ready pods.Workspace
	if w.spec.Type != v1.WorkspaceNone {
		claim, err := w.claim(ctx)
		if err != nil {
			return pods.Workspace{}, err
		}
		ready = pods.WorkspaceOn(claim)
		if len(w.spec.Caches) > 0 {
			if claim, err = w.create(ctx, w.builder.CacheClaim(w.run, w.spec, claim)); err != nil {
				return pods.Workspace{}, err
			}
			ready.CacheClaim = claim.Name
		}
	}
	if git := w.spec.Git; git != nil && git.SecretRef != nil {
		ready.GitSecret = git.SecretRef.Name
	}
	w.ready = &ready
	return ready, nil
}

func (w *workspace) claim(ctx context.Context) (*corev1.PersistentVolumeClaim, error) {
	if w.spec.ClaimName != "" {
		claim := &corev1.PersistentVolumeClaim{}
		return claim, w.client.Get(ctx, client.ObjectKey{Namespace: w.run.Namespace, Name: w.spec.ClaimName}, claim)
	}
	return w.create(ctx, w.builder.Claim(w.run, w.spec))
}

func (w *workspace) create(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolumeClaim, error) {
	err := w.client.Create(ctx, claim)
	// The API server checks quotas before names, so a quota may refuse a claim that an earlier runner has made.
	if err != nil && w.client.Get(ctx, client.ObjectKeyFromObject(claim), claim) == nil {
		return claim, nil
	}
	return claim, err
}
