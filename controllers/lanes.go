package controllers

import (
	"context"
	"reflect"
	"sync"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// laneWidth keeps an API server busy. More requests would only wait there, and hold memory on both sides.
const laneWidth = 32

// lanes is a client that bounds the runners' writes in flight. Each kind in each namespace has a
// lane of its own, so no status waits behind Pods, and no tenant behind another's slow webhook.
type lanes struct {
	client.Client

	mu   sync.Mutex
	open map[laneKey]*lane
}

type laneKey struct {
	namespace string
	kind      reflect.Type
}

type lane struct {
	*semaphore.Weighted
	users int
}

func newLanes(c client.Client) *lanes { return &lanes{Client: c, open: map[laneKey]*lane{}} }

func (l *lanes) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return l.inTurn(ctx, object, func() error { return l.Client.Create(ctx, object, options...) })
}

func (l *lanes) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return l.inTurn(ctx, object, func() error { return l.Client.Delete(ctx, object, options...) })
}

func (l *lanes) Status() client.SubResourceWriter { return statusLanes{l.Client.Status(), l} }

type statusLanes struct {
	client.SubResourceWriter
	lanes *lanes
}

func (s statusLanes) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return s.lanes.inTurn(ctx, object, func() error { return s.SubResourceWriter.Update(ctx, object, options...) })
}

func (l *lanes) inTurn(ctx context.Context, object client.Object, write func() error) error {
	key := laneKey{object.GetNamespace(), reflect.TypeOf(object)}
	own := l.count(key, 1)
	defer l.count(key, -1)
	if err := own.Acquire(ctx, 1); err != nil {
		return err
	}
	defer own.Release(1)
	return write()
}

// count keeps a lane for as long as it has users.
func (l *lanes) count(key laneKey, users int) *lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[key] == nil {
		l.open[key] = &lane{Weighted: semaphore.NewWeighted(laneWidth)}
	}
	own := l.open[key]
	if own.users += users; own.users == 0 {
		delete(l.open, key)
	}
	return own
}
