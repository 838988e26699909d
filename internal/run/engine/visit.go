package engine

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// maxVisits bounds a run that makes few attempts, since its steps are skipped or cannot start.
	maxVisits = 10 * program.MaxAttempts
	// visitsPerEvent keeps one transition short, so that a run can always be cancelled.
	visitsPerEvent = 5000
)

func visitFrame(group v1.Path, step *program.Step) *v1.Frame {
	if step.IsUsedRoot() {
		return &v1.Frame{Path: group, Visit: &v1.VisitFrame{}}
	}
	return &v1.Frame{Path: group.Member(step.Name), Visit: &v1.VisitFrame{}}
}

// advanceVisit takes a step through its when and its approval, and then through its work.
func (t *transition) advanceVisit(n *node) *result {
	if n.Wait != 0 {
		if !hasCome(t.now, t.waits.get(n.Wait).Deadline) {
			return nil
		}
		if ended := t.endApproval(n, nil); ended != nil {
			return ended
		}
	}
	if n.isDeferred() {
		t.entered++
		if t.entered > visitsPerEvent || t.store.records.Full() {
			return nil
		}
		if ended := t.enter(n); ended != nil || n.Wait != 0 {
			return ended
		}
	}
	for n.isPreparing() {
		internal := n.Children[0]
		if ended := t.advancePreparation(n); ended != nil || slices.Contains(n.Children, internal) {
			return ended
		}
	}
	if n.Visit.Since == nil {
		return nil
	}
	if n.step.Kind == program.KindApproval {
		return &result{phase: v1.PhaseSucceeded}
	}
	if len(n.Children) == 0 {
		if ended := t.openWork(n); ended != nil {
			return ended
		}
	}
	return t.advance(n.only())
}

// isDeferred reports whether n is a visit that has not been entered.
func (n *node) isDeferred() bool {
	return n.Visit != nil && n.Visit.Since == nil && n.Wait == 0 && n.Stop == nil && len(n.Children) == 0
}

// countVisit returns a failure once there have been too many.
func (t *transition) countVisit() *result {
	t.state.Visits++
	if t.state.Visits > maxVisits {
		return fatalf(v1.ReasonLimitExceeded, "the run passed the limit of %d visits to steps", maxVisits)
	}
	return nil
}

func (t *transition) enter(n *node) *result {
	if ended := t.countVisit(); ended != nil {
		return ended
	}
	if n.isUsedRoot() {
		return t.enterUsed(n)
	}
	if n.step.When != nil {
		wanted, err := n.step.When.Bool(t.view(n))
		if err != nil {
			return expressionFailure(n, "when", err)
		}
		if !wanted {
			return skip(n.step.SkipWarning)
		}
	}
	t.summaries.noteEntry(n)
	if ended := checkRequirement(t.view(n)); ended != nil {
		return ended
	}
	if ended := t.inheritRejection(n); ended != nil {
		return ended
	}
	switch approval := n.step.Approval; {
	case t.replayed != nil:
	case n.parent == nil && t.state.Files.Restore:
		n.prepareWith(program.RestoreStep)
		return nil
	case approval != nil && t.files.needsReview(approval):
		// Nobody is asked about a push that would be refused.
		if ended := t.tree.refusePush(n); ended != nil {
			return ended
		}
		t.beginReview(n)
		return nil
	}
	return t.askOrStart(n)
}

func (t *transition) askOrStart(n *node) *result {
	if n.step.Approval != nil {
		return t.waits.askApproval(t.view(n))
	}
	t.startClock(n)
	return nil
}

func skip(warning string) *result {
	if warning == "" {
		return &result{phase: v1.PhaseSkipped}
	}
	return &result{phase: v1.PhaseSkipped, cause: v1.Cause{Reason: v1.ReasonSkipWarning, Message: warning}}
}

// checkRequirement returns a failure, which nothing tolerates, unless a step's require holds.
func checkRequirement(v view) *result {
	n := v.at
	if n.step.Require == nil {
		return nil
	}
	holds, err := n.step.Require.Bool(v)
	switch {
	case err != nil:
		return fatalf(v1.ReasonExpressionError, "%s: require: %s", n.title(), clip(err.Error(), messageLength))
	case !holds:
		return fatalf(v1.ReasonRequirementUnmet, "the run stopped before %s, which requires %s", n.title(), clip(n.step.Require.String(), messageLength))
	}
	return nil
}

