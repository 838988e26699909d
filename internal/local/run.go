package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Run is one local run. Whatever changes it goes through its driver, in this process or another.
type Run struct {
	host   Host
	name   string
	header header
	object *v1.WorkflowRun
	// These are set on a run that was just created, and has not stored them yet.
	program     *program.Program
	inheritance *engine.Inheritance

	// checkoutLock is held from the creation of a run that writes in place until its driver stops.
	checkoutLock *os.File
	// startLock is held for as long by a successor.
	startLock *os.File
	notices   pendingNotices
}

func (r *Run) path(entry string) string { return filepath.Join(r.host.Dir, r.name, entry) }

// Object is the run as it was when it was found.
func (r *Run) Object() *v1.WorkflowRun { return r.object }

// Setup is what the run was started with.
func (r *Run) Setup() Setup { return r.header.Setup }

// Records reads the run's records.
func (r *Run) Records() records.Store { return runRecords{recordFiles(r.path(recordsDir)), r} }

// runRecords tells a record that is missing from a run that has been deleted.
type runRecords struct {
	recordFiles
	run *Run
}

func (r runRecords) Get(ctx context.Context, ref v1.Ref) ([]byte, error) {
	data, err := r.recordFiles.Get(ctx, ref)
	if errors.Is(err, records.ErrNotFound) {
		err = cmp.Or(r.run.checkExists(), err)
	}
	return data, err
}

// checkExists returns ErrDeleted if the run is gone, or another has its name now.
func (r *Run) checkExists() error {
	var now header
	err := readJSON(r.path(headerFile), &now)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && now.Metadata.UID != r.header.Metadata.UID) {
		return fmt.Errorf("the run %s %w", r.name, ErrDeleted)
	}
	return nil
}

func (r *Run) with(status v1.WorkflowRunStatus) *v1.WorkflowRun {
	return &v1.WorkflowRun{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1.GroupVersion.String(), Kind: "WorkflowRun"},
		ObjectMeta: r.header.Metadata,
		Spec:       v1.WorkflowRunSpec{StartedBy: r.header.StartedBy, Event: r.header.Event},
		Status:     status,
	}
}

func (r *Run) stored() (status v1.WorkflowRunStatus, err error) {
	if err := readJSON(r.path(statusFile), &status); !errors.Is(err, fs.ErrNotExist) {
		return status, err
	}
	return status, nil
}

// current is the stored status, corrected where it says that a run without a driver is at work.
func (r *Run) current() (*v1.WorkflowRun, error) {
	// A driver stores its last status before it releases the lock, so the lock is checked first.
	driven, err := r.driven()
	if err != nil {
		return nil, err
	}
	status, err := r.stored()
	// Delete removes the header first, so a status that is missing for that reason is noticed here.
	if err := cmp.Or(r.checkExists(), err); err != nil {
		return nil, err
	}
	if !driven && !status.Phase.Final() && !waitsForPerson(&status) {
		markStopped(&status, r.name)
	}
	return r.with(status), nil
}

func waitsForPerson(status *v1.WorkflowRunStatus) bool {
	return status.Phase == v1.PhaseWaiting && len(status.Waits) > 0
}

func markStopped(status *v1.WorkflowRunStatus, name string) {
	// Such a run is being created, or that was killed, and then it cannot be resumed.
	if status.Phase == "" {
		status.Phase, status.Reason, status.Message = v1.PhaseWaiting, v1.ReasonInterrupted, "has not started"
		return
	}
	status.Phase, status.Reason, status.Message = v1.PhaseWaiting, v1.ReasonInterrupted, "interrupted"
	if isSuspended(status) {
		status.Reason, status.Message = v1.ReasonSuspended, "suspended"
	}
	status.Message += "; go on with: baton resume " + name
	for i, step := range status.Steps {
		if step.Phase == v1.PhaseRunning {
			status.Steps[i].Phase = v1.PhaseWaiting
		}
	}
}

func isSuspended(status *v1.WorkflowRunStatus) bool {
	return status.State.Hold != nil && status.State.Hold.Reason == v1.ReasonSuspended
}

