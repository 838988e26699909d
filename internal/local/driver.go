package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/broker"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/pool"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/run/tracing"
	"baton.dev/baton/internal/spend/gateway"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/program"
)

// DefaultBudget limits a run that has no budget of its own.
var DefaultBudget = v1.Amount{USD: 20 * v1.Dollar, Tokens: 50_000_000}

const (
	// sparePlaces bounds the workers that are started ahead of need. A single run gets half of them.
	sparePlaces = 32
	// reserve is the number of spares beyond the forecast, for steps that end before a process starts.
	reserve = 2
	// shutdownTimeout is how long replies to other processes may take once the run is released.
	shutdownTimeout = time.Second
	headerTimeout   = 10 * time.Second
	// endpointSize is fixed, so that an endpoint replaces the last in one write, even on a full disk.
	endpointSize = 128
)

var errReleased = errors.New("the run was released")

// driver is a runner with all that it needs, behind one port on loopback.
type driver struct {
	endpoint endpoint
	listener net.Listener
	// driverLock and workersLock are held from before the status is read until all is over.
	driverLock, workersLock *os.File

	runner   *runner.Runner
	launcher *launcher
	feed     *feed
	traces   *tracing.Exporter
	// drainCalls refuses further model calls, and returns a channel that is closed when the last has finished.
	drainCalls func() <-chan struct{}
	// awaitCalls is that of the host, and draining is set from the moment that the driver is released.
	awaitCalls func(finished <-chan struct{})
	draining   atomic.Bool
	stop       context.CancelCauseFunc
	// unregister removes the run from the broker, which tells its agents to exit.
	unregister func()
	// closeFiles is called once the workers have ended.
	closeFiles func()
	// leaveQuotas does nothing for a driver that starts no steps.
	leaveQuotas func()
	// done is closed when the run has been released, and closed when the port is closed too.
	done, closed chan struct{}
	err          error
	// noFinally is why a cancelled run ends without its finally steps.
	noFinally error
	// cleansUp is the program of a cancelled run whose finally steps this driver runs, and otherwise nil.
	cleansUp *program.Program
}

// purpose is what a driver is started for. Only one that starts steps needs keys and the workspace.
type purpose int

const (
	toRun purpose = iota
	toDecide
	toCancel
	// toCleanUp is toCancel for a run whose finally steps can start.
	toCleanUp
)

func (p purpose) startsSteps() bool { return p == toRun || p == toCleanUp }

// startDriver takes the run's locks and starts it.
func (r *Run) startDriver(ctx context.Context, to purpose) (_ *driver, err error) {
	d := &driver{feed: newFeed(), closeFiles: func() {}, leaveQuotas: func() {}, done: make(chan struct{}), closed: make(chan struct{})}
	defer func() {
		if err != nil && !errors.Is(err, errDriven) {
			r.unlock()
		}
		if err != nil {
			d.abort()
		}
	}()
	if err := d.acquire(ctx, r); err != nil {
		return nil, err
	}
	config, err := r.load(ctx)
	if failure, ok := errors.AsType[*records.Error](err); ok && !errors.Is(err, v1.ErrNewer) {
		return nil, r.endWithoutProgram(&config.Status, failure, to == toCancel)
	} else if err != nil {
		return nil, err
	}
	if err := r.noteInterrupted(ctx, &config.Status); err != nil && to != toCancel {
		return nil, err
	}
	models := &Models{Set: providers.New(providers.Config{})}
	if to == toRun {
		if models, err = r.prepare(config.Program); err != nil {
			return nil, err
		}
		if err := r.openFiles(ctx, config.Program, &config.Status); err != nil {
			return nil, &FilesError{err}
		}
	} else if to == toCancel && config.Program.HasFinally() && !config.Status.Phase.Final() {
		var loaded *Models
		if loaded, d.noFinally = r.prepareFinally(ctx, config.Program); d.noFinally == nil {
			models, to, d.cleansUp = loaded, toCleanUp, config.Program
		}
	}

	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	d.stop = stop
	hadEnded := config.Status.Phase.Final()
	d.closeFiles = func() { r.closeFiles(context.WithoutCancel(ctx), config.Program, to, hadEnded) }
	if to.startsSteps() {
		config.Quotas, d.leaveQuotas = r.bindQuotas(life, &config.Status, stop)
	}
	handler := d.wire(life, r, config, models)
	if isSuspended(&config.Status) || to == toDecide {
		d.runner.Suspend(true)
	}
	switch to {
	case toCancel:
		d.runner.Discard()
	case toCleanUp:
		d.runner.Cancel()
	default:
	}
	go d.serve(life, handler)
	return d, nil
}

