package engine

import (
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Work is a rendered task.
type Work struct {
	Assignment  protocol.Assignment
	Fingerprint string
	// Fault is set instead when the task cannot be rendered, which fails it.
	Fault *v1.Cause
}

// Work renders a live task, the same each time but for the time that it has left. An error is a
// failed read, and worth another try.
func (e Engine) Work(status *v1.WorkflowRunStatus, now time.Time, path v1.Path) (Work, error) {
	n := tree{e.Program, &status.State}.find(func(n *node) bool { return n.Leaf != nil && n.Path == path })
	if n == nil {
		return Work{}, ErrNoSuchWork
	}
	store := &store{records: e.Records}
	v := view{at: n, read: store.read}
	work := render(v)
	if work.Fault == nil {
		files{e.Program, status}.complete(&work.Assignment, v, now)
	}
	if store.err != nil {
		return Work{}, store.err
	}
	work.Assignment.Timeout, work.Assignment.Elapsed = n.timeLimit(storable(now))
	work.Assignment.Checkpoint = protocol.Checkpoint{Checkpoint: n.Leaf.Checkpoint, Continue: n.Leaf.GoesOnFrom != ""}
	var err error
	if prompt := work.Assignment.Prompt; prompt != nil {
		task := n.task()
		prompt.Model, prompt.Fallback, prompt.Continue = task.Model, task.Fallback, n.Leaf.Earlier != ""
		prompt.History, err = records.Reader(store.read).Conversation(task.History)
	}
	return work, err
}

func render(v view) Work {
	n := v.at
	outcome, _ := n.outcome(n.step.Name)
	assignment, err := v.at.program.Assignment(n.step, v, outcome.FollowUp)
	if err != nil {
		return Work{Fault: &v1.Cause{Reason: v1.ReasonExpressionError, Message: err.Error()}}
	}
	assignment.Path = n.Path
	if assignment.Prompt != nil {
		assignment.Prompt.Model = n.model().Model
	}
	if program.IsInternal(n.step.Name) {
		return Work{Assignment: assignment} // Without a fingerprint, it is never used again.
	}
	hashed := assignment
	if replaced := n.model().Replaced; replaced.ID != "" {
		hashed.Prompt = new(*assignment.Prompt)
		hashed.Prompt.Model = replaced
	}
	return Work{Assignment: assignment, Fingerprint: fingerprint(n.scope().After, n.step.Shape.Pod.Image, n.step.Session, hashed, n.step.Services...)}
}
