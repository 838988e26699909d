package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/commands"
	"baton.dev/baton/internal/cluster/forges/markdown"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/workflow/program"
)

// maxLines bounds each list of a comment.
const maxLines = 15

var predicates = map[v1.Phase]string{
	v1.PhasePending: "has not started yet", v1.PhaseRunning: "is running", v1.PhaseWaiting: "is waiting",
	v1.PhaseSucceeded: "succeeded", v1.PhaseFailed: "failed", v1.PhaseCancelled: "was cancelled",
}

// publicReasons are those whose messages are written for the people on a forge. Any other message can
// quote a command's output or a provider's answer, or name the cluster's hosts and Secrets.
var publicReasons = []v1.Reason{v1.ReasonEarlierRun, v1.ReasonRejected, v1.ReasonHalted}

// page is the text of a status comment. All that Baton did not write itself is in code.
type page struct {
	run  *v1.WorkflowRun
	link string
	details
}

func (p page) String() string {
	paragraphs := slices.Concat([]string{p.heading(), p.facts(), p.cause(), p.sessions(), p.steps()}, p.waits(), p.ending())
	return strings.Join(slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" }), "\n\n")
}

// stage is Pending, Running or how the run has ended.
func (p page) stage() v1.Phase {
	switch run := p.run; {
	case run.Status.Phase.Final():
		return run.Status.Phase
	case !subject.IsLive(run):
		return v1.PhaseCancelled
	case run.Unstarted():
		return v1.PhasePending
	}
	return v1.PhaseRunning
}

func (p page) heading() string {
	phase := p.stage()
	if phase == v1.PhaseRunning && (p.run.Status.Phase == v1.PhaseWaiting || len(p.run.Status.Waits) > 0) {
		phase = v1.PhaseWaiting
	}
	return fmt.Sprintf("### Baton: %s %s", markdown.Span(p.run.WorkflowName()), predicates[phase])
}

func (p page) facts() string {
	status := &p.run.Status
	facts := []string{"Run " + markdown.Span(p.run.Namespace+"/"+p.run.Name)}
	if status.Progress != "" {
		// The count includes the steps that were stopped, so such a run would seem to have done them all.
		if subject.IsLive(p.run) || status.Phase == v1.PhaseSucceeded {
			facts = append(facts, "steps "+status.Progress)
		}
		facts = append(facts, "cost "+markdown.Span(status.Cost))
	}
	if p.link != "" {
		facts = append(facts, fmt.Sprintf("[details](<%s>)", p.link))
	}
	return strings.Join(facts, " · ")
}

// cause says why a run is held up or did not succeed.
func (p page) cause() string {
	run, status := p.run, &p.run.Status
	switch by := run.Annotations[v1.AnnotationCancelledBy]; {
	case run.DeletionTimestamp != nil && p.stage() == v1.PhaseCancelled && !run.Spec.Cancel:
		return "The run was deleted."
	case run.Spec.Cancel && by != "" && (status.Reason == v1.ReasonCancelled || !status.Phase.Final()):
		return "Cancelled by " + markdown.Span(by) + "."
	case len(status.Waits) > 0 || slices.Contains([]v1.Reason{"", v1.ReasonRunning, v1.ReasonSucceeded, v1.ReasonCancelled}, status.Reason):
		return ""
	case slices.Contains(publicReasons, status.Reason):
		return "Reason: " + markdown.Span(string(status.Reason)) + "\n\n" + markdown.Block("text", status.Message)
	}
	get := fmt.Sprintf("baton get -n %s %s", run.Namespace, run.Name)
	return fmt.Sprintf("Reason: %s. %s has the message.", markdown.Span(string(status.Reason)), markdown.Span(get))
}

func (p page) sessions() string {
	continued := p.run.Status.State.Continued
	if len(continued) == 0 && p.run.Spec.ContinueSessions && p.run.Spec.ResumeFrom == nil && p.run.Status.StartedAt != nil {
		return "No earlier run has a conversation that this one may go on with, so it started anew."
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(continued)) {
		lines = append(lines, fmt.Sprintf("The session %s goes on from run %s.", markdown.Span(name), markdown.Span(continued[name].Run)))
	}
	return strings.Join(lines[:min(len(lines), maxLines)], " ")
}

// steps lists the latest ones, if there are many.
func (p page) steps() string {
	var lines []string
	for _, step := range p.run.Status.Steps {
		if program.IsInternal(step.Name) && step.Phase != v1.PhaseFailed {
			continue
		}
		phase := step.Phase
		if !phase.Final() && !subject.IsLive(p.run) {
			phase = v1.PhaseCancelled
		}
		line := fmt.Sprintf("- %s: %s", markdown.Span(step.Name), strings.ToLower(string(phase)))
		if fan := step.FanOut; fan != nil {
			line += fmt.Sprintf(", %d of %d done", fan.Succeeded+fan.Failed, fan.Total)
			if fan.Failed > 0 {
				line += fmt.Sprintf(", %d failed", fan.Failed)
			}
		}
		lines = append(lines, line)
	}
	if earlier := len(lines) - maxLines; earlier > 0 {
		lines = slices.Replace(lines, 0, earlier+1, fmt.Sprintf("- %d earlier steps", earlier+1))
	}
	return strings.Join(lines, "\n")
}

func (p page) ending() (paragraphs []string) {
	for _, address := range p.pullRequests[:min(len(p.pullRequests), maxLines)] {
		paragraphs = append(paragraphs, "Pull request: "+address)
	}
	if subject.IsLive(p.run) && !p.run.Spec.Cancel {
		paragraphs = append(paragraphs, "To stop the run, comment "+commands.Exact(commands.Cancel, p.run, nil)+".")
	}
	return paragraphs
}
