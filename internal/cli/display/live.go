package display

import (
	"fmt"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
)

// FrameTime is how often a live display wants to be flushed.
const FrameTime = 80 * time.Millisecond

const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"

// Flush prints what is new. On a terminal it also draws what is running, below the rest.
func (p *Progress) Flush() {
	p.streamOutput()
	if !p.out.Live || p.run == nil {
		p.Clear()
		return
	}
	p.screen.draw(p.liveLines())
}

// Clear prints what is new and takes away what is live, so that someone else can print.
func (p *Progress) Clear() { p.screen.draw(nil) }

func (p *Progress) liveLines() []string {
	now := p.now()
	frames := []rune(spinner)
	spin := p.out.Paint(term.Cyan, string(frames[now.UnixMilli()/FrameTime.Milliseconds()%int64(len(frames))]))
	_, height := p.out.Size()
	room := max(height/2, 1)

	var lines []string
	if p.open == nil && len(p.live) > 0 {
		lines = append(lines, "")
	}
	for _, b := range p.live[:min(len(p.live), room)] {
		line := spin + " " + b.name() + "  " + p.out.Paint(term.Dim, Elapsed(now.Sub(b.Since)))
		if b == p.open {
			line = p.out.Paint(term.Dim, "╰ ") + line
		} else if latest := p.latest(b); latest != "" {
			line += "  " + latest
		}
		lines = append(lines, line)
	}
	if hidden := len(p.live) - room; hidden > 0 {
		lines = append(lines, p.out.Paint(term.Dim, fmt.Sprintf("  and %d more", hidden)))
	}
	summary := p.out.Paint(term.Dim, p.summary(now))
	if len(p.live) == 0 {
		summary = spin + " " + summary
	}
	lines = append(lines, "", summary)
	return lines[max(len(lines)-height+1, 0):]
}

func (p *Progress) summary(now time.Time) string {
	status := &p.run.Status
	if status.StartedAt == nil {
		return strings.TrimSuffix("waiting to start: "+term.Line(status.Message, lineWidth), ": ")
	}
	spent := Cost(status.Spend.Usage)
	if limit := status.Spend.Limit.USD; limit != nil && !status.Spend.Unpriced {
		spent += " of " + limit.String()
	}
	parts := []string{status.Progress + " steps", Elapsed(RunTime(status, now)), spent}
	for _, step := range status.Steps {
		if step.FanOut != nil && step.Phase == v1.PhaseRunning {
			parts = append(parts, step.Name+" "+fanCount(step.FanOut))
		}
	}
	return strings.Join(parts, "  · ")
}
