package engine

import (
	"fmt"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// waits keeps status.Waits, the open questions to people.
type waits struct {
	status *v1.WorkflowRunStatus
	store  *store
	now    time.Time
}

// askApproval returns a failure if the question cannot be rendered.
func (w waits) askApproval(v view) *result {
	n, approval := v.at, v.at.step.Approval
	wait := v1.Wait{Reason: v1.ReasonApproval, Approvers: approval.Approvers, Review: n.Visit.Review.Record}
	message := "Run " + n.title() + "?"
	if n.step.Kind == program.KindApproval {
		message = "Go on?"
	}
	if jump := n.step.OnReject; jump != nil {
		wait.OnReject = n.step.Target(*jump)
	}
	if approval.Message != nil {
		text, err := approval.Message.Render(v)
		if err != nil {
			return expressionFailure(n, "approval.message", err)
		}
		message = text.String()
	}
	if approval.Timeout > 0 {
		wait.Deadline = new(metav1.NewMicroTime(w.now.Add(approval.Timeout)))
	}
	n.Wait = w.open(n, wait, message)
	return nil
}

func (w waits) askQuestion(n *node, question string) {
	wait := v1.Wait{Reason: v1.ReasonQuestion}
	if approval := n.step.Approval; approval != nil {
		wait.Approvers = approval.Approvers
	}
	n.Wait = w.open(n, wait, question)
}

// askAboutBudget opens one wait for the run, however many steps are held up.
func (w waits) askAboutBudget(n *node, low gauge) {
	state := &w.status.State
	if state.LowWait != 0 {
		return
	}
	question := fmt.Sprintf("The run has used %s. Go on, or raise the budget?", low)
	state.LowWait, state.LowUnit = w.open(n, v1.Wait{Reason: v1.ReasonBudgetLow}, question), low.unit
}

func (w waits) open(n *node, wait v1.Wait, message string) int32 {
	wait.ID, wait.Path, wait.Message = nextSerial(&w.status.State), n.Path, clip(message, summaryLength)
	wait.Item, wait.Since = n.item(), new(metav1.NewMicroTime(w.now))
	if wait.Message != message {
		wait.MessageRef = w.store.addText(records.Text{Value: message})
	}
	w.status.Waits = append(w.status.Waits, wait)
	return wait.ID
}

// nextSerial is a new id for a wait or a budget.
func nextSerial(state *v1.State) int32 {
	state.Serial++
	return state.Serial
}

func (w waits) get(id int32) *v1.Wait {
	if i := slices.IndexFunc(w.status.Waits, func(wait v1.Wait) bool { return wait.ID == id }); i >= 0 {
		return &w.status.Waits[i]
	}
	return nil
}

func (w waits) describe(id int32) *v1.Cause {
	wait := w.get(id)
	awaited := "approval"
	if wait.Reason == v1.ReasonQuestion {
		awaited = "an answer"
	}
	return &v1.Cause{Reason: wait.Reason, Message: fmt.Sprintf("waiting for %s: %s", awaited, wait.Message)}
}

// closeUnused drops the waits that hold up nothing any more.
func (w waits) closeUnused(live tree) {
	state, open := live.state, map[int32]bool{}
	for n := range live.nodes() {
		open[n.Wait] = true
		if n.Leaf != nil && n.Leaf.Nth == 0 {
			open[state.LowWait] = true
		}
	}
	if !open[state.LowWait] {
		state.LowWait, state.LowUnit = 0, ""
	}
	w.status.Waits = slices.DeleteFunc(w.status.Waits, func(wait v1.Wait) bool { return !open[wait.ID] })
}
