package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
)

// prompter is the waitHandler of a session. It approves by --yes, asks at the terminal, or leaves
// a wait for later.
type prompter struct {
	con      console
	run      client.Run
	progress *display.Progress
	yes      bool
	keyboard keyboard

	handled map[int32]waitOutcome
	// current is the wait that the user is being asked about.
	current *question
}

type waitOutcome int

const (
	notHandled waitOutcome = iota
	decided
	leftForLater
)

var prompts = map[v1.Reason]string{
	v1.ReasonApproval:  "Approve? y, n [comment], or Ctrl-D to decide later: ",
	v1.ReasonQuestion:  "Your answer, or Ctrl-D to give it later: ",
	v1.ReasonBudgetLow: "Go on? y, n, a new budget in dollars, or Ctrl-D to decide later: ",
}

const (
	diffPrompt    = "Approve? y, n [comment], d to see the diff again, or Ctrl-D to decide later: "
	commentPrompt = "What should change? Enter to say nothing, or Ctrl-D to decide later: "
)

func newPrompter(con console, run client.Run, progress *display.Progress, yes bool) *prompter {
	return &prompter{
		con: con, run: run, progress: progress, yes: yes,
		keyboard: keyboard{unavailable: !con.err.Terminal}, handled: map[int32]waitOutcome{},
	}
}

func (p *prompter) close() { p.keyboard.close() }

func (p *prompter) asking() bool { return p.current != nil }

func (p *prompter) blocked(run *v1.WorkflowRun) bool {
	status := &run.Status
	mayEnd := func(wait v1.Wait) bool {
		return p.handled[wait.ID] != leftForLater || (wait.Deadline != nil && p.con.now().After(wait.Deadline.Time))
	}
	waitsOnly := status.Phase == v1.PhaseWaiting && status.State.Hold == nil && len(status.Waits) > 0
	return cannotStart(run) || (waitsOnly && !slices.ContainsFunc(status.Waits, mayEnd))
}

// review goes through the open waits, as far as the first that the user has to answer.
func (p *prompter) review(ctx context.Context, run *v1.WorkflowRun) error {
	if p.current != nil {
		if slices.ContainsFunc(run.Status.Waits, func(wait v1.Wait) bool { return wait.ID == p.current.ID }) {
			return nil
		}
		p.current = nil
		p.con.err.Say("\nThe wait is over: it was decided elsewhere, or has timed out.")
	}
	for _, wait := range run.Status.Waits {
		switch {
		case p.handled[wait.ID] != notHandled:
		case p.yes && wait.Reason != v1.ReasonQuestion:
			if wait.Review != "" {
				p.progress.Clear()
				p.con.err.Lines(readQuestion(ctx, p.run.Records(), wait).summary(p.con.err, p.con.now())...)
			}
			if err := p.decide(ctx, v1.DecisionSpec{Wait: wait.ID, Action: v1.ActionApprove}); err != nil {
				return err
			}
			if p.handled[wait.ID] == decided {
				p.progress.Remark(string(wait.Path) + " approved by --yes")
			}
		case p.keyboard.open():
			p.current = readQuestion(ctx, p.run.Records(), wait)
			p.progress.Clear()
			p.ask(ctx)
			return nil
		default:
			p.handled[wait.ID] = leftForLater
		}
	}
	return nil
}

// ask shows the current question. A pager may clear the screen, so the summary follows it.
func (p *prompter) ask(ctx context.Context) {
	out := p.con.err
	lines := p.current.whole(out, p.con.now())
	if !p.current.hasDiff() {
		out.Lines(lines...)
	} else if p.con.page(ctx, out, lines) {
		out.Lines(p.current.summary(out, p.con.now())...)
	}
	p.prompt(ctx)
}

func (p *prompter) prompt(ctx context.Context) {
	prompt := prompts[p.current.Reason]
	if p.current.rejected {
		prompt = commentPrompt
	} else if p.current.hasDiff() {
		prompt = diffPrompt
	}
	p.keyboard.discard(ctx)
	if ctx.Err() == nil {
		_, _ = fmt.Fprint(p.con.err, p.con.err.Paint(term.Bold, prompt))
	}
}

// poll acts on a line that was typed, or on the end of the terminal's input.
func (p *prompter) poll(ctx context.Context, run *v1.WorkflowRun) error {
	line, entered, err := p.keyboard.line()
	line = strings.TrimSpace(line)
	switch {
	case err != nil:
		p.current = nil
		p.con.err.Lines("")
		return p.review(ctx, run)
	case !entered:
		return nil
	case p.current.rejected:
		return p.submit(ctx, run, v1.DecisionSpec{Wait: p.current.ID, Action: v1.ActionReject, Message: line})
	case p.current.hasDiff() && strings.EqualFold(line, "d"):
		p.ask(ctx)
		return nil
	}
	return p.answer(ctx, run, line)
}

func (p *prompter) answer(ctx context.Context, run *v1.WorkflowRun, line string) error {
	decision, understood := parseAnswer(p.current.Wait, line)
	// Where a rejection sends work back, that work needs to know why.
	p.current.rejected = decision.Action == v1.ActionReject && decision.Message == "" && p.current.OnReject != ""
	if !understood || p.current.rejected {
		p.prompt(ctx)
		return nil
	}
	return p.submit(ctx, run, decision)
}

func (p *prompter) submit(ctx context.Context, run *v1.WorkflowRun, decision v1.DecisionSpec) error {
	p.current = nil
	if err := p.decide(ctx, decision); err != nil {
		return err
	}
	if decision.Action == v1.ActionRaiseBudget && p.handled[decision.Wait] == leftForLater {
		p.handled[decision.Wait] = notHandled // Another sum may be accepted.
	}
	return p.review(ctx, run)
}

// refusal matches a no, and the comment after it. A yes takes none, so that "yes, but…" approves nothing.
var refusal = regexp.MustCompile(`(?is)^no?(?:[,:.;]?\s+(.*))?$`)

func parseAnswer(wait v1.Wait, line string) (decision v1.DecisionSpec, understood bool) {
	decision.Wait = wait.ID
	usd, notDollars := v1.ParseUSD(strings.TrimPrefix(line, "$"))
	switch word := strings.ToLower(line); {
	case wait.Reason == v1.ReasonQuestion && line != "":
		decision.Action, decision.Message = v1.ActionAnswer, line
	case word == "y" || word == "yes":
		decision.Action = v1.ActionApprove
	case refusal.MatchString(line):
		decision.Action, decision.Message = v1.ActionReject, refusal.FindStringSubmatch(line)[1]
	case wait.Reason == v1.ReasonBudgetLow && notDollars == nil:
		decision.Action, decision.Budget = v1.ActionRaiseBudget, &v1.Limit{USD: &usd}
	}
	return decision, decision.Action != ""
}

// decide leaves the wait for someone else if this user's decision is refused.
func (p *prompter) decide(ctx context.Context, decision v1.DecisionSpec) error {
	err := p.run.Decide(ctx, decision)
	if !client.IsRefused(err) {
		p.handled[decision.Wait] = decided
		return err
	}
	p.handled[decision.Wait] = leftForLater
	p.progress.Clear()
	p.con.warn("the decision had no effect: %v", err)
	return nil
}
