package engine

import (
	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// The caches are saved once the workflow has succeeded, so that no step waits for it. The root is then
// a new visit that holds only the internal step and the sessions, and the run's output waits in the status.

// advanceRun moves the whole run on, and returns its result once it has ended.
func (t *transition) advanceRun() *result {
	if root := t.tree.root(); !root.isSavingCaches() {
		ended := t.advance(root)
		if ended == nil || ended.phase != v1.PhaseSucceeded || root.Stop != nil || !t.hasCachesToSave() {
			return ended
		}
		t.status.Output = ended.latest.Output
		t.state.Root = &v1.Frame{Visit: &v1.VisitFrame{}, Scope: &v1.Scope{Sessions: root.Scope.Sessions}}
		t.tree.root().prepareWith(program.CachesStep)
	}
	root := t.tree.root()
	if root.Stop != nil {
		stop(root.Children[0], *root.Stop)
	}
	// No hold keeps a run that has done its work from ending.
	if saving := root.only(); t.advance(saving) == nil && (saving.Leaf.Attempt != nil || t.state.Hold == nil) {
		return nil
	}
	return success(t.status.Output) // The work is done, whatever became of the caches.
}

func (t *transition) hasCachesToSave() bool {
	return t.program.SavesCaches() && t.replayed == nil && t.state.Attempts > t.state.Inherited
}

func (n *node) isSavingCaches() bool {
	return n.isPreparing() && n.Children[0].Path == program.CachesStep
}

// savingAhead is the forecast of what follows the workflow.
func (t tree) savingAhead(h Horizon) forecast {
	if !t.program.SavesCaches() {
		return forecast{}
	}
	return h.workOf(t.program.Step(program.CachesStep))
}
