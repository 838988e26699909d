package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/protocol/shellword"
	"baton.dev/baton/internal/run/records"
)

// hints writes command lines for the user to copy.
type hints struct {
	program string
	// cluster points to the flags, which are parsed after the command has been built.
	cluster *cluster.Options
}

func newHints(con console, where *clientFlags) hints {
	return hints{program: con.command, cluster: &where.Cluster}
}

// command is a command line that finds a run again.
func (h hints) command(verb string, run *v1.WorkflowRun) string {
	words := []string{h.program, verb, run.Name}
	for _, flag := range [][2]string{{"-n", run.Namespace}, {"--context", h.cluster.Context}, {"--kubeconfig", h.cluster.Kubeconfig}} {
		if flag[1] != "" {
			words = append(words, flag[0], shellword.Quote(flag[1]))
		}
	}
	return strings.Join(words, " ")
}

// waits says what a run waits for, and how to answer.
func (h hints) waits(ctx context.Context, out term.Output, store records.Store, run *v1.WorkflowRun, now time.Time) []string {
	var lines []string
	for _, wait := range run.Status.Waits {
		command := func(verb, rest string) string {
			line := h.command(verb, run)
			if len(run.Status.Waits) > 1 {
				line += fmt.Sprintf(" --wait %d", wait.ID)
			}
			return "  " + term.Escape(line+rest)
		}
		q := readQuestion(ctx, store, wait)
		lines = append(lines, q.summary(out, now)...)
		if q.hasDiff() {
			lines = append(lines, command("diff", " [--stat]"))
		}
		switch wait.Reason {
		case v1.ReasonQuestion:
			lines = append(lines, command("answer", " ANSWER"))
		case v1.ReasonBudgetLow:
			lines = append(lines, command("approve", " [--budget-usd DOLLARS] [--budget-tokens TOKENS]"))
		default:
			lines = append(lines, command("approve", ""))
		}
		lines = append(lines, command("reject", " [COMMENT]"))
	}
	if len(client.Questions(run)) > 1 {
		lines = append(lines, "", "To give all the questions one answer:", "  "+term.Escape(h.command("answer", run))+" --all ANSWER")
	}
	return lines
}

// chooseWait lists a run's waits, and completes the error that there are several.
func (h hints) chooseWait(ctx context.Context, con console, run client.Run, several error) error {
	con.err.Lines(append(h.waits(ctx, con.err, run.Records(), run.Object(), con.now()), "")...)
	return usagef("%w: choose one with --wait", several)
}
