package display

import (
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
)

var asks = map[v1.Reason]string{
	v1.ReasonApproval:  " waits for approval",
	v1.ReasonQuestion:  " has a question",
	v1.ReasonBudgetLow: " waits, since the budget is low",
}

// Question shows a wait. Its text is shown as it is, behind a bar, so that the person who decides
// sees all of it, and none of it can pass for a line of Baton's.
func Question(out term.Output, wait v1.Wait, text string, now time.Time) []string {
	title := mark(out, v1.PhaseWaiting) + " " + out.Paint(term.Bold, wait.Path.WithItem(term.Line(wait.Item, lineWidth))) + asks[wait.Reason]
	if len(wait.Approvers) > 0 {
		title += out.Paint(term.Dim, "  · from "+term.Line(strings.Join(wait.Approvers, ", "), lineWidth))
	}
	if wait.OnReject != "" {
		title += out.Paint(term.Dim, "  · a rejection goes to "+term.Line(wait.OnReject, lineWidth))
	}
	if wait.Deadline != nil {
		title += out.Paint(term.Dim, "  · "+Elapsed(wait.Deadline.Sub(now))+" left")
	}
	width, _ := out.Size()
	lines := []string{"", title}
	for _, line := range out.Verbatim(text, width-3) {
		lines = append(lines, out.Paint(term.Yellow, "│ ")+line)
	}
	return lines
}
