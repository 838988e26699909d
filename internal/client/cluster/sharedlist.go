package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/runlist"
)

// maxBacklog is how many changes a follower may be behind. Past that it starts over, and holds up nobody.
const maxBacklog = 1024

var (
	errStartOver = errors.New("the list must be sent anew")
	// errListFailed stands for the cluster's own words, which may name a run of any namespace.
	errListFailed = errors.New("the cluster does not answer a request for its runs")
)

// SharedList is one watch of all runs, from which a server answers the lists of all its users. The
// watch begins with the first list, and goes on until it fails.
type SharedList struct {
	ctx   context.Context
	watch func(context.Context, func(runlist.Change) error) error
	log   logr.Logger

	mu       sync.Mutex
	watching bool
	// runs is nil until they have been listed. Followers share them, so none is ever changed.
	runs      map[types.UID]*v1.WorkflowRun
	followers map[*follower]bool
}

// follower gets a whole change first. Its channel is closed once ended is set.
type follower struct {
	changes chan runlist.Change
	ended   error
}

// NewSharedList takes a connection that may watch all namespaces. Its watch ends with the context.
func NewSharedList(ctx context.Context, server *Cluster, log logr.Logger) *SharedList {
	return &SharedList{ctx: ctx, watch: server.In("").WatchList, log: log, followers: map[*follower]bool{}}
}

func (s *SharedList) join() *follower {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := &follower{changes: make(chan runlist.Change, maxBacklog)}
	s.followers[f] = true
	if s.runs != nil {
		f.changes <- runlist.Change{Whole: true, Runs: slices.Collect(maps.Values(s.runs))}
	}
	if !s.watching {
		s.watching = true
		go func() { s.fail(s.watch(s.ctx, s.apply)) }()
	}
	return f
}

func (s *SharedList) leave(f *follower) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.followers, f)
}

func (s *SharedList) apply(change runlist.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change.Whole {
		s.runs = make(map[types.UID]*v1.WorkflowRun, len(change.Runs))
	}
	for _, run := range change.Runs {
		trim(run)
		s.runs[run.UID] = run
	}
	for _, run := range change.Removed {
		delete(s.runs, run.UID)
	}
	for f := range s.followers {
		select {
		case f.changes <- change:
		default:
			s.end(f, errStartOver)
		}
	}
	return nil
}

// fail forgets the runs, so that nobody takes an old list for a current one.
func (s *SharedList) fail(err error) {
	if s.ctx.Err() == nil {
		s.log.Error(err, "The watch of all runs has failed")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watching, s.runs = false, nil
	for f := range s.followers {
		s.end(f, errListFailed)
	}
}

func (s *SharedList) end(f *follower, why error) {
	f.ended = why
	close(f.changes)
	delete(s.followers, f)
}

// trim drops the large parts of a run that no list shows.
func trim(run *v1.WorkflowRun) {
	run.Spec.Workflow, run.Spec.Input, run.Spec.Inputs, run.Spec.Event, run.Status.Steps = nil, "", nil, nil, nil
	delete(run.Annotations, corev1.LastAppliedConfigAnnotation)
	// The manager of the spec is the starter of a run that names none.
	run.ManagedFields = slices.DeleteFunc(run.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return run.Spec.StartedBy != "" || entry.Subresource != ""
	})
}
