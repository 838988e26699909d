package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

const (
	// boxedCopies is how many attempts of a step in a fan-out get a box. Later successes get a line.
	boxedCopies = 20
	// The longest answer and the longest output of a command that a box shows.
	answerLines, commandLines = 400, 20
	answerBytes, commandBytes = 32 << 10, 4 << 10
)

// Progress shows a run as it goes, with one box for each attempt. An attempt that runs alone
// fills its box line by line; one that has siblings gets it when it ends, so boxes never mix.
// It is a follow.Observer, and prints when it is flushed.
type Progress struct {
	out    term.Output
	now    func() time.Time
	screen screen

	program *program.Program
	run     *v1.WorkflowRun
	live    []*box
	// open is the box whose top has been printed and whose bottom has not.
	open *box
	// boxed counts the boxes of each step in a fan-out.
	boxed map[string]int
	// noted holds the last remark on each step, and under "" on the run.
	noted map[string]string
}

// box is an attempt that has not ended.
type box struct {
	follow.Start
	step *program.Step
	// activity holds the lines that wait for the box to be printed.
	activity []string
	printed  printed
}

func (b *box) name() string { return b.Path.WithItem(term.Line(b.Item, lineWidth)) }

// NewProgress makes a display that reads the time from now.
func NewProgress(out term.Output, now func() time.Time) *Progress {
	return &Progress{out: out, now: now, screen: screen{out: out}, boxed: map[string]int{}, noted: map[string]string{}}
}

// Loaded prints the title.
func (p *Progress) Loaded(run *v1.WorkflowRun, compiled *program.Program) {
	p.program, p.run = compiled, run
	name := p.out.Paint(term.Bold, term.Line(run.WorkflowName(), lineWidth))
	p.screen.add("workflow · " + name + p.out.Paint(term.Dim, "  · run "+run.Name))
	if compiled.Scripted() {
		p.screen.add(p.out.Paint(term.Yellow, "The model is scripted: its answers come from a file, and nothing is paid."))
	}
}

// Started opens a box.
func (p *Progress) Started(attempt follow.Start) {
	b := &box{Start: attempt, step: p.program.Step(attempt.Step)}
	p.live = append(p.live, b)
	if b.step.FanOutAround() == nil {
		p.top(b)
	}
}

// Acted adds a tool call, a remark or a line of output to its box.
func (p *Progress) Acted(activity protocol.Activity) {
	b := p.live[p.find(activity.Attempt)]
	switch {
	case activity.Stream != "":
		b.printed.add(activity, p.now())
	case b == p.open:
		p.inside(append(p.lastOutput(b), p.activityLine(activity))...)
	default:
		b.activity = append(b.activity, p.activityLine(activity))
	}
	b.printed.last = activity.N
}

func (p *Progress) activityLine(activity protocol.Activity) string {
	if activity.Tool == "" && activity.Error == "" {
		return p.out.Paint(term.Dim, term.Line(activity.Detail, p.width()-2))
	}
	tool, room := term.Line(activity.Tool, lineWidth), max(p.width()-len(activity.Tool)-8, 10)
	line, cause := "▸ "+p.out.Paint(term.Cyan, tool), ""
	if activity.Error != "" {
		// The call has been shown, so its cause gets most of the room.
		line, room = p.out.Paint(term.Red, "✗ "+tool), room/3
		cause = p.out.Paint(term.Red, " · "+term.Line(activity.Error, 2*room-3))
	}
	if activity.Detail != "" {
		line += p.out.Paint(term.Dim, " · "+term.Line(activity.Detail, room))
	}
	return line + cause
}

// Ended closes a box.
func (p *Progress) Ended(attempt *records.Attempt) {
	at := p.find(attempt.ID)
	b := p.live[at]
	p.live = slices.Delete(p.live, at, at+1)
	failed := attempt.Failure != nil && !attempt.Stopped
	printed := p.lastOutput(b)
	if b != p.open {
		p.boxed[b.Step]++
		if p.boxed[b.Step] > boxedCopies && !failed {
			p.screen.addRow(p.outcome(b, attempt) + "  " + p.out.Paint(term.Dim, term.Line(head(attempt.Output), 40)))
			return
		}
		p.top(b)
	}
	if b.printed.since.IsZero() {
		printed = p.output(b, attempt.Output)
	}
	p.inside(printed...)
	if failed {
		p.inside(p.paint(term.Red, withoutLastLine(attempt.Failure.Message, attempt.Output))...)
	}
	p.screen.add(p.out.Paint(term.Dim, "╰ ") + p.outcome(b, attempt))
	p.open = nil
}