// startClock begins the part of a visit that its timeout and its budget cover.
func (t *transition) startClock(n *node) {
	n.Visit.Since = new(metav1.NewMicroTime(t.now))
	if n.step.VisitTimeout > 0 {
		n.Visit.Deadline = new(metav1.NewMicroTime(t.now.Add(n.step.VisitTimeout)))
	}
	if n.step.Budget != nil {
		n.Account = &v1.Account{ID: nextSerial(t.state)}
	}
}

func (t *transition) openWork(n *node) *result {
	if n.step.ForEach == nil {
		n.Children = []*v1.Frame{passesFrame(n.Path, n.step)}
		return nil
	}
	items, err := n.step.ForEach.Items.List(t.view(n))
	if err != nil {
		return expressionFailure(n, "forEach.items", err)
	}
	if len(items) > program.MaxItems {
		return failuref(v1.ReasonLimitExceeded, "%s has %d items, and the limit is %d", n.title(), len(items), program.MaxItems)
	}
	fan := &v1.FanFrame{Items: t.store.add(&records.Record{Items: items}), Total: count(items)}
	if t.store.err != nil {
		return expressionFailure(n, "forEach.items", t.store.err)
	}
	n.Children = []*v1.Frame{{Path: n.Path, Fan: fan}}
	return nil
}

// passesFrame is all that one copy of a step does.
func passesFrame(path v1.Path, step *program.Step) *v1.Frame {
	if step.Loop != nil {
		return &v1.Frame{Path: path, Loop: &v1.LoopFrame{}}
	}
	return workFrame(path, step)
}

// workFrame is all that one pass of a step does.
func workFrame(path v1.Path, step *program.Step) *v1.Frame {
	switch {
	case step.Kind != program.KindGroup:
		return &v1.Frame{Path: path, Leaf: &v1.LeafFrame{}}
	case step.Parallel != nil:
		return &v1.Frame{Path: path, Fan: &v1.FanFrame{Total: count(step.Children), Graph: newGraph(step)}}
	}
	return &v1.Frame{Path: path, List: &v1.ListFrame{}}
}

// leaveVisit applies a step's output and failWhen, and makes its outcome known.
func (t *transition) leaveVisit(n *node, ended result) result {
	if !n.isInFinally() {
		ended = t.concludeVisit(n, ended)
	}
	n.bind(ended)
	if ended.phase == v1.PhaseSucceeded || ended.phase == v1.PhaseFailed {
		n.update(func(outcome *v1.Outcome) { outcome.Visits++ })
	}
	n.updateJournal(ended)
	if n.isUsedRoot() {
		n.leaveUsed()
	}
	t.summaries.noteExit(n, ended, t.now)
	return ended
}

func (t *transition) concludeVisit(n *node, ended result) result {
	n.dropStaleResults(ended)
	n.dropStaleDecision(ended)
	if ended.phase == v1.PhaseSucceeded {
		copies := ended.copies
		ended = *conclude(t.view(n), t.store, ended)
		ended.copies = copies
	}
	return ended
}

// conclude applies output and failWhen to a step that has succeeded so far.
func conclude(v view, store *store, ended result) *result {
	n, withheld := v.at, ended.withheld
	if n.step.Output != nil {
		n.bind(ended)
		text, err := n.step.Output.RenderWithin(v, protocol.MaxOutput)
		if err != nil {
			return expressionFailure(n, "output", err)
		}
		ended = *success(store.addText(records.Text{Value: text.String(), From: ended.latest.Output}))
	}
	if n.step.FailWhen != nil {
		n.bind(ended)
		failed, err := n.step.FailWhen.Bool(v)
		if err != nil {
			return expressionFailure(n, "failWhen", err)
		}
		if failed {
			return failuref(v1.ReasonFailWhen, "%s failed: %s", n.title(), n.step.FailWhen).with(ended.latest)
		}
	}
	if withheld { // The patch line, which they can read, has changed since the test.
		return failuref(v1.ReasonFailWhen, "%s failed the test before its merge", n.title()).with(ended.latest)
	}
	return &ended
}

// count is the length of a list that the program's limits have already bounded.
func count[T any](list []T) int32 { return int32(len(list)) }
