//go:build e2e

package e2e

import (
	"context"
	"slices"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// history keeps each state of each object of a kind, so that a spec can ask about states that
// were too short for polling to see.
type history[T client.Object] struct {
	mu     sync.Mutex
	states []T
}

func record[T client.Object](t *team, list client.ObjectList) *history[T] {
	GinkgoHelper()
	Expect(k8s.List(t.ctx, list, client.InNamespace(t.name))).To(Succeed())
	changes := must(watchtools.NewRetryWatcherWithContext(t.ctx, list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return k8s.Watch(ctx, list, &client.ListOptions{Namespace: t.name, Raw: &from})
		},
	}))
	h := &history[T]{}
	go func() {
		for change := range changes.ResultChan() {
			if state, ok := change.Object.(T); ok {
				h.mu.Lock()
				h.states = append(h.states, state)
				h.mu.Unlock()
			}
		}
	}()
	return h
}

func (h *history[T]) all() []T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.states)
}
