package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

const (
	maxStderrLine = 200
	// stderrEnds is how much an output has of a stderr that does not fit into it.
	stderrEnds = 256 << 10
	// maxSessionText is about as much as a model gets from a tool.
	maxSessionText = 30_000
	// statusKilled is how a shell exits when its child was killed.
	statusKilled = 128 + int(syscall.SIGKILL)
)

// capture keeps a stream up to one byte past the output limit, and then calls full.
type capture struct {
	strings.Builder
	full func()
}

func (c *capture) Write(p []byte) (int, error) {
	c.Builder.Write(p[:min(len(p), protocol.MaxOutput+1-c.Len())])
	if c.Len() > protocol.MaxOutput {
		c.full()
	}
	return len(p), nil
}

func (a *attempt) runCommand(ctx context.Context, place *workspace.Place, texts workspace.Renderer) error {
	values, err := texts.RenderAll(ctx, a.Command.Values)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr, ends := &capture{full: stop}, &capture{full: func() {}}, &clip.Ends{Limit: stderrEnds}
	a.recordCommand(values)
	maskedOut, flushOut := a.stream(protocol.EntryStdout, stdout)
	maskedErr, flushErr := a.stream(protocol.EntryStderr, io.MultiWriter(stderr, ends))
	err = proc.Script{
		Name: "run", Text: a.Command.Script, Values: values, StopOnError: true,
		Dir: place.Dir(), Env: place.Env, Stdout: maskedOut, Stderr: maskedErr,
	}.Run(ctx)
	flushOut()
	flushErr()
	a.log.EndOutput()

	output, complaints := stdout.String(), stderr.String()
	if len(output)+len(complaints) >= protocol.MaxOutput {
		// A long log must not turn a command's failure into another kind.
		complaints = ends.String()
	}
	if err != nil && complaints != "" {
		if output != "" && !strings.HasSuffix(output, "\n") {
			output += "\n"
		}
		output += complaints
	}
	if len(output) > protocol.MaxOutput {
		return tooLarge("the output")
	}
	a.result.Output = output
	failed := a.commandFailure(err, stdout.String(), complaints)
	if !a.Command.KeepConversation {
		return failed
	}
	session := &conversation.Conversation{}
	session.Add(conversation.Message{Text: describeCommand(a.Command.Script, stdout.String()+complaints, err)})
	a.result.Conversation, err = session.Delta()
	return errors.Join(failed, err)
}

// describeCommand tells a model what a script did.
func describeCommand(script, printed string, err error) string {
	end := "exit status 0"
	if err != nil {
		end = err.Error()
	}
	return fmt.Sprintf("This command was run:\n%s\n\nIt ended with %s, and printed:\n%s",
		clip.Middle(strings.TrimSpace(script), maxSessionText), end, cmp.Or(clip.Middle(printed, maxSessionText), "(nothing)"))
}

func (a *attempt) commandFailure(err error, stdout, stderr string) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	message := exit.Error()
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && (status.Signal() == syscall.SIGKILL || exit.ExitCode() == statusKilled) {
		message += ", perhaps for lack of memory"
	}
	if line := tellingLine(clip.ReplaceCodes(stdout, ""), clip.ReplaceCodes(stderr, "")); line != "" {
		message += ": " + clip.Line(a.log.Secrets.String(line), maxStderrLine) // A color may have split a secret.
	}
	return failure.Newf(v1.ReasonCommandFailed, "%s", message)
}
