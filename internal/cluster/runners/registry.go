// Package runners holds the runner of each unfinished run.
package runners

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/cluster/trigger"
	"baton.dev/baton/internal/cluster/workers"
	"baton.dev/baton/internal/run/broker"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/run/tracing"
	"baton.dev/baton/internal/spend/gateway"
	"baton.dev/baton/internal/spend/quota"
	"baton.dev/baton/internal/workflow/program"
)

// Config is what the runners of all runs share.
type Config struct {
	// Runner holds the settings that do not depend on the run.
	Runner  runner.Config
	Workers workers.Config
	Status  runstatus.Writer
	Broker  *broker.Broker
	Gateway *gateway.Gateway
	Quotas  *quota.Manager
	Traces  *tracing.Exporter
	// TranscriptRoom is what the record caps leave for transcripts.
	TranscriptRoom *retention.TranscriptRoom
	// Archive is nil if there is none, and ArchiveReadable says why clients could not read it.
	Archive         *archive.Archive
	ArchiveReadable func(context.Context) error
	Log             logr.Logger
}

// Registry starts and stops runners, at most one for each run's name.
type Registry struct {
	// Stopped enqueues a run when its runner has returned.
	Stopped trigger.Source

	config Config
	done   sync.WaitGroup

	mu      sync.Mutex
	running map[client.ObjectKey]*Handle
	// recordCapHold is that of SetRecordCapHold.
	recordCapHold func(run client.ObjectKey) string
	stopping      bool
}

// NewRegistry makes an empty registry.
func NewRegistry(config Config) *Registry {
	return &Registry{config: config, running: map[client.ObjectKey]*Handle{}, recordCapHold: func(client.ObjectKey) string { return "" }}
}

// Get returns nil for a run that has no runner.
func (r *Registry) Get(key client.ObjectKey) *Handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[key]
}

// Start gives a run a runner, which goes on from the run's status. Quotas know it as queued. The
// inheritance is that of a new run that resumes another, and otherwise nil.
func (r *Registry) Start(ctx context.Context, run *v1.WorkflowRun, queued quota.Run, compiled *program.Program, inheritance *engine.Inheritance) error {
	key, store := client.ObjectKeyFromObject(run), r.config.Status.NewStore(run)
	launcher := workers.NewLauncher(r.config.Workers, store.Run, compiled, func() { r.dropSpares(key.Namespace) })
	var existing map[client.ObjectKey]types.UID
	if !run.Unstarted() {
		var err error
		if existing, err = launcher.List(ctx); err != nil {
			return err
		}
	}
	binding := r.config.Quotas.Binding(queued)

	config := r.config.Runner
	config.ID, config.Namespace, config.Status = string(run.UID), run.Namespace, run.Status
	config.Program, config.Inheritance, config.Trace = compiled, inheritance, r.config.Traces.Trace(ctx, run, run.WorkflowName())
	config.Parts, config.Caches = r.partsOf(archive.IDOf(run), store.Run), r.cachesOf(run.Namespace, compiled)
	config.RoomForTranscript = r.roomForTranscript(store)
	config.Store, config.Launcher, config.Quotas, config.Log = store, launcher, binding, r.config.Log.WithValues("run", key)
	for _, uid := range existing {
		config.Workers = append(config.Workers, string(uid))
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	handle := &Handle{UID: run.UID, runner: runner.New(config), store: store, launcher: launcher, log: config.Log, stop: stop}
	launcher.Observe(handle.runner, existing)
	handle.Update(run)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopping {
		stop()
		return nil
	}
	handle.runner.HoldForRecordCap(r.recordCapHold(key))
	r.running[key] = handle
	unregister := r.config.Broker.Add(config.ID, handle.runner)
	r.done.Go(func() {
		requeue := handle.run(running, r.config.Status.Events)
		unregister()
		binding.Leave()
		r.remove(key)
		// An edit that made room for the status may have been reconciled while the handle was registered.
		if requeue || handle.store.Outdated(ctx) {
			r.Stopped.Enqueue(key)
		}
	})
	return nil
}

func (r *Registry) remove(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, key)
}

// SetRecordCapHold keeps present and future runners from starting attempts, in each run for
// which why returns a message. It replaces the last such hold.
func (r *Registry) SetRecordCapHold(why func(run client.ObjectKey) string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recordCapHold = why
	for key, handle := range r.running {
		handle.runner.HoldForRecordCap(why(key))
	}
}

// dropSpares makes room in a namespace whose ResourceQuota has refused a Pod that is needed now.
func (r *Registry) dropSpares(namespace string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, handle := range r.running {
		if key.Namespace == namespace {
			handle.runner.DropSpares()
		}
	}
}
