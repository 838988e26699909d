// Package display shows runs and programs to people.
package display

import (
	"fmt"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// lineWidth is where a one-line summary is cut when the terminal does not say.
const lineWidth = 120

// Elapsed writes a length of time as precisely as a person cares about.
func Elapsed(d time.Duration) string {
	d = max(d, 0)
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// Cost writes what was spent. A model without a price is never shown as free.
func Cost(usage v1.Usage) string {
	switch {
	case usage.Unpriced && usage.USD > 0:
		return usage.USD.String() + " + unknown"
	case usage.Unpriced:
		return "cost unknown"
	case usage.Estimated:
		return "≤" + usage.USD.String()
	}
	return usage.USD.String()
}

// Limit writes the limits that are set.
func Limit(limit v1.Limit) string {
	var parts []string
	if limit.USD != nil {
		parts = append(parts, limit.USD.String())
	}
	if limit.Tokens != nil {
		tokens := fmt.Sprintf("%d tok", *limit.Tokens)
		if millions, round := strings.CutSuffix(tokens, "000000 tok"); round {
			tokens = millions + " million tok"
		}
		parts = append(parts, tokens)
	}
	return strings.Join(parts, " and ")
}

// RunTime is how long a run has taken so far.
func RunTime(status *v1.WorkflowRunStatus, now time.Time) time.Duration {
	if status.StartedAt == nil {
		return 0
	}
	if status.FinishedAt != nil {
		now = status.FinishedAt.Time
	}
	return now.Sub(status.StartedAt.Time)
}

func modelName(model protocol.Model) string {
	if model.Scripted && model.Provider != "scripted" {
		return model.String() + " (scripted)"
	}
	return model.String()
}

func stats(took time.Duration, usage v1.Usage, tools int64) string {
	return fmt.Sprintf("%s  · %s  · %d tok  · ⚒%d", Elapsed(took), Cost(usage), usage.Tokens, tools)
}

// total is the last line of a run's display.
func total(out term.Output, status *v1.WorkflowRunStatus, now time.Time) string {
	spend := status.Spend
	line := out.Paint(term.Bold, "total") + " · " + stats(RunTime(status, now), spend.Usage, spend.ToolCalls)
	if spend.Inherited.USD > 0 {
		line += "  · " + spend.Inherited.USD.String() + " of it before the resume"
	}
	if spend.Unconfirmed.USD > 0 {
		line += "  · " + spend.Unconfirmed.USD.String() + " of it unconfirmed"
	}
	if limit := spend.Limit.USD; limit != nil && spend.USD > *limit {
		// A provider can state a cost above what was reserved.
		line += out.Paint(term.Yellow, "  · "+(spend.USD-*limit).String()+" over the budget")
	}
	if spend.Scripted {
		line += out.Paint(term.Yellow, "  · scripted")
	}
	return line
}

func mark(out term.Output, phase v1.Phase) string {
	switch phase {
	case v1.PhaseSucceeded:
		return out.Paint(term.Green, "✓")
	case v1.PhaseFailed:
		return out.Paint(term.Red, "✗")
	case v1.PhaseCancelled:
		return out.Paint(term.Red, "⊘")
	case v1.PhaseRunning:
		return out.Paint(term.Cyan, "●")
	case v1.PhaseWaiting:
		return out.Paint(term.Yellow, "◆")
	case v1.PhaseSkipped:
		return out.Paint(term.Dim, "○")
	default:
		return out.Paint(term.Dim, "·")
	}
}

func fanCount(fan *v1.FanOut) string {
	count := fmt.Sprintf("%d/%d", fan.Succeeded+fan.Failed, fan.Total)
	if fan.Failed > 0 {
		count += fmt.Sprintf(", %d failed", fan.Failed)
	}
	return count
}

// Count writes a number of things.
func Count[N int | int32 | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// branches visits the steps below a group, each with the lines that draw its place in the tree.
func branches(group *program.Step, trunk string, visit func(step *program.Step, branch string)) {
	members := group.Body().Members()
	for i, step := range members {
		branch, below := "├ ", "│ "
		if i == len(members)-1 {
			branch, below = "╰ ", "  "
		}
		visit(step, trunk+branch)
		branches(step, trunk+below, visit)
	}
}
