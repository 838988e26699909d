package local

import (
	"context"
	"errors"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

func (h Host) newRun(name string, p *program.Program, setup Setup, w workspace) *Run {
	run := &Run{host: h, name: name, program: p, header: header{
		Version: version,
		Metadata: metav1.ObjectMeta{
			Name: name, UID: uuid.NewUUID(), CreationTimestamp: metav1.Now(),
			Annotations: map[string]string{v1.AnnotationWorkflow: p.Name},
		},
		Setup: setup, Workspace: w, StartedBy: username(), Event: p.Run.Event.DeepCopy(),
	}}
	if event := run.header.Event; event != nil {
		event.Payload = "" // The program has it, and every list of runs reads the header.
	}
	run.object = run.with(v1.WorkflowRunStatus{})
	return run
}

func (r *Run) hasStarted() bool {
	_, err := os.Stat(r.path(statusFile))
	return err == nil
}

func (r *Run) endedUnstarted() bool {
	status, err := r.stored()
	return err == nil && r.with(status).EndedUnstarted()
}

// Create makes a new run and its workspace. The run starts when it is driven.
func (h Host) Create(ctx context.Context, p *program.Program, setup Setup) (*Run, error) {
	run := h.newRun(p.Run.Name, p, setup, workspace{Name: p.Run.Name, ForPush: p.Has(program.KindPush)})
	if _, err := os.Stat(run.workspacePath()); err == nil || run.hasStarted() {
		return nil, fmt.Errorf("%s: %w", run.name, errTaken)
	}
	fill := run.beginInPlace
	if setup.Placement == PlaceInCopy || (setup.Placement == "" && p.Has(program.KindPush)) {
		plan, err := run.planCopy(ctx)
		if err != nil {
			return nil, err
		}
		run.header.Workspace.Copy, fill = plan.dir(), plan.make
	}
	if err := run.store(func() error { return fill(ctx) }); err != nil {
		return nil, err
	}
	return run, nil
}

// store makes the run's folder, and removes it again if the rest of its creation fails. The folder
// comes first, so that all that a crash leaves belongs to a run that can be deleted.
func (r *Run) store(rest func() error) error {
	err := os.MkdirAll(r.path(recordsDir), 0o700)
	if err == nil {
		err = writeJSON(r.path(headerFile), r.header)
	}
	if err == nil {
		err = r.joinWorkspace()
	}
	if err != nil {
		err = fmt.Errorf("storing the run: %w", err)
	} else {
		err = rest()
	}
	if err != nil {
		r.unlock()
		return errors.Join(err, r.remove())
	}
	return nil
}

// unlock releases what the run has held since its creation, or since its driver started.
func (r *Run) unlock() {
	r.unlockCheckout()
	_ = r.startLock.Close() // It may be nil, or closed already.
}
