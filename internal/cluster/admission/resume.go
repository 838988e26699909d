package admission

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/backup"
	"baton.dev/baton/internal/cluster/conditions"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/resume"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/spend/providers"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// resumeRecheck is how often a run looks again at the one that it is to resume.
const resumeRecheck = 5 * time.Second

// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=patch;delete

// admitSuccessor admits a run that resumes another. It takes nothing over until nothing else can
// block the run.
func (a Admitter) admitSuccessor(ctx context.Context, run *v1.WorkflowRun, corrected *v1.WorkflowSpec, request *compile.RunRequest) (Admitted, error) {
	predecessor, ended, had, err := a.loadPredecessor(ctx, run)
	if err != nil {
		return Admitted{}, err
	}
	inherited := had.fill(request)
	asked := request.Workspace
	if asked == nil && corrected != nil {
		asked = corrected.Workspace
	}
	request.Workspace = sameVolume(predecessor, ended.Program.Workspace, asked)
	inheritFork(request, predecessor, ended.Program)
	from := run.Spec.ResumeFrom
	replaced, err := providers.ParseRemap(from.Models)
	if err != nil {
		return Admitted{}, stalled(v1.ReasonInvalid, "resumeFrom.models: "+err.Error(), 0)
	}
	compiled, err := a.compile(ctx, run, request, func(opts compile.Options) (*program.Program, diag.List) {
		opts.Replacement = compile.Replace(replaced, opts.Models)
		return ended.SuccessorProgram(run.WorkflowName(), corrected, opts)
	})
	if err != nil {
		return Admitted{}, err
	}

	var claim corev1.PersistentVolumeClaim
	if name := cmp.Or(compiled.Workspace, &v1.Workspace{}).ClaimName; name != "" {
		if err := a.getKeptClaim(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, &claim); err != nil {
			return Admitted{}, err
		}
	}
	if err := a.forgetUnusedSuccessor(ctx, ended, predecessor, &claim); err != nil {
		return Admitted{}, err
	}
	var clone runRef
	needsLock := clonesIntoExistingClaim(compiled.Workspace)
	if needsLock {
		if clone, err = checkCloneKept(ctx, a.Cache, &claim, run, predecessor); err != nil {
			return Admitted{}, err
		}
	}

	plan, err := ended.Plan(ctx, compiled, from.Step)
	if err != nil {
		return Admitted{}, err
	} else if from.DryRun {
		return Admitted{}, dryRun(ctx, plan)
	}
	inheritance, err := a.handOver(ctx, plan, inherited, predecessor, run)
	if err != nil {
		return Admitted{}, err
	}
	if needsLock {
		if err := lockClaim(ctx, a.Live, &claim, run, clone); err != nil {
			return Admitted{}, err
		}
	}
	return Admitted{Program: compiled, Inheritance: inheritance}, transferClaim(ctx, a.Live, &claim, predecessor, run)
}

// handOver fills a successor's records once it has its turn.
func (a Admitter) handOver(ctx context.Context, plan *resume.Plan, inherited overrides, predecessor, run *v1.WorkflowRun) (inheritance *engine.Inheritance, err error) {
	var size int64
	if err := a.inTurn(ctx, run, func() (err error) {
		store := runrecords.Store{Client: a.Live, Run: run}
		if err := a.inheritParts(ctx, plan, predecessor, run); err != nil {
			return err
		}
		if size, err = inherited.save(ctx, store); err != nil {
			return err
		}
		inheritance, err = plan.HandOver(ctx, successorName(run), store)
		return err
	}); err != nil {
		return nil, err
	}
	// The copies are most of the predecessor's records, and never more.
	run.Status.Records.Bytes = predecessor.Status.Records.Bytes + size
	return inheritance, nil
}

// getKeptClaim reads the claim that has a predecessor's files.
func (a Admitter) getKeptClaim(ctx context.Context, key client.ObjectKey, claim *corev1.PersistentVolumeClaim) error {
	err := a.Live.Get(ctx, key, claim)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: its files were in the PersistentVolumeClaim %s, which is gone; restore that, or start a new run", resume.ErrCannotResume, key.Name)
	} else if err == nil && claim.DeletionTimestamp != nil {
		return fmt.Errorf("%w: its volume is being deleted", resume.ErrCannotResume)
	}
	return err
}

// dryRun blocks a run for good, with what its plan would do as the cause.
func dryRun(ctx context.Context, plan *resume.Plan) error {
	preview, err := plan.Preview(ctx)
	if err != nil {
		return err
	}
	return &BlockedError{State: conditions.State{Reason: v1.ReasonDryRun, Message: preview}}
}

