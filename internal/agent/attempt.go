package agent

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/brokerclient"
	"baton.dev/baton/internal/agent/checkpoint"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/snapshot/history"
)

// attempt carries out an assignment.
type attempt struct {
	*protocol.Assignment
	host    *host
	broker  *brokerclient.Client
	log     *activity.Log
	secrets *heldSecrets

	// gateway starts no call once the agent has been told to stop.
	gateway brokerclient.Gateway
	keeper  *keeper
	// earlier is what the attempt goes on from, and reminders are what the model has to know of that.
	earlier   checkpoint.State
	reminders []string

	// env is that of the programs that the attempt starts.
	env    proc.Env
	result protocol.Result
	// sharedBytes is how much of the prompt other copies of the step have too.
	sharedBytes int
	// place is where the step has worked, or nil if it has not begun to.
	place *workspace.Place
	// copy is nil unless the step works in one.
	copy *workspace.Copy
	// change is nil unless the step may be changing the workspace.
	change *history.Attempt
	// writtenMasks are those that the change was found to have.
	writtenMasks writtenMasks
	// temporaryStore holds the snapshots where there is no other place for them.
	temporaryStore string
	stableDirs     []heldDir
	// cleanups run once the result is posted, so that the next step need not wait for that.
	cleanups []func() error
}

// run returns when the work is over and none of its processes is left.
func (a *attempt) run(ctx context.Context) *protocol.Result {
	if result := a.loadCheckpoint(); result != nil {
		return result
	}
	sender := a.log.Transcript.Send(ctx, a.broker)
	a.gateway = a.broker.Gateway().Lingering(ctx, a.host.callGrace())
	defer a.freeStableDirs()
	keeping, cancel := withGracePeriod(ctx, artifactsGrace)
	defer cancel()
	limited := ctx
	if a.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, a.Timeout-a.Elapsed)
		defer cancel()
	}
	err := a.work(limited)
	proc.EndTree()
	shareWithGroup(a.host.shared)
	a.endChange(ctx)
	switch {
	case len(a.writtenMasks) > 0:
		err = maskFailure(a.writtenMasks, "a resume or an undo takes its changes out")
	case err == nil:
	case ctx.Err() != nil:
		err = failure.Newf(v1.ReasonInterrupted, "the agent was told to stop")
	case limited.Err() != nil:
		err = failure.Newf(v1.ReasonTimeout, "%s", protocol.TimedOut(a.Timeout).Message)
	}
	if err = failure.Or(v1.ReasonSetupFailed, err); err != nil {
		a.result.Failure = &v1.Cause{Reason: failure.Reason(err), Message: err.Error()}
		if a.result.Failure.Reason == v1.ReasonTimeout {
			a.result.Failure.Limit = a.Timeout
		}
		if a.Command == nil {
			a.result.Output, a.result.JSON = "", nil
		}
	}
	a.keepArtifacts(keeping, err != nil && ctx.Err() != nil)
	if a.copy != nil && ctx.Err() == nil {
		a.copy.Release() // Before the result, so that the next step finds it.
	}
	a.result.Activity, a.result.ToolCalls = a.log.Summary()
	a.result.ToolUses = a.log.ToolUses()
	a.secrets.maskResult(&a.result)
	a.endTranscript(ctx, sender)
	return &a.result
}

func (a *attempt) work(ctx context.Context) error {
	if err := a.trust(a.CABundle); err != nil {
		return err
	}
	if err := a.learnSecrets(); err != nil {
		return failure.Or(v1.ReasonWorkspaceError, err)
	}
	if len(a.LeftOut) > 0 {
		a.log.Remarkf("a run for a fork's pull request does not get %s", strings.Join(a.LeftOut, ", "))
	}
	switch {
	case a.Comment != nil:
		return a.comment(ctx)
	case a.Clone != nil:
		return a.clone(ctx)
	case a.Push != nil:
		return a.push(ctx)
	case a.Review != nil:
		return a.review(ctx)
	case a.Restore != nil:
		return a.restore(ctx)
	case a.SaveCaches != nil:
		return a.saveCaches(ctx)
	}
	a.env = a.env.With(a.host.stepEnv...)
	if err := a.openCaches(ctx); err != nil {
		return err
	}
	if a.hasCopy() {
		return a.workInCopy(ctx)
	}
	err := workspace.Recover(ctx, a.host.workspace, a.env)
	if err == nil && a.Isolation != v1.IsolationReadOnly {
		err = a.beginChange(ctx)
	}
	if err != nil {
		return failure.Or(v1.ReasonWorkspaceError, err)
	}
	return a.workIn(ctx, a.host.workspace)
}

