// Package admission takes a new run from its spec to its program, or says what keeps it from starting.
package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/backup"
	"baton.dev/baton/internal/cluster/catalog"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/notify"
	"baton.dev/baton/internal/cluster/retention"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// roomRecheck is how often a run looks again at a full cap.
const roomRecheck = 3 * time.Second

// Admitter admits new runs.
type Admitter struct {
	Cache    client.Reader
	Live     client.Client
	Catalog  catalog.Catalog
	Notifier notify.Sender
	Room     *retention.Room
	Events   events.Recorder
	// Archive is nil if there is none.
	Archive *archive.Archive
}

// Admitted is what a new run's runner starts from.
type Admitted struct {
	Program *program.Program
	// Inheritance is nil unless the run resumes another, or goes on with the sessions of others.
	Inheritance *engine.Inheritance
}

// Admit compiles a run, and takes over what it needs of an existing claim and of its predecessor.
// It may be repeated. A *BlockedError says that the run cannot start yet.
func (a Admitter) Admit(ctx context.Context, run *v1.WorkflowRun) (Admitted, error) {
	admitted, err := a.admit(ctx, run)
	if blocked, ok := errors.AsType[*BlockedError](err); ok && blocked.State.Stalled {
		if err := backup.Save(ctx, a.Live, run, standAside); err != nil {
			return Admitted{}, err
		}
	}
	return admitted, err
}

func (a Admitter) admit(ctx context.Context, run *v1.WorkflowRun) (Admitted, error) {
	if run.Namespace == a.Catalog.Namespace {
		return Admitted{}, stalled(v1.ReasonInvalid, "no run is started in the operator's own namespace, where its Pods could read the providers' keys", 0)
	}
	spec, err := a.workflow(ctx, run)
	if err != nil {
		return Admitted{}, err
	}
	if err := a.checkRoom(ctx, run); err != nil {
		return Admitted{}, err
	}
	request := compile.RequestOf(run.Name, run.Spec)
	_, request.Fork = run.Annotations[child.AnnotationFork]
	if run.Spec.ResumeFrom == nil {
		return a.admitNew(ctx, run, *spec, request)
	}
	admitted, err := a.admitSuccessor(ctx, run, spec, request)
	if errors.Is(err, resume.ErrCannotResume) || apierrors.IsNotFound(err) {
		return Admitted{}, stalled(v1.ReasonCannotResume, fmt.Sprintf("%s: %v", run.Spec.ResumeFrom.Run, err), resumeRecheck)
	}
	return admitted, err
}

// checkRoom blocks a run while a cap on records is full, before it has stored any.
func (a Admitter) checkRoom(ctx context.Context, run *v1.WorkflowRun) error {
	holds, err := a.Room.Holds(ctx)
	if why := holds.Why(client.ObjectKeyFromObject(run)); why != "" {
		return waiting(v1.ReasonRecordCap, why, roomRecheck)
	}
	return err
}

func (a Admitter) admitNew(ctx context.Context, run *v1.WorkflowRun, spec v1.WorkflowSpec, request *compile.RunRequest) (Admitted, error) {
	compiled, err := a.compile(ctx, run, request, catalog.Workflow(run.WorkflowName(), spec))
	if err != nil {
		return Admitted{}, err
	}
	compiled.Debug = run.Labels[v1.LabelGenerated] == v1.GeneratedForDebug && len(compiled.Steps) == 1 && compiled.Has(program.KindRun)
	if compiled.Debug {
		if err := a.checkFilesKept(ctx, run.Namespace, compiled.Workspace); err != nil {
			return Admitted{}, err
		}
	}
	claim, err := a.claimToLock(ctx, run, compiled.Workspace)
	if err != nil {
		return Admitted{}, err
	}
	earlier, err := a.awaitTurn(ctx, run)
	if err != nil {
		return Admitted{}, err
	}
	if claim != nil {
		clone, err := checkClaimFree(ctx, a.Cache, claim, run)
		if err == nil {
			err = lockClaim(ctx, a.Live, claim, run, clone)
		}
		if err != nil {
			return Admitted{}, err
		}
	}
	admitted := Admitted{Program: compiled}
	if run.Spec.ContinueSessions {
		admitted.Inheritance, err = a.continueSessions(ctx, run, compiled, earlier)
	}
	return admitted, err
}

// checkFilesKept refuses a debug run whose Pod would wait for ever for the claim of the run to look at.
func (a Admitter) checkFilesKept(ctx context.Context, namespace string, workspace *v1.Workspace) error {
	if workspace == nil || workspace.ClaimName == "" {
		return nil
	}
	var claim corev1.PersistentVolumeClaim
	err := a.Live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: workspace.ClaimName}, &claim)
	if apierrors.IsNotFound(err) || claim.DeletionTimestamp != nil {
		return stalled(v1.ReasonInvalid, fmt.Sprintf("the run has no files any more, since its PersistentVolumeClaim %s is gone, "+
			"as it is once a run has been deleted or has expired; the archive keeps no volumes", workspace.ClaimName), 0)
	}
	return err
}

// claimToLock is nil unless a run clones into an existing claim.
func (a Admitter) claimToLock(ctx context.Context, run *v1.WorkflowRun, workspace *v1.Workspace) (claim *corev1.PersistentVolumeClaim, err error) {
	if !clonesIntoExistingClaim(workspace) {
		return claim, nil
	}
	if run.Spec.Suspend {
		return nil, errSuspended
	}
	claim = &corev1.PersistentVolumeClaim{}
	err = a.Live.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: workspace.ClaimName}, claim)
	if apierrors.IsNotFound(err) {
		message := fmt.Sprintf("there is no PersistentVolumeClaim %q in this namespace; the run starts when there is", workspace.ClaimName)
		err = stalled(v1.ReasonInvalid, message, claimRecheck)
	}
	return claim, err
}

// workflow is nil for a run that resumes another with that one's program.
func (a Admitter) workflow(ctx context.Context, run *v1.WorkflowRun) (*v1.WorkflowSpec, error) {
	ref := run.Spec.WorkflowRef
	if ref == nil {
		return run.Spec.Workflow, nil
	}
	// A Workflow that was applied just before its run must not be taken from a stale cache.
	var workflow v1.Workflow
	err := a.Live.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: ref.Name}, &workflow)
	if apierrors.IsNotFound(err) || ref.Name == "" {
		err = stalled(v1.ReasonWorkflowNotFound, fmt.Sprintf("there is no Workflow %q in this namespace; the run starts when there is", ref.Name), 0)
	}
	return &workflow.Spec, err
}

func (a Admitter) compile(ctx context.Context, run *v1.WorkflowRun, request *compile.RunRequest, compiler catalog.Compiler) (*program.Program, error) {
	compiled, problems, err := a.Catalog.ReadingWorkflowsFrom(a.Live).Compile(ctx, run.Namespace, request, compiler)
	if err != nil {
		return nil, err
	}
	if compiled == nil {
		return nil, &BlockedError{State: conditions.OfProblems(problems)}
	}
	if problems := a.Notifier.Check(ctx, run.Namespace, compiled.Notify); problems != nil {
		return nil, &BlockedError{State: conditions.OfProblems(problems)}
	}
	if a.Archive == nil {
		compiled.Caches = nil // They have no place to last in.
	}
	return compiled, nil
}
