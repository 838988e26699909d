package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// reconnectTimeout is how long a broken watch is tried again. It outlasts an API server's restart.
const reconnectTimeout = time.Minute

// watchObject gives an object's latest state to done until that returns true. It returns ErrDeleted
// once the object is gone or replaced, even if that happened while no connection was open.
func watchObject[T client.Object](ctx context.Context, c *Cluster, object T, list client.ObjectList, done func(T) (bool, error)) error {
	var store cache.Store
	exists := func(synced cache.Store) (bool, error) {
		store = synced
		if len(store.ListKeys()) == 0 {
			return false, ErrDeleted
		}
		return false, nil
	}
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, object.GetName())
	return c.until(ctx, object, list, byName, exists, func(event watch.Event) (bool, error) {
		seen := event.Object.(T)
		if event.Type == watch.Deleted || seen.GetUID() != object.GetUID() {
			return false, ErrDeleted
		}
		// Events queue without limit, so a slow reader skips those that a later one has replaced.
		if latest, found, _ := store.Get(seen); found && latest.(T).GetUID() == seen.GetUID() && latest.(T).GetResourceVersion() != seen.GetResourceVersion() {
			return false, nil
		}
		return done(seen)
	})
}

// errOverdue says that the cluster answers, and that an object is not yet as it was awaited.
var errOverdue = errors.New("the time is up")

// awaitObject is watchObject with a timeout. A broken watch may spend all that time backing off, so
// at the end it reads the object once more.
func awaitObject[T client.Object](ctx context.Context, c *Cluster, timeout time.Duration, object T, list client.ObjectList, done func(T) (bool, error)) error {
	limited, cancel := context.WithTimeoutCause(ctx, timeout, errOverdue)
	defer cancel()
	if err := watchObject(limited, c, object, list, done); !errors.Is(err, errOverdue) {
		return err
	}
	return watchObject(ctx, c, object, list, func(seen T) (bool, error) {
		if finished, err := done(seen); finished || err != nil {
			return finished, err
		}
		return false, errOverdue
	})
}

// until runs an informer on the namespace until the condition holds. An informer would retry every
// error for ever and only log it, so errors are caught on their way to it.
func (c *Cluster) until(ctx context.Context, kind client.Object, list client.ObjectList, selector fields.Selector,
	precondition watchtools.PreconditionFunc, condition watchtools.ConditionFunc,
) error {
	ctx, stop := context.WithCancelCause(logr.NewContext(ctx, logr.Discard()))
	defer stop(nil)
	source := &listWatch{cluster: c, list: list, selector: selector, giveUp: stop, patience: reconnectTimeout}
	_, err := watchtools.UntilWithSync(ctx, source.forInformer(), kind, precondition, condition)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// listWatch makes an informer's requests, one at a time.
type listWatch struct {
	cluster  *Cluster
	list     client.ObjectList
	selector fields.Selector
	giveUp   func(error)
	// patience is how long a watch that has been open is tried again.
	patience time.Duration

	connected    bool
	failingSince time.Time
}

func (l *listWatch) forInformer() cache.ListerWatcher {
	return cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: l.listObjects, WatchFuncWithContext: l.watchObjects}, l)
}

// IsWatchListSemanticsUnSupported turns streaming lists off. A server without them answers with an
// error, at which the watch would give up.
func (*listWatch) IsWatchListSemanticsUnSupported() bool { return true }

func (l *listWatch) listObjects(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	raw.ResourceVersion = "" // An older list could lack an object that has just been created.
	list := l.list.DeepCopyObject().(client.ObjectList)
	sent := time.Now()
	return list, l.check(sent, l.cluster.client.List(ctx, list, l.options(raw)))
}

func (l *listWatch) watchObjects(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
	sent := time.Now()
	events, err := l.cluster.client.Watch(ctx, l.list, l.options(raw))
	// When all its tries have timed out or been cut off, client-go returns an empty watch and no error.
	if reflect.TypeOf(events) == reflect.TypeOf(watch.NewEmptyWatch()) {
		events, err = nil, &url.Error{Op: "watch", URL: l.cluster.host, Err: errors.New("it does not answer")}
	}
	return events, l.check(sent, err)
}

func (l *listWatch) options(raw metav1.ListOptions) *client.ListOptions {
	return &client.ListOptions{Namespace: l.cluster.Namespace, FieldSelector: l.selector, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
}

// check gives up on an error, unless it is a transient one of a watch that has been open.
func (l *listWatch) check(sent time.Time, err error) error {
	switch {
	case err == nil:
		l.connected, l.failingSince = true, time.Time{}
	case !l.connected || !isTransient(err):
		l.giveUp(err)
	default:
		l.failingSince = cmp.Or(l.failingSince, sent)
		if time.Since(l.failingSince) >= l.patience {
			l.giveUp(err)
		}
	}
	return err
}

func isTransient(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return true // The connection failed.
	}
	return status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err) || apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
}
