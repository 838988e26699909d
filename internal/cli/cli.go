// Package cli is the baton command. It parses flags and prints; what it does with runs is in
// package client.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/local"
)

// Process is all that the command takes from the operating system.
type Process struct {
	// Args begin with the program's name.
	Args                  []string
	Env                   local.Env
	Stdin, Stdout, Stderr *os.File
	Version               string
	// Again is closed when the user interrupts the command a second time.
	Again <-chan struct{}
}

// Main runs the command, and returns its exit status. Ending the context interrupts it.
func Main(ctx context.Context, process Process) int {
	con := console{
		command: "baton", now: time.Now, stdin: process.Stdin, stdout: process.Stdout, stderr: process.Stderr,
		pager: term.NewPager(process.Env, process.Env.Get),
		out:   term.Detect(process.Stdout, process.Env.Get), err: term.Detect(process.Stderr, process.Env.Get),
	}
	args := process.Args[1:]
	switch filepath.Base(process.Args[0]) {
	case "kubectl-baton":
		con.command = "kubectl baton"
	case "kubectl_complete-baton":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	self, _ := os.Executable() // Without /proc, the name that it was called by has to do.
	host := local.Host{Env: process.Env, Agent: []string{cmp.Or(self, process.Args[0]), agentCommand}}
	host.AwaitCalls = func(finished <-chan struct{}) { con.awaitCalls(finished, process.Again) }

	root := newRootCommand(con, host, process.Version)
	root.SetArgs(args)
	root.SetOut(process.Stdout)
	root.SetErr(process.Stderr)
	cmd, err := root.ExecuteContextC(ctx)

	var status exit
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case ctx.Err() != nil:
		return int(exitInterrupted)
	case !errors.As(err, &actionError{}):
		err = usagef("%s\nSee `%s --help`", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	con.printError(err)
	return int(exitFor(err))
}

// Commands is the tree of commands, from which their reference is made.
func Commands() *cobra.Command { return newRootCommand(console{command: "baton"}, local.Host{}, "") }

func newRootCommand(con console, host local.Host, version string) *cobra.Command {
	root := &cobra.Command{
		Use:   "baton",
		Short: "Run multi-step AI agent workflows, here or on Kubernetes",
		Long: "Run multi-step AI agent workflows, here or on Kubernetes.\n\n" +
			"Exit status: 0 succeeded, 1 failed, 2 invalid file or usage, 3 waiting for a person, 130 interrupted.",
		Version:       version,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: con.command},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands ...func(console, local.Host) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, newCommand := range commands {
			command := newCommand(con, host)
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Workflows", newInitCommand, newRunCommand, newSubmitCommand, newValidateCommand, newTestCommand, newConvertCommand, newListCommand)
	group("Setting up", newDoctorCommand, newSchemaCommand)
	group("Looking at runs", newGetCommand, newLogsCommand, newOutputCommand, newDiffCommand, newArtifactsCommand, newDebugCommand, newCostCommand, newUICommand)
	group("Steering runs", newApproveCommand, newRejectCommand, newAnswerCommand, newCancelCommand, newSuspendCommand, newResumeCommand, newUndoCommand, newDeleteCommand)
	root.AddCommand(newVersionCommand(con, version), newAgentCommand())
	return root
}

func newVersionCommand(con console, version string) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { con.out.Say("baton %s", version) },
	}
}

const agentCommand = "agent"

func newAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use: agentCommand, Short: "Work on one attempt of a local run", Hidden: true, Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) error { return exit(local.ServeAgent(ctx)) }),
	}
}
