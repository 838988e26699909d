package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// transition is one call of Apply. Its methods move the tree of frames on, and its parts keep the
// rest of the status.
type transition struct {
	program *program.Program
	status  *v1.WorkflowRunStatus
	state   *v1.State
	now     time.Time

	tree      tree
	store     *store
	summaries *summaries
	waits     waits
	budget    budget
	files     files

	// decided holds the frames that the event has ended.
	decided map[*v1.Frame]result
	// branches counts the lines of work that are live at once.
	branches int
	// entered counts the steps entered.
	entered int
	// queue holds the inherited attempts that wait for their turn. It is empty between events.
	queue reuseQueue
	// replayed collects the attempts that a Replay uses again, and is nil in a real run.
	replayed sets.Set[int32]
}

// advance moves a frame on, and returns its result once it has ended.
func (t *transition) advance(n *node) *result {
	if ended, ok := t.decided[n.Frame]; ok {
		return t.leave(n, ended)
	}
	if n.Visit != nil && hasCome(t.now, n.Visit.Deadline) && !n.isLeftToAgent(t.decided) {
		stop(n.Frame, n.timeout())
	}
	var ended *result
	switch {
	case n.isInFinally() && !t.state.Discarded:
		ended = t.advanceFinally(n)
	case n.Stop != nil:
		ended = t.unwind(n)
	case n.Visit != nil:
		ended = t.advanceVisit(n)
	case n.Fan != nil:
		ended = t.advanceFan(n)
	case n.Loop != nil:
		ended = t.advanceLoop(n)
	case n.List != nil:
		ended = t.advanceList(n)
	default:
		ended = t.advanceLeaf(n)
	}
	if ended == nil {
		ended = t.tree.refuseToWait(n)
	} else if t.tree.owesFinally(n) {
		ended = t.beginFinally(n, *ended)
	}
	if ended == nil {
		return nil
	}
	return t.leave(n, *ended)
}

// leave makes known what an ended frame has produced.
func (t *transition) leave(n *node, ended result) *result {
	switch {
	case n.Visit != nil:
		ended = t.leaveVisit(n, ended)
	case n.Fan != nil:
		scope := n.scope()
		scope.After = converge(n.Fan.After, scope.After)
		if n.Fan.Learned != nil {
			mergeScope(scope, n.Fan.Learned)
		}
		n.bindResults(t.store)
	}
	t.passOnFailures(n, ended)
	t.recordFanOutEnd(n, ended)
	return &ended
}

// passOnFailures hands the failed attempts inside an ended frame to its parent. Those that reach the
// end of the run are the ones that a resume makes again.
func (t *transition) passOnFailures(n *node, ended result) {
	switch {
	case n.hasGotPastFailures(ended):
	case n.parent == nil:
		t.store.appendRefs(&t.state.Excluded, n.Failures...)
	default:
		t.store.appendRefs(&n.parent.Failures, n.Failures...)
	}
}

// hasGotPastFailures reports whether the failed attempts inside an ended frame can no longer fail
// the run. Under continueOnError that is known as soon as a leaf ends. Otherwise it is known only
// when a visit ends, since its output, failWhen or until can fail it although minSuccess was met.
func (n *node) hasGotPastFailures(ended result) bool {
	switch {
	case n.Visit != nil:
		return ended.phase != v1.PhaseCancelled && !ended.blocks(n)
	case n.Leaf == nil || ended.cause.Fatal:
		return false
	case ended.phase == v1.PhaseCancelled:
		// The step that fails is the one whose timeout has stopped the leaf, if there is one.
		return n.visitWithTimeout(ended.cause.Limit).isUnderContinueOnError()
	}
	return n.isUnderContinueOnError()
}

func (n *node) isUnderContinueOnError() bool {
	for at := range n.outward() {
		if at.step.ContinueOnError {
			return true
		}
	}
	return false
}

func (t *transition) view(n *node) view { return view{at: n, read: t.store.read} }