// abort undoes acquire, however far it got.
func (d *driver) abort() {
	d.unlock()
	if d.listener != nil {
		_ = d.listener.Close()
	}
}

func (d *driver) acquire(ctx context.Context, r *Run) (err error) {
	if err := proc.Adopt(); err != nil {
		return fmt.Errorf("taking charge of the steps' processes: %w", err)
	}
	if d.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return fmt.Errorf("opening a port for the steps: %w", err)
	}
	d.endpoint = endpoint{URL: "http://" + d.listener.Addr().String(), Token: rand.Text()}
	address, err := json.Marshal(d.endpoint)
	if err != nil {
		return err
	}
	if d.driverLock, err = openLock(r.path(driverFile)); err != nil {
		return err
	}
	if err := lockDriver(d.driverLock); err != nil {
		return err
	}
	if _, err := d.driverLock.WriteAt(fmt.Appendf(nil, "%-*s", endpointSize, address), 0); err != nil {
		return err
	}
	if d.workersLock, err = openLock(r.path(workersFile)); err != nil {
		return err
	}
	// The workers of a driver that was killed hold this lock until they have ended, so no step ever
	// runs beside its own earlier attempt.
	return awaitLock(ctx, d.workersLock)
}

func (d *driver) unlock() {
	_, _ = d.workersLock.Close(), d.driverLock.Close() // Either may be nil, and neither has data to lose.
}

// load reads where the run has got to.
func (r *Run) load(ctx context.Context) (config runner.Config, err error) {
	config = runner.Config{ID: string(r.header.Metadata.UID), Program: r.program, Inheritance: r.inheritance, DefaultBudget: DefaultBudget}
	config.Status, err = r.stored()
	switch {
	case err != nil:
	case config.Status.State.Program != "":
		config.Program, err = migrate.LoadProgram(ctx, r.Records(), &config.Status)
	case config.Program == nil:
		err = fmt.Errorf("%s never started: delete it, and run its workflow again", r.name)
	}
	if err == nil {
		// Only a person starts a driver, so a step may be interrupted in this way any number of times.
		engine.ResetInterruptions(config.Program, &config.Status)
	}
	return config, err
}

// errEnded says that a cancellation has ended the run without a driver.
var errEnded = errors.New("the run has ended")

// endWithoutProgram ends a run whose program cannot be read, if it is being cancelled or the record
// is lost. It always returns an error, since the run cannot be driven.
func (r *Run) endWithoutProgram(status *v1.WorkflowRunStatus, failure *records.Error, cancel bool) error {
	if status.Phase.Final() || (!cancel && !failure.Lost()) {
		return failure
	}
	cause, result := failure.Cause(), error(failure)
	if cancel {
		cause, result = runner.Cancellation, errEnded
	}
	engine.Abort(status, time.Now(), cause)
	data, err := json.Marshal(status)
	if err == nil {
		err = writeFile(r.path(statusFile), data)
	}
	return cmp.Or(err, result)
}

// loadSetup checks that the run's directory is there, and finds its models.
func (r *Run) loadSetup() (*Models, error) {
	if _, err := os.Stat(r.Dir()); err != nil {
		return nil, fmt.Errorf("the run's directory is gone: %w", err)
	}
	models, problems := r.header.Setup.LoadModels(r.host.Env.Get)
	if models == nil {
		return nil, errors.New(problems.String())
	}
	return models, nil
}

// prepareFinally asks for no key or secret: a step that lacks one fails, and the others still run. As
// after any cancellation, the changes of interrupted attempts stay.
func (r *Run) prepareFinally(ctx context.Context, p *program.Program) (*Models, error) {
	models, err := r.loadSetup()
	if err == nil {
		err = r.joinWorkspace()
	}
	if err == nil {
		err = r.holdFiles(ctx, p)
	}
	return models, err
}

