package engine

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// Desired is what should be running.
type Desired struct {
	// Ready tasks each need a worker now, and Running ones have theirs. Both are in written order.
	Ready, Running []Task
	// Wake is when the passing of time will next change something, or zero. It may have passed.
	Wake time.Time
}

// Task is the present or next attempt of a leaf.
type Task struct {
	Path v1.Path
	// Item has the elements of the forEach copies on the path.
	Item  string
	Step  *program.Step
	Model protocol.Model
	// Fallback is zero if there is none.
	Fallback protocol.Model
	// Pass is 1 the first time that the step runs, and Try is 1 for a first attempt.
	Pass, Try int32
	// History names the record that the task's conversation goes on from.
	History v1.Ref
	// EarlierTry names the attempt before this one, if what that changed is still in the workspace.
	EarlierTry v1.Ref
	// Count is the latest that a provider gave for the task's own work, or nil.
	Count *v1.InputCount
	// Checkpoint has no Key if the task keeps none, or is going to begin one.
	Checkpoint v1.Checkpoint
	// Budgets are those of the steps and the role that the task runs under.
	Budgets []Budget
	Blocked string
	// OwnDirectory says that no other task sees this one's files.
	OwnDirectory bool

	// Attempt is nil until the task has a worker.
	Attempt *v1.Attempt
	// Timeout is the limit that the attempt's agent keeps, or zero. It is reached at Due.
	Timeout time.Duration
	Due     time.Time
	// Stop is set on an attempt that should be ended.
	Stop *v1.Cause
}

// Budget is the budget of one live frame.
type Budget struct {
	v1.Account
	Name  string
	Limit v1.Limit
}

// Desired reads off a status what should be running.
func (e Engine) Desired(status *v1.WorkflowRunStatus) Desired {
	live := tree{e.Program, &status.State}
	var desired Desired
	wake := func(at *metav1.MicroTime) {
		if at != nil && (desired.Wake.IsZero() || at.Time.Before(desired.Wake)) {
			desired.Wake = at.Time
		}
	}
	for n := range live.nodes() {
		switch {
		case live.isReady(n):
			desired.Ready = append(desired.Ready, n.task())
		case n.Leaf != nil && n.Leaf.Attempt != nil:
			desired.Running = append(desired.Running, n.task())
		case n.Leaf != nil:
			wake(n.Leaf.NotBefore)
		case n.isDeferred():
			if status.State.Hold == nil {
				wake(status.StartedAt)
			}
		case n.Visit != nil && n.Stop == nil && !n.isLeftToAgent(nil):
			wake(n.Visit.Deadline)
		}
	}
	for _, wait := range status.Waits {
		wake(wait.Deadline)
	}
	desired.restoreAlone()
	return desired
}

func (n *node) task() Task {
	leaf := n.Leaf
	task := Task{
		Path: n.Path, Step: n.step, Model: n.model().Model, Pass: leaf.Nth, Try: leaf.Ended + 1, Count: leaf.Count,
		History: leaf.Earlier, Blocked: leaf.Blocked, Attempt: leaf.Attempt, Stop: n.Stop, OwnDirectory: !n.program.SharesFiles(),
		EarlierTry: n.earlierTry(), Checkpoint: n.checkpoint(), Item: n.item(),
	}
	if leaf.Attempt != nil {
		limit, elapsed := n.timeLimit(leaf.Attempt.Since.Time)
		task.Timeout, task.Due = limit, leaf.Attempt.Since.Add(limit-elapsed)
	}
	if leaf.Downgraded {
		task.Model = n.program.Fast
	}
	if fallback := n.model().Fallback; fallback != task.Model {
		task.Fallback = fallback
	}
	if task.History == "" && n.step.Session != "" {
		task.History = n.session(n.step.Session)
	}
	for at := range n.outward() {
		switch {
		case at.Account == nil:
		case at.Leaf != nil:
			name := fmt.Sprintf("the budget of role '%s'", at.step.RoleName)
			task.Budgets = append(task.Budgets, Budget{*at.Account, name, *at.step.Role.Budget})
		default:
			task.Budgets = append(task.Budgets, Budget{*at.Account, "the budget of " + at.title(), *at.step.Budget})
		}
	}
	return task
}

// Live is an attempt that has no record yet.
type Live struct {
	v1.Attempt
	Path v1.Path
	Item string
	Step string
	// CheckpointKey names the file in which its agent keeps its progress.
	CheckpointKey string
}

// Running lists a run's live attempts. It needs no program.
func Running(status *v1.WorkflowRunStatus) []Live { return liveIn(status.State.Root) }

func liveIn(root *v1.Frame) []Live { return appendLive(nil, root, "") }

func appendLive(live []Live, frame *v1.Frame, item string) []Live {
	if frame == nil {
		return live
	}
	item = joinItems(item, frame.Item)
	if frame.Leaf != nil && frame.Leaf.Attempt != nil {
		live = append(live, Live{*frame.Leaf.Attempt, frame.Path, item, frame.Path.Step(), checkpointKey(frame.Leaf)})
	}
	for _, child := range frame.Children {
		live = appendLive(live, child, item)
	}
	return live
}