// workInCopy reports the patch even of work that failed, and merges only that of a success.
func (a *attempt) workInCopy(ctx context.Context) error {
	temp, err := a.stableDir("copy")
	if err != nil {
		return err
	}
	options := workspace.CopyOptions{Omit: a.host.ownFolders(), Idle: a.host.idleCopies, Watch: a.Prompt != nil && a.keeper.file != nil}
	own, err := workspace.NewCopy(ctx, a.host.workspace, temp, a.env, options)
	if err != nil {
		return failure.Or(v1.ReasonWorkspaceError, err)
	}
	a.copy, a.env = own, own.Env
	if err := a.redoEdits(ctx); err != nil {
		return failure.Or(v1.ReasonWorkspaceError, err)
	}
	if names := own.Unredirected(); len(names) > 0 {
		a.log.Remarkf("what uses these files may change the workspace, and not the step's copy: %s", clip.List(names))
	}
	failed := a.workIn(ctx, own.Dir)
	proc.EndTree()

	// The patch is reported even if the step ran out of time.
	patchCtx, cancel := withGracePeriod(ctx, snapshotGrace)
	defer cancel()
	patch, files, err := a.patch(patchCtx)
	if errors.Is(err, workspace.ErrPatchTooLarge) {
		err = tooLarge("the step's patch")
	}
	a.result.Patch, a.result.PatchFiles = patch, int32(files)
	// After a halt, the engine is going to fail the step.
	halted := a.Prompt != nil && a.signalled(a.Prompt.Signals.Halt)
	if patch != "" && a.Isolation == v1.IsolationMerge {
		if failed == nil && err == nil && !halted {
			err = a.merge(ctx)
		}
		// No line is going to name the patch of an attempt that was stopped, such as a race's loser.
		if !errors.Is(err, brokerclient.ErrGone) && !errors.Is(ctx.Err(), context.Canceled) {
			a.keepPatch(patchCtx)
		}
	}
	return cmp.Or(failure.Or(v1.ReasonSetupFailed, failed), failure.Or(v1.ReasonWorkspaceError, err))
}

func (a *attempt) merge(ctx context.Context) error {
	if err := a.checkCopyForMasks(); err != nil {
		return err
	}
	if a.AskToMerge {
		tested := protocol.Result{Output: a.result.Output, JSON: a.result.JSON, Patch: a.result.Patch, PatchFiles: a.result.PatchFiles}
		a.secrets.maskResult(&tested)
		err := a.broker.AskToMerge(ctx, &tested)
		if why, refused := errors.AsType[protocol.RefusedError](err); refused {
			a.log.Remarkf("the changes are not merged, since %s", why)
			a.result.Withheld = true
			return nil
		} else if err != nil {
			return err
		}
	}
	return a.applyChange(ctx, a.copy.Merge)
}

// keepPatch writes the file that a patch line names. Without it, the line names none.
func (a *attempt) keepPatch(ctx context.Context) {
	if a.Prompt == nil || a.Prompt.Signals.Patch == "" {
		return
	}
	err := a.copy.Keep(ctx, protocol.PatchPath(a.result.Patch), a.result.Patch, time.Now())
	a.result.PatchKept = err == nil
	if err != nil {
		a.log.Remarkf("the patch could not be kept in a file: %v", err)
	}
}

func (a *attempt) hasCopy() bool {
	return a.Isolation == v1.IsolationScratch || a.Isolation == v1.IsolationMerge
}

func (a *attempt) workIn(ctx context.Context, dir string) error {
	root, err := a.open(dir, "")
	if err != nil {
		return err
	}
	place, err := a.enterWorkdir(root)
	if err != nil {
		return err
	}
	a.place = place
	a.learnEnvFiles(dir, place.Dir())
	texts := workspace.Renderer{Place: place, Root: root, Now: time.Now()}
	if a.Prompt != nil {
		texts.Role = a.Prompt.Role
	}
	variables, err := texts.RenderAll(ctx, a.Env)
	if err != nil {
		return err
	}
	place.Env = a.host.unattended(place.Env)
	for name, value := range variables {
		place.Env = place.Env.With(name + "=" + value)
	}
	switch {
	case a.Prompt != nil:
		return a.runPrompt(ctx, place, texts)
	case a.Command != nil:
		return a.runCommand(ctx, place, texts)
	}
	return errors.New("the assignment holds no work that this agent knows")
}

func (a *attempt) open(dir, workdir string) (*workspace.Place, error) {
	place, err := workspace.Open(dir, workdir, a.env)
	if err == nil {
		a.cleanups = append(a.cleanups, place.Root.Close)
		a.guard(place)
	}
	return place, err
}

// enterWorkdir lets a local step work in any directory, which then bounds its file tools.
func (a *attempt) enterWorkdir(root *workspace.Place) (*workspace.Place, error) {
	switch _, outside := root.Resolve(a.Workdir); {
	case a.Workdir == "":
		return root, nil
	case outside == nil || a.host.inPod:
		return a.open(root.Dir(), a.Workdir)
	case filepath.IsAbs(a.Workdir):
		return a.open(filepath.Clean(a.Workdir), "")
	}
	return a.open(filepath.Join(root.Dir(), a.Workdir), "")
}

func tooLarge(what string) error {
	return failure.Newf(v1.ReasonLimitExceeded, "%s is larger than the limit of %d MiB", what, protocol.MaxOutput>>20)
}

func (a *attempt) cleanUp() {
	for _, remove := range slices.Backward(a.cleanups) {
		if err := remove(); err != nil {
			printError(errors.New(a.secrets.String(err.Error())))
		}
	}
}
