package tools

import (
	"context"
	"fmt"
	"time"

	"baton.dev/baton/internal/agent/proc"
)

const (
	bashHelp = "Run a shell command in the working directory, and get its output and errors. Each call is a new shell " +
		"with no input and no terminal, and what it leaves running in the background is stopped when it ends. " +
		"The middle of a long output is left out."
	bashSchema = `{"type":"object","required":["command"],"properties":{
		"command":{"type":"string"},
		"timeout":{"type":"number","description":"Seconds until it is stopped: 300 by default, 3600 at most."}}}`

	defaultSeconds = 300
	maxSeconds     = 3600
)

type bashArgs struct {
	Command string
	Timeout float64
}

func (b builtin) bash(ctx context.Context, args bashArgs) (string, error) {
	if mask := b.place.Secrets.MaskIn(args.Command); mask != "" {
		return "", fmt.Errorf("the command was not run: %s stands for a secret that you were not shown; "+
			"work around it, or have the command read the secret from its variable or its file", mask)
	}
	if args.Timeout <= 0 {
		args.Timeout = defaultSeconds
	}
	timeout := time.Duration(min(args.Timeout, maxSeconds) * float64(time.Second))
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("stopped at its timeout of %s", timeout))
	defer cancel()
	output := b.place.Secrets.Ends(b.limit)
	err := proc.Script{Name: "bash", Text: args.Command, Dir: b.place.Dir(), Env: b.place.Env, Stdout: output, Stderr: output}.Run(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return output.String(), err
}
