package engine

import (
	"cmp"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// maxBranches bounds the work in flight, and with it the size of the status.
	maxBranches = 256
	// maxOutcomes does so too where each copy keeps the outcomes of many steps.
	maxOutcomes = 2048
	// partsInStatus is how many outputs a fan lists before it moves them into a record.
	partsInStatus = 64
)

// advanceFan runs forEach copies or parallel members, as many at once as there is room for.
func (t *transition) advanceFan(n *node) *result {
	for {
		before := len(n.Children)
		for _, frame := range slices.Clone(n.Children) {
			t.advanceBranch(n, frame)
		}
		for next, found := n.nextBranch(); found && !n.settled() && n.hasRoom(t.branches); next, found = n.nextBranch() {
			t.advanceBranch(n, t.openBranch(n, next))
		}
		// A branch that has ended may have made room for another's copies.
		stoppedAny := n.stopTheRest()
		if !stoppedAny && len(n.Children) >= before {
			break
		}
	}
	ended := n.Fan.Succeeded + n.Fan.Failed
	t.summaries.of(n.step).FanOut = &v1.FanOut{Total: max(n.Fan.Total, ended), Succeeded: n.Fan.Succeeded, Failed: n.Fan.Failed, FailedItems: n.Fan.FailedItems}
	if len(n.Children) > 0 {
		return nil
	}
	return n.join(t.store)
}

func (t *transition) openBranch(n *node, index int32) *v1.Frame {
	n.Fan.Next++
	var frame *v1.Frame
	if n.isParallel() {
		frame = visitFrame(n.Path, n.step.Children[index])
	} else {
		frame = passesFrame(n.Path.Copy(index), n.step)
		frame.Item = n.itemOf(index, t.store)
	}
	frame.Index, frame.Scope = index, &v1.Scope{Prev: n.scope().Prev, After: n.scope().After}
	if n.Fan.Graph != nil {
		t.startMember(n, frame)
	}
	n.Children = append(n.Children, frame)
	if len(n.Children) > 1 {
		t.branches++
	}
	return frame
}

func (t *transition) advanceBranch(n *node, frame *v1.Frame) {
	// Only the first to finish may win a race, even when two results arrive together.
	n.stopTheRest()
	branch := n.child(frame)
	ended := t.advance(branch)
	if ended == nil {
		return
	}
	if len(n.Children) > 1 {
		t.branches--
	}
	n.Children = slices.DeleteFunc(n.Children, func(f *v1.Frame) bool { return f == frame })

	if n.Fan.Graph != nil {
		n.endMember(branch, ended)
	}
	if branch.step.Kind == program.KindClone {
		n.endClone(ended)
		return
	}
	n.keepOutput(frame, ended, t.store)
	n.keepResult(frame, ended, t.store)
	n.nameFailedCopy(frame, ended)
	n.count(branch, ended)
	n.learnFrom(frame)
	// What a failed branch has changed stays, so later steps depend on it too.
	if ended.phase == v1.PhaseSucceeded || ended.phase == v1.PhaseFailed && !n.program.IgnoresFailedBranches {
		n.Fan.After = converge(n.Fan.After, frame.Scope.After)
	}
}

// learnFrom keeps what an ended member of a parallel group has bound.
func (n *node) learnFrom(member *v1.Frame) {
	if n.isParallel() {
		n.Fan.Learned = cmp.Or(n.Fan.Learned, &v1.Scope{})
		mergeScope(n.Fan.Learned, member.Scope)
	}
}

// keepOutput adds the output of a branch that has ended, and is not yet counted. A race keeps only
// that of the branch which decides it, or else of the last to fail.
func (n *node) keepOutput(branch *v1.Frame, ended *result, store *store) {
	fan := n.Fan
	if n.isRace() {
		if fan.Succeeded > 0 || n.isHalted() || (ended.phase != v1.PhaseSucceeded && ended.phase != v1.PhaseFailed) {
			return
		}
		fan.Parts = nil
	}
	if ended.latest.Output != "" {
		fan.Parts = append(fan.Parts, v1.Part{Index: branch.Index, Output: ended.latest.Output})
	}
	if len(fan.Parts) >= partsInStatus {
		fan.Earlier = store.add(&records.Record{Join: &records.Join{Parts: fan.Parts, Earlier: fan.Earlier}})
		fan.Parts = nil
	}
}

func (n *node) rules() v1.Concurrency {
	if n.isParallel() {
		return *n.step.Parallel
	}
	return n.step.ForEach.Concurrency
}

// hasRoom reports whether one more branch may start, with so many live in the run. The first always may, so that nothing starves.
func (n *node) hasRoom(branches int) bool {
	if len(n.Children) == 0 {
		return true
	}
	if n.full() || branches >= maxBranches || (n.isForEach() && branches*observedIn(n.step) > maxOutcomes) {
		return false
	}
	group := n.parent.parent
	return !n.isForEach() || group == nil || !group.isParallel() || !group.full()
}

func observedIn(step *program.Step) (observed int) {
	for _, member := range step.Children {
		observed += observedIn(member)
	}
	if step.Observed {
		observed++
	}
	return observed
}

func (n *node) full() bool {
	limit := int(n.rules().Concurrency)
	running := len(n.Children)
	if n.isParallel() {
		for _, member := range n.Children {
			if len(member.Children) == 1 && n.child(member).only().isForEach() {
				running += max(len(member.Children[0].Children)-1, 0)
			}
		}
	}
	return limit > 0 && running >= limit
}

// settled reports whether no more branches are to start.
func (n *node) settled() bool {
	return (n.Fan.Failure != nil && n.Fan.Failure.Fatal) || n.decidedEarly()
}

func countBranches(root *v1.Frame) (branches int) {
	for frame := range Frames(root) {
		if len(frame.Children) == 0 {
			branches++
		}
	}
	return branches
}
