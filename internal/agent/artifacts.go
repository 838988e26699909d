package agent

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/artifacts"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

const (
	// artifactsGrace counts from when the agent is told to stop, and so runs beside its other periods.
	artifactsGrace = 7 * time.Second
	// announceEvery is well within the time for which a runner awaits a step that is past its timeout.
	announceEvery = 5 * time.Second
)

// keepArtifacts is called when the step's processes have ended, and is not bound by its timeout.
func (a *attempt) keepArtifacts(ctx context.Context, interrupted bool) {
	if len(a.Artifacts) == 0 || a.place == nil || interrupted && !a.isAwaited(ctx) {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go a.keepAnnouncing(ctx)
	kept, unmatched := artifacts.Keep(ctx, a.place, a.Artifacts, a.broker.NewBlob(ctx))
	a.result.Artifacts = kept
	if len(unmatched) > 0 {
		a.log.Remarkf("no file matches these artifacts: %s", clip.List(unmatched))
	}
	if why := kept.Shortfall(); why != "" {
		a.log.Remarkf("%s", why)
	}
}

// isAwaited is true after a cancellation or an eviction, and false once nobody drives the run.
func (a *attempt) isAwaited(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, postGrace)
	defer cancel()
	return a.broker.Announce(ctx) == nil
}

// keepAnnouncing covers the time in which no part is sent, such as the search of a large file for secrets.
func (a *attempt) keepAnnouncing(ctx context.Context) {
	for tick := time.Tick(announceEvery); ; {
		select {
		case <-tick:
			_ = a.broker.Announce(ctx) // The next part meets the same error.
		case <-ctx.Done():
			return
		}
	}
}

// patch is that of the step's copy. Nothing applies that of a Scratch step, so new files that are kept
// as artifacts do not make it too large.
func (a *attempt) patch(ctx context.Context) (text string, files int, err error) {
	text, files, err = a.copy.Patch(ctx, a.secrets.Masker, nil)
	if !errors.Is(err, workspace.ErrPatchTooLarge) || a.Isolation != v1.IsolationScratch || len(a.Artifacts) == 0 || a.place == nil {
		return text, files, err
	}
	matches, _ := a.place.Match(ctx, a.Artifacts, protocol.MaxArtifacts) // What it does not find stays in the patch.
	kept := map[string]bool{}
	for _, path := range matches.Paths {
		kept[filepath.Join(a.place.Dir(), path)] = true
	}
	if text, files, err = a.copy.Patch(ctx, a.secrets.Masker, kept); err == nil {
		a.log.Remarkf("the step's patch leaves out the new files that are artifacts, since it would be too large with them")
	}
	return text, files, err
}
