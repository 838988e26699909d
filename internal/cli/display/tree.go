package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/trigger"
)

// Tree shows one run: each step with its passes, attempts, time and cost. Without the program, which
// not everyone may read, it lists the steps that have started.
func Tree(out term.Output, run *v1.WorkflowRun, p *program.Program, now time.Time) []string {
	status := &run.Status
	title := mark(out, status.Phase) + " " + out.Paint(term.Bold, run.Name) + "  " + string(phaseOf(run)) +
		out.Paint(term.Dim, "  · workflow "+term.Line(run.WorkflowName(), lineWidth)+"  · "+place(run))

	started := map[string]v1.StepStatus{}
	for _, step := range status.Steps {
		started[step.Name] = step
	}
	var rows [][]string
	if p != nil {
		branches(p.Root, "", func(step *program.Step, branch string) {
			state := started[step.Name]
			state.Name = step.Name
			if needs := step.NeedNames(); needs != nil && state.Message == "" {
				state.Message = "needs " + strings.Join(needs, ", ")
			}
			if step.IsFinally {
				state.Name += out.Paint(term.Dim, " (finally)")
			}
			rows = append(rows, stepRow(out, branch, state, unpriced(step)))
		})
	} else {
		for _, step := range status.Steps {
			rows = append(rows, stepRow(out, "  ", step, status.Spend.Unpriced))
		}
	}

	lines := slices.Concat([]string{title}, eventLines(out, run, p), term.Table(rows))
	if status.StartedAt != nil {
		lines = append(lines, "", total(out, status, now)+out.Paint(term.Dim, "  · budget "+Limit(status.Spend.Limit)))
	}
	if status.Phase != v1.PhaseSucceeded && status.Message != "" && len(status.Waits) == 0 {
		lines = append(lines, term.Escape(status.Message))
	}
	return lines
}

// eventLines also finds the event of a successor whose spec does not repeat it.
func eventLines(out term.Output, run *v1.WorkflowRun, p *program.Program) []string {
	event := run.Spec.Event
	if event == nil && p != nil {
		event = p.Run.Event
	}
	if event == nil {
		return nil
	}
	line := "  " + term.Line(trigger.Describe(event), 2*lineWidth)
	if link := trigger.Link(event); link != "" {
		line += "  · " + term.Line(link, 4*lineWidth)
	}
	return []string{out.Paint(term.Dim, line)}
}

func place(run *v1.WorkflowRun) string {
	if run.Namespace == "" {
		return "local"
	}
	if starter := run.Starter().String(); starter != "" {
		return "namespace " + run.Namespace + "  · started by " + term.Line(starter, lineWidth)
	}
	return "namespace " + run.Namespace
}

func phaseOf(run *v1.WorkflowRun) v1.Phase {
	if run.Status.Phase == "" {
		return v1.PhasePending
	}
	return run.Status.Phase
}

func unpriced(step *program.Step) bool {
	return step.Unpriced() || slices.ContainsFunc(step.Members(), unpriced)
}

func stepRow(out term.Output, branch string, step v1.StepStatus, unpriced bool) []string {
	var took, cost, tokens string
	if step.Milliseconds > 0 {
		took = Elapsed(time.Duration(step.Milliseconds) * time.Millisecond)
	}
	if step.Cost.Tokens > 0 {
		cost = Cost(v1.Usage{Amount: step.Cost, Unpriced: unpriced})
		tokens = fmt.Sprintf("%d tok", step.Cost.Tokens)
	}
	name := out.Paint(term.Dim, branch) + mark(out, step.Phase) + " " + step.Name
	message := out.Paint(term.Dim, term.Line(step.Message, lineWidth/2))
	if fan := step.FanOut; fan != nil && len(fan.FailedItems) > 0 && (step.Message == "" || fan.Failed > 1) {
		message = out.Paint(term.Dim, failedItems(fan))
	}
	if step.Phase == v1.PhaseSucceeded && step.Reason != "" {
		message = out.Paint(term.Yellow, "⚠ "+term.Line(step.Message, lineWidth/2))
	}
	return []string{name, repeats(step), took, cost, tokens, message}
}

func failedItems(fan *v1.FanOut) string {
	text := "failed: " + term.Line(strings.Join(fan.FailedItems, ", "), 2*lineWidth)
	if more := int(fan.Failed) - len(fan.FailedItems); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

func repeats(step v1.StepStatus) string {
	var parts []string
	if step.Phase == v1.PhaseSkipped {
		parts = append(parts, "skipped")
	}
	if step.FanOut != nil {
		parts = append(parts, fanCount(step.FanOut))
	}
	if step.Passes > 0 {
		parts = append(parts, Count(step.Passes, "pass", "passes"))
	}
	if step.Attempts > 1 && (step.FanOut == nil || step.Attempts != step.FanOut.Succeeded+step.FanOut.Failed) {
		parts = append(parts, Count(step.Attempts, "attempt", "attempts"))
	}
	return strings.Join(parts, ", ")
}
