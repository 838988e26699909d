package engine

import (
	"cmp"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// checkpointKey is that of a leaf's live attempt: its own, unless it goes on from another.
func checkpointKey(leaf *v1.LeafFrame) string { return cmp.Or(leaf.Checkpoint.Key, leaf.Attempt.Key) }

// checkpoint is that of a leaf's present attempt. Clones, pushes and comments have none, since they can be repeated.
func (n *node) checkpoint() v1.Checkpoint {
	checkpoint := n.Leaf.Checkpoint
	if n.Leaf.Attempt != nil && (n.step.Kind == program.KindPrompt || n.step.Kind == program.KindRun) {
		checkpoint.Key = checkpointKey(n.Leaf)
	}
	return checkpoint
}

// mayHaveLeftResult is true of a lost command whose result is worth looking for on the volume.
func (n *node) mayHaveLeftResult(attempt *records.Attempt) bool {
	return attempt.Unheard && attempt.Failure.Reason == v1.ReasonOutcomeUnknown && n.program.SharesFiles()
}

// keepCheckpoint decides whether the leaf's next attempt, should there be one, goes on from this one.
func (n *node) keepCheckpoint(attempt *records.Attempt) {
	n.Leaf.GoesOnFrom, n.Leaf.Checkpoint = "", v1.Checkpoint{}
	switch {
	case attempt.Failure == nil || attempt.Checkpoint.Key == "":
	case n.mayHaveLeftResult(attempt):
		n.goOnFrom(attempt)
		n.Leaf.Checkpoint.OnlyResult = true
	case protocol.GoesOnInRun(attempt.Failure.Reason):
		n.goOnFrom(attempt)
	}
}

func (n *node) goOnFrom(failed *records.Attempt) {
	n.Leaf.GoesOnFrom, n.Leaf.Checkpoint, n.Leaf.Count = records.AttemptRef(failed.ID), failed.Checkpoint, failed.Count
	n.Leaf.Checkpoint.ToolCalls += failed.ToolCalls
	if failed.Failure.Reason == v1.ReasonTurnLimit {
		n.Leaf.Checkpoint.Round++
	}
}

// giveUpLooking is the cause with which an attempt fails that no worker was given. If it was to look for
// a command's result, that command may have run.
func (n *node) giveUpLooking(cause v1.Cause) v1.Cause {
	if !n.Leaf.Checkpoint.OnlyResult {
		return cause
	}
	n.Leaf.GoesOnFrom, n.Leaf.Checkpoint = "", v1.Checkpoint{}
	return v1.Cause{Reason: v1.ReasonOutcomeUnknown, Message: "the command was interrupted and may have had effects, and no Pod could look for its result: " + cause.Message}
}

// inheritCheckpoint lets a leaf go on from where an earlier run left the same work. A failed read
// aborts the transition.
func (t *transition) inheritCheckpoint(n *node) {
	if t.state.Reusable == "" {
		return
	}
	index, err := t.store.read(t.state.Reusable)
	if err != nil || len(index.Reusable.Unfinished) == 0 {
		return
	}
	id, found := index.Reusable.Unfinished[render(t.view(n)).Fingerprint]
	if !found {
		return
	}
	record, err := t.store.read(records.AttemptRef(id))
	if err != nil {
		return
	}
	n.goOnFrom(record.Attempt)
	if t.replayed != nil {
		t.replayed.Insert(id)
	}
}

// Unfinished picks from an ended run's attempts, given in order, the prompts that a resume may go on
// from, and returns their ids by fingerprint. redo names a step that is to start afresh, or is empty.
func Unfinished(p *program.Program, ended *v1.State, read records.Reader, attempts []*records.Attempt, redo string) (map[string]int32, error) {
	var inherited map[string]int32
	if ended.Reusable != "" {
		index, err := read(ended.Reusable)
		if err != nil {
			return nil, err
		}
		inherited = index.Reusable.Unfinished
	}
	unfinished := map[string]int32{}
	for _, attempt := range attempts {
		delete(unfinished, attempt.Fingerprint)
		switch step := p.Step(attempt.Step); {
		case attempt.IsPlaceholder():
			clear(unfinished) // It may have gone on from any of them, and its changes are taken out.
		case step == nil || step.Kind != program.KindPrompt || isWithin(step, redo):
		case attempt.Checkpoint.Key == "" || !protocol.GoesOnInSuccessor(attempt.Failure.Reason):
		case attempt.ID > ended.Inherited || inherited[attempt.Fingerprint] == attempt.ID:
			unfinished[attempt.Fingerprint] = attempt.ID
		}
	}
	return unfinished, nil
}

func wentOn(attempt *records.Attempt) v1.Cause {
	return v1.Cause{Message: fmt.Sprint("went on after turn ", attempt.AfterTurn)}
}
