// Package workers runs a run's workers as Pods: it starts and removes them, and tracks which runner
// each belongs to.
package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/workflow/program"
)

// removeAllTimeout bounds the removal of a run's Pods, which the garbage collector would remove in the end.
const removeAllTimeout = 10 * time.Second

// quickGraceSeconds is for services whose step is over. One that ignores SIGTERM, as many programs
// do as process 1, would keep its Pod's room and its workspace's node for the whole grace period.
// A kubelet that has seen the agent end before the deletion keeps to the longer time.
const quickGraceSeconds = 2

// Config is what the launchers of all runs share.
type Config struct {
	// Client must not read from a cache.
	Client client.Client
	// Cache is where a namespace's rules are read.
	Cache   client.Reader
	Builder pods.Builder
	// BrokerCA returns the certificate by which an agent knows the broker.
	BrokerCA func(context.Context) (string, error)
	Tracker  *Tracker
}

// Launcher is the pool.Launcher and pool.Nodes of one run. A worker's id is its Pod's UID.
type Launcher struct {
	config    Config
	run       *v1.WorkflowRun
	workspace *workspace
	delivery  *delivery
	// quotaExceeded is called when a ResourceQuota refuses a Pod that is needed now.
	quotaExceeded func()
	observer      Observer
	// worksOn is set if an agent may have a copy of the workspace to remove, or a cache to search, after its result.
	worksOn bool
}

// NewLauncher makes a run's launcher. Call Observe before Start.
func NewLauncher(config Config, run *v1.WorkflowRun, compiled *program.Program, quotaExceeded func()) *Launcher {
	config.Builder = config.Builder.For(compiled)
	return &Launcher{
		config: config, run: run, delivery: newDelivery(), quotaExceeded: quotaExceeded,
		worksOn: len(compiled.Caches) > 0 || slices.ContainsFunc(compiled.Steps, func(step *program.Step) bool {
			return step.Isolation == v1.IsolationScratch || step.Isolation == v1.IsolationMerge
		}),
		workspace: &workspace{client: config.Client, builder: config.Builder, run: run, spec: *cmp.Or(compiled.Workspace, &v1.Workspace{})},
	}
}

// Observe sends the changes of the run's Pods to an observer, those of the existing ones included.
func (l *Launcher) Observe(observer Observer, existing map[client.ObjectKey]types.UID) {
	l.observer = observer
	for key, uid := range existing {
		l.config.Tracker.track(key, l.newWorker(uid))
	}
}

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;delete

// Start implements pool.Launcher.
func (l *Launcher) Start(ctx context.Context, shape program.Shape, spare bool) (string, error) {
	ca, err := l.config.BrokerCA(ctx)
	if err != nil {
		return "", err
	}
	workspace, err := l.workspace.ensure(ctx)
	if err != nil {
		return "", markQuota(fmt.Errorf("the workspace: %w", err))
	}
	builder, err := l.config.Builder.In(ctx, l.config.Cache, l.run.Namespace)
	if err != nil {
		return "", err
	}
	if spare && !builder.FitsSpare(shape) {
		return "", pool.ErrNoSpare
	}
	if builder.NeedsDelivery(shape) {
		workspace.Delivery = l.delivery.choose(ctx, workspace)
	}
	pod := builder.Pod(l.run, workspace, shape, ca)
	builder.Protection.Annotate(pod, spare)
	key := client.ObjectKeyFromObject(pod)
	if err := markQuota(l.config.Client.Create(ctx, pod)); err != nil {
		if errors.Is(err, pool.ErrNoRoom) && !spare {
			l.quotaExceeded()
		}
		if workspace.Delivery == pods.CopyToVolume {
			l.delivery.endWait()
		}
		// Each try has a new name, which would make the same cause look like a new one.
		return "", &rewordedError{err, strings.ReplaceAll(err.Error(), fmt.Sprintf("pods %q", key.Name), "the Pod")}
	}
	w := l.newWorker(pod.UID)
	w.FollowsGroup, w.NodeSelector = pods.FollowsGroup(pod), pod.Spec.NodeSelector
	w.SharesVolume = w.SharesVolume && !shape.NoWorkspace
	if workspace.Delivery != pods.CopyToPod {
		w.delivery = l.delivery
	}
	w.endsQuickly = len(shape.Services) > 0 && !l.worksOn
	l.config.Tracker.track(key, w)
	return string(pod.UID), nil
}

func (l *Launcher) newWorker(uid types.UID) *Worker {
	return &Worker{UID: uid, SharesVolume: l.workspace.spec.Type != v1.WorkspaceNone, observer: l.observer}
}

// rewordedError gives an error another message.
type rewordedError struct {
	error
	message string
}

func (e *rewordedError) Error() string { return e.message }
func (e *rewordedError) Unwrap() error { return e.error }

// markQuota turns a ResourceQuota's refusal into pool.ErrNoRoom. The API server gives that refusal
// no reason or cause of its own, so only its text tells it from other Forbidden errors.
func markQuota(err error) error {
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota") {
		return fmt.Errorf("%w: %w", pool.ErrNoRoom, err)
	}
	return err
}

// Remove implements pool.Launcher.
func (l *Launcher) Remove(ctx context.Context, worker string) error {
	// A deletion sets the kubelet to work too, and to more work if the agent still lingers. A Pod
	// gets quickGraceSeconds only if it is deleted before that.
	if _, w := l.config.Tracker.find(types.UID(worker)); w != nil && w.Assigned() && w.released.Load() && !w.endsQuickly {
		select {
		case <-time.After(l.config.Builder.Linger * 5 / 4):
		case <-ctx.Done():
		}
	}
	return l.delete(ctx, types.UID(worker))
}

func (l *Launcher) delete(ctx context.Context, uid types.UID) error {
	key, tracked := l.config.Tracker.find(uid)
	if tracked == nil {
		return nil
	}
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = key.Namespace, key.Name
	options := []client.DeleteOption{client.Preconditions{UID: &uid}}
	if tracked.endsQuickly && tracked.released.Load() {
		options = append(options, client.GracePeriodSeconds(quickGraceSeconds))
	}
	if err := l.config.Client.Delete(ctx, pod, options...); !apierrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}

// RemoveAll deletes the Pods of a run that no runner will drive again.
func (l *Launcher) RemoveAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, removeAllTimeout)
	defer cancel()
	left, err := l.List(ctx)
	for _, uid := range left {
		err = errors.Join(err, l.delete(ctx, uid))
	}
	return err
}

// List returns the run's Pods.
func (l *Launcher) List(ctx context.Context) (map[client.ObjectKey]types.UID, error) {
	var list corev1.PodList
	err := l.config.Client.List(ctx, &list, client.InNamespace(l.run.Namespace), client.MatchingLabels{v1.LabelRunUID: string(l.run.UID)})
	found := map[client.ObjectKey]types.UID{}
	for i := range list.Items {
		found[client.ObjectKeyFromObject(&list.Items[i])] = list.Items[i].UID
	}
	return found, err
}
