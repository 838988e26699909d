package agent

import (
	"context"

	"baton.dev/baton/internal/agent/artifacts"
	"baton.dev/baton/internal/clip"
)

// keepArtifacts is called when the step's processes have ended, and is not bound by its timeout. A step
// that was interrupted keeps none, since it is not over.
func (a *attempt) keepArtifacts(ctx context.Context) {
	if len(a.Artifacts) == 0 || a.place == nil || a.result.Failure != nil && ctx.Err() != nil {
		return
	}
	ctx, cancel := withGracePeriod(ctx, postGrace)
	defer cancel()
	kept, unmatched := artifacts.Keep(ctx, a.place, a.Artifacts, a.broker.NewBlob(ctx))
	a.result.Artifacts = kept
	if len(unmatched) > 0 {
		a.log.Remarkf("no file matches these artifacts: %s", clip.List(unmatched))
	}
	if why := kept.Shortfall(); why != "" {
		a.log.Remarkf("%s", why)
	}
}
