package engine

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// namedSteps is how many running steps the run's message lists.
const namedSteps = 3

// reporter brings up to date all that people read in a status, and the clocks that depend on it.
type reporter struct {
	tree      tree
	status    *v1.WorkflowRunStatus
	summaries *summaries
	waits     waits
	now       time.Time
}

// report takes the run's result, which is nil until it has ended.
func (r reporter) report(ended *result) {
	if ended != nil {
		r.finish(*ended)
	}
	r.waits.closeUnused(r.tree)
	if root := r.tree.root(); root != nil {
		seen := survey{active: map[string]bool{}}
		r.reportRun(r.reportFrame(root, &seen), seen)
	}
	steps := r.tree.program.Root.Children
	r.status.Progress = fmt.Sprintf("%d/%d", r.summaries.countEnded(steps), len(steps))
	r.status.Spend.Scripted = r.tree.program.Scripted()
	r.status.Cost = describeCost(r.status.Spend)
}

func (r reporter) finish(ended result) {
	status := r.status
	status.Phase, status.Reason = ended.phase, ended.cause.Reason
	status.Message = oneLine(ended.cause.Message, messageLength)
	status.Output = ended.latest.Output
	status.FinishedAt = new(metav1.NewMicroTime(r.now))
	if ended.phase == v1.PhaseSucceeded {
		status.Reason = v1.ReasonSucceeded
	}
	closeRoot(&status.State)
}

// closeRoot keeps of a run's live work only its sessions, which a later run may go on with.
func closeRoot(state *v1.State) {
	if root := state.Root; root != nil && root.Scope != nil {
		state.Sessions = root.Scope.Sessions
	}
	state.Root, state.Hold = nil, nil
}

func describeCost(spend v1.Spend) string {
	if spend.Unpriced {
		return "unknown"
	}
	cost := fmt.Sprintf("%s/%s", spend.USD, *spend.Limit.USD)
	if spend.Estimated || spend.Unconfirmed.USD > 0 {
		cost = "≤" + cost
	}
	if spend.Scripted {
		cost += " (scripted)"
	}
	return cost
}

// survey is what a walk over the live frames has found.
type survey struct {
	// active says of each live step whether any of its visits is at work.
	active  map[string]bool
	running []string
	// delay is the first reason for which a leaf is not running.
	delay *v1.Cause
}

// reportFrame returns whether anything in the frame is at work, rather than waiting for a person
// or a hold.
func (r reporter) reportFrame(n *node, seen *survey) (active bool) {
	for _, frame := range n.Children {
		active = r.reportFrame(n.child(frame), seen) || active
	}
	delay := r.delay(n)
	if n.Leaf != nil || n.isDeferred() {
		active = delay == nil || delay.Reason == v1.ReasonBackOff || delay.Reason == v1.ReasonPodNotStarted
		if delay == nil {
			seen.running = append(seen.running, n.label())
		}
	}
	switch summary := r.summaries.of(n.step); {
	case delay != nil:
		explain(summary, *delay)
		// Other steps may be waiting only because of a lost node.
		if seen.delay == nil || (delay.Reason == v1.ReasonNodeLost && seen.delay.Reason == v1.ReasonPodNotStarted) {
			seen.delay = &v1.Cause{Reason: delay.Reason, Message: n.label() + ": " + delay.Message}
		}
	case n.Leaf != nil && isTemporary(summary.Reason):
		explain(summary, v1.Cause{})
	}
	if n.Visit != nil {
		runClock(n.Visit, r.now, active)
		seen.active[n.step.Name] = seen.active[n.step.Name] || active
		r.summaries.of(n.step).Phase = livePhase(seen.active[n.step.Name])
	}
	return active
}

// delay says why a frame is not running, where the cause lies with that frame.
func (r reporter) delay(n *node) *v1.Cause {
	switch leaf := n.Leaf; {
	case n.Wait != 0:
		return r.waits.describe(n.Wait)
	case n.isDeferred():
		return r.status.State.Hold
	case leaf != nil && leaf.Attempt != nil && leaf.Blocked != "":
		return &v1.Cause{Reason: v1.ReasonNodeLost, Message: leaf.Blocked}
	case leaf == nil || leaf.Attempt != nil:
		return nil
	case leaf.Nth == 0:
		return r.waits.describe(r.status.State.LowWait)
	case r.tree.holdOn(n) != nil:
		return r.status.State.Hold
	case leaf.NotBefore != nil:
		return &v1.Cause{Reason: v1.ReasonBackOff, Message: fmt.Sprintf("backing off before attempt %d", leaf.Ended+1)}
	case leaf.Blocked != "":
		return &v1.Cause{Reason: v1.ReasonPodNotStarted, Message: leaf.Blocked}
	}
	return nil
}

func (r reporter) reportRun(active bool, seen survey) {
	status := r.status
	status.Phase = livePhase(active)
	verb := "running"
	if active && r.status.State.Attempts == r.status.State.Inherited {
		status.Phase, verb = v1.PhasePending, "starting"
	}
	switch more := len(seen.running) - namedSteps; {
	case r.status.State.Root.Stop != nil:
		status.Reason, status.Message = r.status.State.Root.Stop.Reason, "stopping: "+r.status.State.Root.Stop.Message
		if n := r.tree.find(func(n *node) bool { return n.Leaf != nil && n.isAfterStop() }); n != nil {
			status.Message += "; waiting for the finally step " + n.label()
		}
	case seen.delay != nil:
		status.Reason, status.Message = seen.delay.Reason, seen.delay.Message
	case more > 0:
		status.Reason = v1.ReasonRunning
		status.Message = fmt.Sprintf("%s %s and %d more", verb, strings.Join(seen.running[:namedSteps], ", "), more)
	default:
		status.Reason, status.Message = v1.ReasonRunning, verb+" "+strings.Join(seen.running, ", ")
	}
	status.Message = oneLine(status.Message, messageLength)
}

func livePhase(active bool) v1.Phase {
	if active {
		return v1.PhaseRunning
	}
	return v1.PhaseWaiting
}
