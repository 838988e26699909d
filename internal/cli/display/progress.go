package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/follow"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/plan"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/records"
)

const (
	// boxedCopies is how many attempts of a step in a fan get a box. Later successes get a line.
	boxedCopies = 20
	// The longest answer and the longest output of a command that a box shows, in lines.
	answerLines, commandLines = 400, 20
)

// Progress shows a run as it goes, with one box for each attempt. An attempt that runs alone
// fills its box line by line; one that has siblings gets it when it ends, so boxes never mix.
// It is a follow.Observer, and prints when it is flushed.
type Progress struct {
	out    term.Output
	now    func() time.Time
	screen screen

	plan *plan.Plan
	run  *v1.WorkflowRun
	live []*box
	// open is the box whose top has been printed and whose bottom has not.
	open *box
	// boxed counts the boxes of each step in a fan.
	boxed map[string]int
	// noted holds the last remark on each step, and under "" on the run.
	noted map[string]string
}

// box is an attempt that has not ended.
type box struct {
	follow.Start
	step *plan.Step
	// activity holds the lines that wait for the box to be printed.
	activity []string
}

// NewProgress makes a display that reads the time from now.
func NewProgress(out term.Output, now func() time.Time) *Progress {
	return &Progress{out: out, now: now, screen: screen{out: out}, boxed: map[string]int{}, noted: map[string]string{}}
}

// Planned prints the title.
func (p *Progress) Planned(run *v1.WorkflowRun, compiled *plan.Plan) {
	p.plan = compiled
	name := p.out.Paint(term.Bold, term.Line(run.WorkflowName(), lineWidth))
	p.screen.add("workflow · " + name + p.out.Paint(term.Dim, "  · run "+run.Name))
	if Scripted(compiled) {
		p.screen.add(p.out.Paint(term.Yellow, "The model is scripted: its answers come from a file, and nothing is paid."))
	}
}

// Started opens a box.
func (p *Progress) Started(attempt follow.Start) {
	b := &box{Start: attempt, step: p.plan.Step(attempt.Step)}
	p.live = append(p.live, b)
	if follow.FanAround(b.step) == nil {
		p.top(b)
	}
}

// Acted adds a tool call or a remark to its box.
func (p *Progress) Acted(activity protocol.Activity) {
	line := p.out.Paint(term.Dim, term.Line(activity.Detail, p.width()-2))
	if activity.Tool != "" {
		line = "▸ " + p.out.Paint(term.Cyan, term.Line(activity.Tool, lineWidth))
		if activity.Detail != "" {
			line += p.out.Paint(term.Dim, " · "+term.Line(activity.Detail, max(p.width()-len(activity.Tool)-8, 10)))
		}
	}
	if b := p.live[p.find(activity.Attempt)]; b == p.open {
		p.inside(line)
	} else {
		b.activity = append(b.activity, line)
	}
}

// Ended closes a box.
func (p *Progress) Ended(attempt *records.Attempt) {
	at := p.find(attempt.ID)
	b := p.live[at]
	p.live = slices.Delete(p.live, at, at+1)
	if b != p.open {
		if p.boxed[b.Step]++; p.boxed[b.Step] > boxedCopies && attempt.Failure == nil {
			p.screen.addRow(p.verdict(b, attempt) + "  " + p.out.Paint(term.Dim, term.Line(head(attempt.Output), 40)))
			return
		}
		p.top(b)
	}
	p.inside(p.output(b, attempt.Output)...)
	if attempt.Failure != nil {
		p.inside(p.paint(term.Red, attempt.Failure.Message)...)
	}
	p.screen.add(p.out.Paint(term.Dim, "╰ ") + p.verdict(b, attempt))
	p.open = nil
}

// head is enough of a text for a preview.
func head(text string) string { return text[:min(len(text), 4*lineWidth)] }

func (p *Progress) find(id int32) int {
	return slices.IndexFunc(p.live, func(b *box) bool { return b.ID == id })
}

func (p *Progress) width() int {
	if width, _ := p.out.Size(); width > 0 {
		return width
	}
	return lineWidth
}

func (p *Progress) top(b *box) {
	title := p.out.Paint(term.Dim, "╭ ") + p.out.Paint(term.Bold, b.Path)
	if b.step.Kind == plan.KindPrompt {
		title += p.out.Paint(term.Dim, "  "+term.Line(modelName(b.step.Model), lineWidth))
	}
	p.screen.add("", title)
	p.open = b
	p.inside(b.activity...)
}

func (p *Progress) inside(lines ...string) {
	for _, line := range lines {
		p.screen.add(strings.TrimRight(p.out.Paint(term.Dim, "│")+" "+line, " "))
	}
}

// paint makes safe lines of foreign text, all in one style.
func (p *Progress) paint(style term.Style, text string) []string {
	lines := p.out.Verbatim(text, p.width()-3)
	for i, line := range lines {
		lines[i] = p.out.Paint(style, line)
	}
	return lines
}