// withoutLastLine keeps a failure from quoting the line of output that stands right above it.
func withoutLastLine(message, output string) string {
	output = strings.TrimSpace(output)
	line := output[strings.LastIndexByte(output, '\n')+1:]
	return strings.TrimSuffix(message, ": "+clip.Line(clip.ReplaceCodes(line, ""), len(message)))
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
	title := p.out.Paint(term.Dim, "╭ ") + p.out.Paint(term.Bold, b.name())
	if b.step.Kind == program.KindPrompt && b.step.Choice == nil {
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

// paint makes safe lines of untrusted text, all in one style.
func (p *Progress) paint(style term.Style, text string) []string {
	lines := p.out.Verbatim(text, p.width()-3)
	for i, line := range lines {
		lines[i] = p.out.Paint(style, line)
	}
	return lines
}

// output shows the start of a long answer, and the end of what a command printed.
func (p *Progress) output(b *box, text string) []string {
	omitted := p.out.Paint(term.Dim, "… cut short; `baton output` prints all")
	if b.step.Kind == program.KindPrompt {
		lines := p.out.Markdown(text[:min(len(text), answerBytes)], p.width()-3)
		if len(lines) > answerLines || len(text) > answerBytes {
			return append(lines[:min(len(lines), answerLines)], omitted)
		}
		return lines
	}
	lines := p.paint(term.Dim, text[max(len(text)-commandBytes, 0):])
	if len(lines) > commandLines || len(text) > commandBytes {
		return append([]string{omitted}, lines[max(len(lines)-commandLines, 0):]...)
	}
	return lines
}

func (p *Progress) outcome(b *box, attempt *records.Attempt) string {
	took := attempt.Finished.Sub(attempt.Started)
	facts := Elapsed(took)
	if b.step.Kind == program.KindPrompt {
		facts = stats(took, attempt.Usage, attempt.ToolCalls)
		if _, own := b.step.Calls(attempt.Model); attempt.Model != "" && !own {
			facts += "  · downgraded to " + term.Line(attempt.Model, lineWidth)
		} else if b.step.Choice != nil {
			facts += "  · " + term.Line(attempt.Model, lineWidth)
		}
		if attempt.Fallback != nil {
			facts += "  · fell back to " + term.Line(attempt.Fallback.Model, lineWidth)
		}
	}
	if attempt.PatchFiles > 0 {
		facts += "  · " + Count(attempt.PatchFiles, "file", "files") + " changed"
	}
	if attempt.Withheld {
		facts += ", not merged"
	}
	if attempt.Try > 1 {
		facts += fmt.Sprintf("  · attempt %d", attempt.Try)
	}
	if attempt.Stopped {
		return p.out.Paint(term.Dim, "… "+b.name()+" was interrupted  "+facts)
	}
	return mark(p.out, follow.PhaseOf(attempt)) + " " + b.name() + "  " + p.out.Paint(term.Dim, facts)
}

// Finish clears what is live, and prints the totals and why the run did not succeed.
func (p *Progress) Finish() {
	if p.open != nil {
		p.inside(p.lastOutput(p.open)...)
		p.screen.add(p.out.Paint(term.Dim, "╰ ") + p.out.Paint(term.Dim, "… "+p.open.name()+" has not ended"))
	}
	if p.program != nil {
		p.screen.add("", total(p.out, &p.run.Status, p.now()))
	}
	if p.run != nil && p.run.Status.Phase.Final() && p.run.Status.Phase != v1.PhaseSucceeded {
		p.screen.add(mark(p.out, p.run.Status.Phase) + " " + p.out.Paint(term.Red, term.Escape(p.run.Status.Message)))
	}
	p.Clear()
}