// prepare finds out now, while the run can still be resumed, what would fail its next steps.
func (r *Run) prepare(p *program.Program) (*Models, error) {
	models, err := r.loadSetup()
	if err != nil {
		return nil, err
	}
	checked := map[protocol.Model]bool{{}: true}
	for _, step := range p.Steps {
		if err := checkSecrets(r.host.Env, models.keyVariables, step); err != nil {
			return nil, err
		}
		for _, option := range step.Models() {
			if checked[option.Model] {
				continue
			}
			checked[option.Model] = true
			if _, _, err := models.Resolve(option.Model.String()); err != nil {
				return nil, fmt.Errorf("step %s could not call its model: %w", step.Name, err)
			}
		}
	}
	return models, nil
}

// wire connects the parts, and returns the handler of the driver's port.
func (d *driver) wire(life context.Context, r *Run, config runner.Config, models *Models) http.Handler {
	d.launcher = &launcher{
		command: r.host.Agent, dir: r.Dir(), lock: d.workersLock,
		env: r.workerEnv(r.reuseCopies(declareSecrets(without(r.host.Env, models.keyVariables), config.Program), config.Program)).With(
			envInside+"="+r.top(), envDriver+"="+strconv.Itoa(os.Getpid()),
			protocol.EnvBroker+"="+d.endpoint.URL, protocol.EnvRun+"="+config.ID, protocol.EnvIdentityFile+"=/dev/stdin",
			protocol.EnvProtocols+"="+config.Program.Protocols()),
		activity: d.feed.publishActivity,
		ended: func(worker string, cause v1.Cause) {
			// A stop that the user asked for is no loss of an attempt.
			if !d.draining.Load() {
				d.runner.WorkerEnded(worker, cause)
			}
		},
		workers: map[string]*worker{}, identities: map[string]string{},
	}
	config.Launcher, config.Parts = d.launcher, partFiles{r.Records()}
	config.Store = &store{
		records: r.Records(), path: r.path(statusFile), saved: d.feed.publishStatus, failed: d.stop,
		cancelled: func() bool { return d.runner.Cancelled() },
	}
	// A process that cannot be started now will not be in five minutes.
	config.StartGrace = grace
	config.Spares, config.Reserve = pool.NewSpares(sparePlaces), reserve
	d.traces = tracing.FromEnv(life, r.host.Env.Get, func(err error) { r.notices.add("warning: " + err.Error()) })
	config.Trace = d.traces.Trace(life, r.with(config.Status), config.Program.Name)
	d.runner = runner.New(config)

	agents := broker.New(broker.Config{Identify: d.launcher.identify})
	d.unregister = agents.Add(config.ID, d.runner)
	routes := func(context.Context, string) (*providers.Set, error) { return models.Set, nil }
	calls := gateway.New(gateway.Config{Authorizer: agents, Providers: routes})
	d.drainCalls, d.awaitCalls = func() <-chan struct{} { return calls.Drain(config.ID) }, r.host.AwaitCalls
	mux := http.NewServeMux()
	mux.Handle("/", d.refuseWhenStopping(life, agents.Handler(calls, nil)))
	mux.HandleFunc(controlPath, d.serveControl)
	return mux
}

// serve lasts until the run ends, a write fails, or the driver is released.
func (d *driver) serve(life context.Context, handler http.Handler) {
	defer close(d.closed)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { d.stop(server.Serve(d.listener)) }()

	d.err = d.runner.Run(life)
	if d.err != nil && life.Err() != nil {
		d.err = context.Cause(life)
	}
	d.saveDrafts(context.WithoutCancel(life))
	d.unregister()
	d.launcher.close()
	d.closeFiles()
	d.unlock()
	d.leaveQuotas()
	close(d.done)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(life), shutdownTimeout)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		_ = server.Close()
	}
	d.traces.Close(life)
}

// release stops the driver, and returns what stopped it earlier, if anything did.
func (d *driver) release() error {
	d.drain()
	d.stop(errReleased)
	<-d.closed
	if errors.Is(d.err, errReleased) {
		return nil
	}
	return d.err
}
