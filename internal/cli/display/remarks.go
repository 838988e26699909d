package display

import (
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/workflow/program"
)

// Changed remarks on what no attempt shows: skipped steps, warnings, and waits for anything but a person.
func (p *Progress) Changed(run *v1.WorkflowRun) {
	p.run = run
	for _, step := range run.Status.Steps {
		p.note(step.Name, p.remark(step))
	}
	remark := ""
	switch status := run.Status; {
	case status.Reason == v1.ReasonRecordUnavailable:
		remark = mark(p.out, v1.PhaseWaiting) + " " + term.Line(status.Message, 4*lineWidth)
	case status.Phase == v1.PhaseWaiting && status.State.Hold != nil:
		remark = mark(p.out, status.Phase) + " " + term.Line(status.State.Hold.Message, 4*lineWidth)
	}
	p.note("", remark)
}

func (p *Progress) remark(status v1.StepStatus) string {
	step := p.program.Step(status.Name)
	if wasReused(step, status) {
		return mark(p.out, status.Phase) + p.out.Paint(term.Dim, " "+status.Name+" reused")
	}
	if status.Reason == "" && status.Phase != v1.PhaseSkipped {
		return ""
	}
	message := term.Line(status.Message, 4*lineWidth)
	switch {
	case status.Phase == v1.PhaseSkipped && status.Reason != v1.ReasonSkipWarning && (step.Needs != nil || step.Parent.FanOutAround() == nil):
		return mark(p.out, status.Phase) + p.out.Paint(term.Dim, strings.TrimSuffix(" "+status.Name+" skipped: "+message, ": "))
	case status.Phase == v1.PhaseSucceeded || status.Reason == v1.ReasonSkipWarning:
		return p.out.Paint(term.Yellow, "⚠ "+status.Name+": "+message)
	case status.Reason == v1.ReasonRejected && step.OnReject != nil:
		return p.out.Paint(term.Yellow, "↺ "+message+"; going on at "+step.Target(*step.OnReject))
	case status.Phase == v1.PhaseFailed && (step.ContinueOnError || step.KeepGoing) && slices.Contains(engineFailures, status.Reason):
		return p.out.Paint(term.Yellow, "⚠ "+message+"; going on")
	case status.Phase == v1.PhaseFailed && failsUnseen(step, status):
		return mark(p.out, status.Phase) + " " + message
	case !status.Phase.Final() && slices.Contains(delays, status.Reason):
		return mark(p.out, v1.PhaseWaiting) + " " + status.Name + ": " + message
	}
	return ""
}

// wasReused reports whether a leaf has succeeded without an attempt of its own, so by a predecessor's result.
func wasReused(step *program.Step, status v1.StepStatus) bool {
	return status.Phase == v1.PhaseSucceeded && status.Reason == "" && status.Runs > 0 && status.Attempts == 0 && step.IsLeaf()
}

// failsUnseen reports whether a failure has no box, and may not be the one that the run ends with.
func failsUnseen(step *program.Step, status v1.StepStatus) bool {
	hasBox := !slices.Contains(engineFailures, status.Reason) && (status.Attempts > 0 || step.Kind == program.KindGroup)
	return !hasBox && (step.InFinally() || step.Parent.IsGraph())
}

// delays keep a step from going on, and ask nothing at the terminal.
var delays = []v1.Reason{v1.ReasonPodNotStarted, v1.ReasonNodeLost, v1.ReasonBackOff}

// engineFailures are those that no attempt's box shows, since the engine finds them.
var engineFailures = []v1.Reason{
	v1.ReasonRejected, v1.ReasonLoopExhausted, v1.ReasonTooFewSuccesses, v1.ReasonDisagreement,
	v1.ReasonFailWhen, v1.ReasonExpressionError,
}

// note prints a remark when it is new.
func (p *Progress) note(subject, remark string) {
	if p.noted[subject] == remark {
		return
	}
	p.noted[subject] = remark
	switch {
	case remark == "":
	case p.open != nil:
		p.inside(remark)
	default:
		p.screen.addRow(remark)
	}
}

// Remarked shows what an internal attempt has to say. No line is wrapped, since one may be a command to copy.
func (p *Progress) Remarked(remark follow.Remark) {
	sign, style := p.out.Paint(term.Yellow, "↺"), term.Normal
	if remark.Failed {
		sign, style = mark(p.out, v1.PhaseFailed), term.Red
	}
	for line := range strings.SplitSeq(term.Escape(remark.Text), "\n") {
		if p.open != nil {
			p.inside(sign + " " + p.out.Paint(style, line))
		} else {
			p.screen.addRow(sign + " " + p.out.Paint(style, line))
		}
		sign = p.out.Paint(term.Dim, "│")
	}
}

// Remark prints a line of the command's own.
func (p *Progress) Remark(text string) {
	p.screen.addRow(mark(p.out, v1.PhaseWaiting) + " " + term.Line(text, lineWidth))
}
