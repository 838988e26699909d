package cluster

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
)

// maxStreams bounds the load that one follower puts on the kubelets.
const maxStreams = 16

// logRetry spaces the tries to open a log.
var logRetry = wait.Backoff{Duration: 300 * time.Millisecond, Factor: 2, Steps: 10, Cap: 10 * time.Second}

// podLogs streams the activity of a run's live attempts. A log that cannot be read is no error:
// the attempt's record has the same lines a little later.
type podLogs struct {
	cluster  *Cluster
	run      *v1.WorkflowRun
	activity func(protocol.Activity)
	// streams holds the way to end the stream of each worker.
	streams map[string]context.CancelFunc
	readers sync.WaitGroup

	mu sync.Mutex
	// names maps the UIDs of Pods, by which a status knows them, to their names.
	names map[string]string
}

func newPodLogs(cluster *Cluster, run *v1.WorkflowRun, activity func(protocol.Activity)) *podLogs {
	return &podLogs{cluster: cluster, run: run, activity: activity, streams: map[string]context.CancelFunc{}}
}

// follow opens and ends streams so that they match the live attempts.
func (l *podLogs) follow(ctx context.Context, live []engine.Live) {
	working := map[string]bool{}
	for _, attempt := range live {
		working[attempt.Worker] = true
	}
	for worker, end := range l.streams {
		if !working[worker] {
			end()
			delete(l.streams, worker)
		}
	}
	for _, attempt := range live {
		if l.streams[attempt.Worker] == nil && len(l.streams) < maxStreams {
			ctx, end := context.WithCancel(ctx)
			l.streams[attempt.Worker] = end
			l.readers.Go(func() { l.read(ctx, attempt.Worker) })
		}
	}
}

func (l *podLogs) close() {
	for _, end := range l.streams {
		end()
	}
	l.readers.Wait()
}

// read follows a worker's log until it is told to stop or the cluster refuses. A stream that ends is
// opened again, since a failed access review or a lost connection ends it just as its container would.
// It then repeats the earlier lines, which a follower knows by their numbers.
func (l *podLogs) read(ctx context.Context, worker string) {
	for pauses := logRetry; ; {
		pause := logRetry.Duration
		switch err := l.readOnce(ctx, worker); {
		case apierrors.IsBadRequest(err):
			// An agent can be at work before the kubelet has noticed that its container started.
		case err == nil || isTransient(err):
			pause = pauses.Step()
		default:
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (l *podLogs) readOnce(ctx context.Context, worker string) error {
	name, err := l.nameOf(ctx, worker)
	if err != nil {
		return err
	}
	log, err := l.cluster.core.Get().Namespace(l.run.Namespace).Resource("pods").Name(name).
		SubResource("log").Param("follow", "true").Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	protocol.ReadActivity(log, l.activity)
	return nil
}

func (l *podLogs) nameOf(ctx context.Context, worker string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.names[worker] == "" {
		pods := &metav1.PartialObjectMetadataList{}
		pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
		ofRun := client.MatchingLabels{v1.LabelRunUID: string(l.run.UID)}
		if err := l.cluster.client.List(ctx, pods, client.InNamespace(l.run.Namespace), ofRun); err != nil {
			return "", err
		}
		l.names = map[string]string{}
		for _, pod := range pods.Items {
			l.names[string(pod.UID)] = pod.Name
		}
	}
	if l.names[worker] == "" {
		return "", apierrors.NewNotFound(corev1.Resource("pods"), worker)
	}
	return l.names[worker], nil
}