// Watch reports the run and each change of it, and what its agents print if activity is not nil.
// It returns when the run has no driver any more.
func (r *Run) Watch(ctx context.Context, changed func(*v1.WorkflowRun), activity func(protocol.Activity)) error {
	err := r.watchDriver(ctx, func(status v1.WorkflowRunStatus) { changed(r.with(status)) }, activity)
	if err != nil && !errors.Is(err, errNoDriver) {
		return err
	}
	last, err := r.current()
	if err == nil {
		changed(last)
	}
	return err
}

// Drive makes this process the driver of a run that has none. Release stops that, leaving the run
// to be driven again, and says what went wrong. It is nil if the run has a driver already.
func (r *Run) Drive(ctx context.Context) (release func() error, err error) {
	d, err := r.startDriver(ctx, toRun)
	if errors.Is(err, errDriven) {
		return nil, nil
	} else if err != nil {
		return nil, r.withNotices(err)
	}
	return d.release, nil
}

// Cancel stops the run for good. If it has no driver, this process runs its finally steps.
func (r *Run) Cancel(ctx context.Context) error {
	d, err := r.startDriver(ctx, toCancel)
	switch {
	case errors.Is(err, errDriven):
		return r.send(ctx, controlRequest{Cancel: true})
	case errors.Is(err, errEnded):
		return nil
	case err != nil:
		return err
	}
	select {
	case <-d.done:
	case <-ctx.Done():
	}
	switch err := errors.Join(d.release(), ctx.Err()); {
	case err != nil:
		return err
	case d.noFinally != nil:
		return fmt.Errorf("%s is cancelled, but its finally steps could not run: %w", r.name, d.noFinally)
	case d.cleansUp != nil:
		return r.checkFinally(d.cleansUp)
	}
	return nil
}

// checkFinally returns the failures of the finally steps, which nobody has watched.
func (r *Run) checkFinally(p *program.Program) error {
	status, err := r.stored()
	for _, ended := range status.Steps {
		if step := p.Step(ended.Name); ended.Phase == v1.PhaseFailed && step.IsFinally && !step.ContinueOnError {
			err = errors.Join(err, fmt.Errorf("%s has ended, but not all its finally steps succeeded: %s", r.name, ended.Message))
		}
	}
	return err
}

// Suspend keeps the run's driver from starting steps, or lets it again.
func (r *Run) Suspend(ctx context.Context, suspend bool) error {
	err := r.send(ctx, controlRequest{Suspend: &suspend})
	switch {
	case !errors.Is(err, errNoDriver):
		return err
	case suspend:
		return fmt.Errorf("no process is running %s, so it stays as it is until it is resumed", r.name)
	}
	return nil
}

// Decide answers a wait. If the answer has no effect, the error is an *engine.Refusal. Whoever can
// write the run's files is its owner, and counts as the approvers that a cluster would ask for.
func (r *Run) Decide(ctx context.Context, spec v1.DecisionSpec) error {
	status, err := r.stored()
	if err != nil {
		return err
	}
	spec.Run, spec.RunUID, spec.User = r.header.Metadata.Name, r.header.Metadata.UID, username()
	if i := slices.IndexFunc(status.Waits, func(wait v1.Wait) bool { return wait.ID == spec.Wait }); i >= 0 {
		spec.Groups = status.Waits[i].Approvers
	}
	return r.send(ctx, controlRequest{Decision: &spec})
}

// DecideSuspended is Decide for a run that cannot be driven, for the given cause. It needs neither keys
// nor the workspace. A run that the decision does not end is left suspended.
func (r *Run) DecideSuspended(ctx context.Context, spec v1.DecisionSpec, cause error) error {
	d, err := r.startDriver(ctx, toDecide)
	if errors.Is(err, errDriven) {
		return r.Decide(ctx, spec)
	} else if err != nil {
		return err
	}
	if err := errors.Join(r.Decide(ctx, spec), d.release()); err != nil {
		return err
	}
	status, err := r.stored()
	if err == nil && !status.Phase.Final() {
		r.notify("The decision is stored, and the run is suspended: %v", cause)
	}
	return err
}

func username() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "user " + strconv.Itoa(os.Getuid())
}
