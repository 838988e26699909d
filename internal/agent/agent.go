// Package agent is the program in a step's Pod, or in a local run's child process. It requests one
// attempt from the broker, carries it out in its current directory, and posts the result.
package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/brokerclient"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/protocol"
)

// An agent that must stop goes on for this long to get the reply to a model call, then to find out
// what its step has changed, and then to send its transcript and post its result. A Pod's grace period covers all that.
const (
	podCallGrace = 20 * time.Second
	// localCallGrace is no limit, since the person who stops a local run can cut its calls.
	localCallGrace  = 24 * time.Hour
	snapshotGrace   = 5 * time.Second
	transcriptGrace = time.Second
	postGrace       = 2 * time.Second
)

// Main is the whole of the program. It takes its settings from the protocol's variables, and
// returns the exit status. If the program is killed, what it has started is left to whoever started
// it: a container ends as a whole, and a local run ends the orphans.
func Main(ctx context.Context) int {
	if err := start(ctx, os.Environ()); err != nil && !errors.Is(err, brokerclient.ErrGone) {
		printError(err)
		return 1
	}
	return 0
}

func printError(err error) { fmt.Fprintln(os.Stderr, "baton-agent:", err) }

func start(ctx context.Context, env proc.Env) error {
	for _, name := range []string{protocol.EnvBroker, protocol.EnvRun, protocol.EnvIdentityFile} {
		if env.Get(name) == "" {
			return fmt.Errorf("%s is not set: an agent is started by Baton, for one step of a run", name)
		}
	}
	if err := proc.Adopt(); err != nil {
		return fmt.Errorf("becoming the parent of the step's processes: %w", err)
	}
	proc.CollectOrphans()
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	// When the reader of the activity dies, the agent still has its tree to end.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// Only a key in the environment keeps Anthropic's SDK from looking for the user's own sign-in.
	if err := os.Setenv("ANTHROPIC_API_KEY", "unused"); err != nil {
		return err
	}
	return serve(ctx, env)
}

func serve(ctx context.Context, env proc.Env) error {
	broker, err := brokerclient.New(brokerclient.Config{
		URL: env.Get(protocol.EnvBroker), CA: env.Get(protocol.EnvCA),
		Run: env.Get(protocol.EnvRun), IdentityFile: env.Get(protocol.EnvIdentityFile),
		OnUnreachable: func(err error) { printError(fmt.Errorf("waiting for the broker: %w", err)) },
	})
	if err != nil {
		return err
	}
	host, err := newHost(env)
	if err != nil {
		return err
	}
	defer host.close()

	secrets := newHeldSecrets(env, host)
	go secrets.Prepare()
	idle, assigned := context.WithCancel(ctx)
	go model.WarmUp(idle, strings.Split(env.Get(protocol.EnvProtocols), ","))
	assignment, err := broker.RequestWork(ctx)
	assigned()
	if err != nil {
		if ctx.Err() != nil {
			return nil // A spare that was not needed.
		}
		return err
	}

	a := &attempt{
		Assignment: assignment, host: host, env: host.env, broker: broker, secrets: secrets,
		log: activity.NewLog(os.Stdout, assignment.Attempt, time.Now),
	}
	a.log.Secrets, a.log.Timed = a.secrets.Masker, assignment.Traced
	a.log.Transcript = transcript.NewRecorder(assignment.Attempt, a.secrets.Masker, time.Now)
	defer linger(ctx, env)
	defer a.cleanUp()
	return a.deliver(ctx, a.run(ctx))
}

func linger(ctx context.Context, env proc.Env) {
	stay, _ := time.ParseDuration(env.Get(protocol.EnvLinger)) // Only a Pod has one.
	select {
	case <-time.After(stay):
	case <-ctx.Done():
	}
}

func post(ctx context.Context, broker *brokerclient.Client, result *protocol.Result) error {
	posting, cancel := withGracePeriod(ctx, postGrace)
	defer cancel()
	err := broker.Post(posting, result)
	if errors.Is(err, brokerclient.ErrTooLarge) {
		cause := &v1.Cause{Reason: v1.ReasonLimitExceeded, Message: err.Error()}
		return broker.Post(posting, &protocol.Result{Failure: cause, Activity: result.Activity, ToolCalls: result.ToolCalls, Transcript: result.Transcript})
	}
	return err
}

// withGracePeriod returns a context that ends some time after its parent.
func withGracePeriod(parent context.Context, period time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(period, cancel) })
	return ctx, func() { stop(); cancel() }
}
