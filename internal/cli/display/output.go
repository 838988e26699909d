package display

import (
	"time"

	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/protocol"
)

const (
	// outputDelay is how long a command's first lines are held back. One that ends by then gets only its last lines shown.
	outputDelay = 500 * time.Millisecond
	// heldLines bounds the lines that one attempt holds back. It is more than an agent prints in outputDelay.
	heldLines = 8000
)

// printed is what a command has printed, and the display has not.
type printed struct {
	lines []protocol.Activity
	// since is when the first line came, and last is the number of the attempt's latest activity.
	since time.Time
	last  int
}

// add notes in a line how many before it never came, or no longer fit.
func (o *printed) add(line protocol.Activity, now time.Time) {
	if o.since.IsZero() {
		o.since = now
	}
	line.Skipped = line.N - o.last - 1
	o.lines = append(o.lines, line)
	o.keepLast(heldLines)
}

func (o *printed) keepLast(count int) {
	for ; len(o.lines) > count; o.lines = o.lines[1:] {
		o.lines[1].Skipped += o.lines[0].Skipped + 1
	}
}

// streamOutput prints the lines of commands that take a while. On a terminal, those of an attempt with
// siblings wait for its box, and the latest stands beside its spinner.
func (p *Progress) streamOutput() {
	for _, b := range p.live {
		switch {
		case len(b.printed.lines) == 0 || p.now().Sub(b.printed.since) < outputDelay:
		case b == p.open:
			p.inside(p.takeOutput(b)...)
		case !p.out.Live:
			for _, line := range p.takeOutput(b) {
				p.screen.addRow(p.out.Paint(term.Dim, string(b.Path)+" │ ") + line)
			}
		default:
			b.printed.keepLast(commandLines)
		}
	}
}

func (p *Progress) takeOutput(b *box) (lines []string) {
	for _, line := range b.printed.lines {
		if line.Skipped > 0 {
			lines = append(lines, p.out.Paint(term.Dim, "… "+Count(line.Skipped, "line", "lines")+" left out; see `baton logs --transcript`"))
		}
		if shown := p.paint(term.Dim, line.Detail); len(shown) > 0 {
			lines = append(lines, shown...)
		} else {
			lines = append(lines, "")
		}
	}
	b.printed.lines = nil
	return lines
}

// lastOutput is what the box of a command gets at its end.
func (p *Progress) lastOutput(b *box) []string {
	if b != p.open || p.now().Sub(b.printed.since) < outputDelay {
		b.printed.keepLast(commandLines)
	}
	return p.takeOutput(b)
}

// latest is the line beside the spinner of an attempt that has siblings.
func (p *Progress) latest(b *box) string {
	if n := len(b.printed.lines); n > 0 {
		return p.out.Paint(term.Dim, term.Line(b.printed.lines[n-1].Detail, p.width()))
	}
	if n := len(b.activity); n > 0 {
		return b.activity[n-1]
	}
	return ""
}
