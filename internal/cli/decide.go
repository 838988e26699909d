package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/local"
)

const foregroundHelp = "\n\nA local run that nobody is running then goes on in the foreground."

var pastTense = map[v1.DecisionAction]string{
	v1.ActionApprove: "approved", v1.ActionReject: "rejected", v1.ActionAnswer: "answered", v1.ActionRaiseBudget: "budget raised",
}

func newApproveCommand(con console, host local.Host) *cobra.Command {
	var budget v1.Limit
	cmd := &cobra.Command{Use: "approve RUN", Short: "Let a waiting run go on, or raise its low budget", Args: cobra.ExactArgs(1)}
	limitFlags(cmd, &budget, "raise a low budget")
	comment := cmd.Flags().String("comment", "", "a `text` that the workflow can read as the decision's comment")
	return withDecision(cmd, con, host, func([]string) (v1.DecisionSpec, error) {
		if budget != (v1.Limit{}) {
			return v1.DecisionSpec{Action: v1.ActionRaiseBudget, Budget: &budget}, nil
		}
		return v1.DecisionSpec{Action: v1.ActionApprove, Message: *comment}, nil
	})
}

func newRejectCommand(con console, host local.Host) *cobra.Command {
	cmd := &cobra.Command{Use: "reject RUN [COMMENT...]", Short: "Fail the step that a run waits at, or send the work back if it has onReject", Args: cobra.MinimumNArgs(1)}
	return withDecision(cmd, con, host, func(words []string) (v1.DecisionSpec, error) {
		return v1.DecisionSpec{Action: v1.ActionReject, Message: strings.Join(words, " ")}, nil
	})
}

func newAnswerCommand(con console, host local.Host) *cobra.Command {
	cmd := &cobra.Command{
		Use: "answer RUN [ANSWER...]", Short: "Answer a model's question, from the arguments or standard input", Args: cobra.MinimumNArgs(1),
	}
	all := cmd.Flags().Bool("all", false, "give this answer to every open question of the run")
	return withDecision(cmd, con, host, func(words []string) (v1.DecisionSpec, error) {
		if *all && cmd.Flags().Changed("wait") {
			return v1.DecisionSpec{}, usagef("give either --all or --wait")
		}
		answer, err := con.readInput(words, "")
		if err == nil && answer == "" {
			err = usagef("the answer is empty: give it as arguments, or on standard input")
		}
		return v1.DecisionSpec{Action: v1.ActionAnswer, Message: answer, AndEarlier: *all}, err
	})
}

// withDecision completes a command that answers a wait. Parse makes the decision from the
// arguments that follow the run's name.
func withDecision(cmd *cobra.Command, con console, host local.Host, parse func(words []string) (v1.DecisionSpec, error)) *cobra.Command {
	where := newClientFlags(host)
	session := newSession(con, where)
	where.register(cmd)
	acceptIncludeChanges(cmd)
	session.register(cmd)
	wait := cmd.Flags().Int32("wait", 0, "the `id` of the wait, where the run has several")
	cmd.Long = cmd.Short + "." + foregroundHelp
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		run, err := where.client().Find(ctx, args[0])
		if err != nil {
			return err
		}
		// This comes first, since parse may wait for standard input.
		if err := client.RequireLive(run.Object()); err != nil {
			return err
		}
		decision, err := parse(args[1:])
		if err != nil {
			return err
		}
		decision.Wait = *wait
		chosen, err := client.ChooseWait(run.Object(), decision)
		switch {
		case errors.Is(err, client.ErrSeveralWaits):
			return session.hints.chooseWait(ctx, con, run, err)
		case err != nil:
			return err
		case decision.Action == v1.ActionApprove && chosen.Review != "":
			con.err.Lines(readQuestion(ctx, run.Records(), chosen).summary(con.err, con.now())...)
		}
		active, err := client.Decide(ctx, run, decision)
		if err != nil {
			return err
		}
		return session.confirm(ctx, active, pastTense[decision.Action])
	})
	return cmd
}