// loadPredecessor reads the run to resume, and blocks until its Pods have ended. A successor that
// names no workflow takes the name of that run's, even while it is blocked.
func (a Admitter) loadPredecessor(ctx context.Context, run *v1.WorkflowRun) (*v1.WorkflowRun, *resume.Predecessor, overrides, error) {
	key := client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.ResumeFrom.Run}
	predecessor, store, err := a.openEnded(ctx, key)
	if err != nil {
		return nil, nil, overrides{}, err
	}
	run.Status.Workflow = cmp.Or(run.RequestedWorkflowName(), predecessor.WorkflowName())
	ended, err := resume.Load(ctx, store, &predecessor.Status)
	if err != nil {
		return nil, nil, overrides{}, err
	}
	had, err := loadOverrides(ctx, store, predecessor)
	if err != nil {
		return nil, nil, overrides{}, err
	}
	if err := backup.Save(ctx, a.Live, run, func(run *v1.WorkflowRun) { enlistSuccessor(run, predecessor) }); err != nil {
		return nil, nil, overrides{}, err
	}
	return predecessor, ended, had, checkPodsEnded(ctx, a.Cache, key, predecessor.OriginUID())
}

// successorName is how a predecessor's records name its successor.
func successorName(run *v1.WorkflowRun) string {
	return fmt.Sprintf("%s (%s)", run.Name, run.OriginUID())
}

// forgetUnusedSuccessor lets a run be resumed again if its successor ended before it had started, or
// has been deleted and cannot have changed its files. In the first case, the run gets its claim back.
func (a Admitter) forgetUnusedSuccessor(ctx context.Context, ended *resume.Predecessor, predecessor *v1.WorkflowRun, claim *corev1.PersistentVolumeClaim) error {
	marked, err := ended.Successor(ctx)
	if err != nil || marked == "" {
		return err
	}
	name, uid, _ := strings.Cut(strings.TrimSuffix(marked, ")"), " (")
	key, successor := client.ObjectKey{Namespace: predecessor.Namespace, Name: name}, &v1.WorkflowRun{}
	if err := a.Live.Get(ctx, key, successor); client.IgnoreNotFound(err) != nil {
		return err
	}
	switch {
	case successorName(successor) != marked:
		if !filesUntouched(claim, predecessor) {
			return fmt.Errorf("%w: it was resumed by %s, which has been deleted and may have changed its files; resume the latest run that has had them, "+
				"if the cluster or the archive has that, or copy them out with baton debug and start a new run", resume.ErrCannotResume, name)
		}
		err = checkPodsEnded(ctx, a.Cache, key, types.UID(uid))
	case successor.Restored() && !filesUntouched(claim, predecessor):
		return nil // A backup may have left out the status which says that it had started.
	case successor.EndedUnstarted():
		err = transferClaim(ctx, a.Live, claim, successor, predecessor)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return ended.ForgetSuccessor(ctx, marked)
}

// filesUntouched reports whether a run is known to have no files that a successor has worked in. A
// user's claim without a clone does not say who has had it.
func filesUntouched(claim *corev1.PersistentVolumeClaim, run *v1.WorkflowRun) bool {
	return claim.Name == "" || run.Status.State.Attempts == 0 || isLatestOwner(claim, run) || holderOf(claim) == refOf(run)
}

// checkCloneKept is checkClaimFree for a successor, which also needs its predecessor's clone to be
// still in the claim.
func checkCloneKept(ctx context.Context, cache client.Reader, claim *corev1.PersistentVolumeClaim, run, predecessor *v1.WorkflowRun) (runRef, error) {
	if run.Spec.Suspend {
		return "", errSuspended
	}
	clone, err := checkClaimFree(ctx, cache, claim, run)
	if err != nil {
		return "", err
	}
	if clone != "" && clone != refOf(predecessor) && hasClone(predecessor) {
		name, _, _ := clone.split()
		return "", fmt.Errorf("%w: its workspace has passed to run %s", resume.ErrCannotResume, name)
	}
	return clone, nil
}

// sameVolume is the workspace that the predecessor had, with the git source and the caches that are now asked for.
func sameVolume(predecessor *v1.WorkflowRun, had, asked *v1.Workspace) *v1.Workspace {
	had = cmp.Or(had, &v1.Workspace{})
	if had.ClaimName == "" && predecessor.Status.State.Attempts == 0 {
		// It has left nothing in its volume, and may have ended before it had one.
		return cmp.Or(asked, had)
	}
	same := &v1.Workspace{Type: had.Type, Git: cmp.Or(cmp.Or(asked, had).Git, had.Git)}
	if had.Type != v1.WorkspaceNone {
		same.ClaimName = cmp.Or(had.ClaimName, pods.ClaimName(predecessor))
		if wanted := cmp.Or(asked, had); len(wanted.Caches) > 0 {
			same.Caches, same.Size, same.StorageClassName = wanted.Caches, wanted.Size, wanted.StorageClassName
		}
	}
	return same
}

// inheritFork keeps the restrictions of a fork's run for its successor, and the one claim that it may have.
func inheritFork(request *compile.RunRequest, predecessor *v1.WorkflowRun, had *program.Program) {
	claim := request.Workspace.ClaimName
	request.Fork = request.Fork || had.Fork
	request.OwnClaim = claim == pods.ClaimName(predecessor) || had.Workspace != nil && claim == had.Workspace.ClaimName
}