// output shows the start of a long answer, and the end of what a command printed.
func (p *Progress) output(b *box, text string) []string {
	omitted := func(n int) string {
		return p.out.Paint(term.Dim, fmt.Sprintf("… %s more; `baton output` prints all", Count(n, "line", "lines")))
	}
	if b.step.Kind == plan.KindPrompt {
		lines := p.out.Markdown(text, p.width()-3)
		if extra := len(lines) - answerLines; extra > 0 {
			return append(lines[:answerLines], omitted(extra))
		}
		return lines
	}
	lines := p.paint(term.Dim, text)
	if extra := len(lines) - commandLines; extra > 0 {
		return append([]string{omitted(extra)}, lines[extra:]...)
	}
	return lines
}

func (p *Progress) verdict(b *box, attempt *records.Attempt) string {
	phase, took := v1.PhaseSucceeded, attempt.Finished.Sub(attempt.Started)
	switch {
	case attempt.Failure == nil:
	case attempt.Failure.Reason == v1.ReasonCancelled:
		phase = v1.PhaseCancelled
	default:
		phase = v1.PhaseFailed
	}
	facts := Elapsed(took)
	if b.step.Kind == plan.KindPrompt {
		facts = stats(took, attempt.Usage, attempt.ToolCalls)
		if attempt.Model != "" && attempt.Model != b.step.Model.String() {
			facts += "  · downgraded to " + term.Line(attempt.Model, lineWidth)
		}
	}
	if attempt.PatchFiles > 0 {
		facts += "  · " + Count(attempt.PatchFiles, "file", "files") + " changed"
	}
	if attempt.Try > 1 {
		facts += fmt.Sprintf("  · attempt %d", attempt.Try)
	}
	return mark(p.out, phase) + " " + b.Path + "  " + p.out.Paint(term.Dim, facts)
}

// Changed remarks on what no attempt shows: skipped steps, warnings, and waits for anything but a person.
func (p *Progress) Changed(run *v1.WorkflowRun) {
	p.run = run
	for _, step := range run.Status.Steps {
		p.note(step.Name, p.remark(step))
	}
	remark := ""
	if status := run.Status; status.Phase == v1.PhaseWaiting && status.State.Hold != nil {
		remark = mark(p.out, status.Phase) + " " + term.Line(status.State.Hold.Message, 4*lineWidth)
	}
	p.note("", remark)
}

func (p *Progress) remark(status v1.StepStatus) string {
	if status.Phase == v1.PhaseSucceeded && status.Reason == "" && status.Message == "reused" {
		return mark(p.out, status.Phase) + p.out.Paint(term.Dim, " "+status.Name+" reused")
	}
	if status.Reason == "" && status.Phase != v1.PhaseSkipped {
		return ""
	}
	step, message := p.plan.Step(status.Name), term.Line(status.Message, 4*lineWidth)
	switch {
	case status.Phase == v1.PhaseSkipped && follow.FanAround(step.Parent) == nil:
		return mark(p.out, status.Phase) + p.out.Paint(term.Dim, strings.TrimSuffix(" "+status.Name+" skipped: "+message, ": "))
	case status.Phase == v1.PhaseSucceeded:
		return p.out.Paint(term.Yellow, "⚠ "+status.Name+": "+message)
	case status.Phase == v1.PhaseFailed && step.Spec.ContinueOnError && slices.Contains(verdicts, status.Reason):
		return p.out.Paint(term.Yellow, "⚠ "+message+"; going on")
	case !status.Phase.Final() && (status.Reason == v1.ReasonPodNotStarted || status.Reason == v1.ReasonBackOff):
		return mark(p.out, v1.PhaseWaiting) + " " + status.Name + ": " + message
	}
	return ""
}

// verdicts are the failures that the engine finds, which no attempt's box shows.
var verdicts = []v1.Reason{
	v1.ReasonRejected, v1.ReasonLoopExhausted, v1.ReasonTooFewSuccesses, v1.ReasonFailWhen, v1.ReasonExpressionError,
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

// Remark prints a line of the command's own.
func (p *Progress) Remark(text string) {
	p.screen.addRow(mark(p.out, v1.PhaseWaiting) + " " + term.Line(text, lineWidth))
}

// Finish clears what is live, and prints the totals and why the run did not succeed.
func (p *Progress) Finish() {
	if p.open != nil {
		p.screen.add(p.out.Paint(term.Dim, "╰ ") + p.out.Paint(term.Dim, "… "+p.open.Path+" has not ended"))
	}
	if p.plan != nil {
		p.screen.add("", total(p.out, &p.run.Status, p.plan, p.now()))
	}
	if p.run != nil && p.run.Status.Phase.Final() && p.run.Status.Phase != v1.PhaseSucceeded {
		p.screen.add(mark(p.out, p.run.Status.Phase) + " " + p.out.Paint(term.Red, term.Escape(p.run.Status.Message)))
	}
	p.Clear()
}
