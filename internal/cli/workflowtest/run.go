package workflowtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/trigger"
)

// Suite runs the cases of one file.
type Suite struct {
	File *File
	// Host starts the workers. Its Dir is not used.
	Host local.Host
	// Setup names the files that have providers, whose prices and aliases then hold.
	Setup local.Setup
	// Compile compiles the workflow under test.
	Compile func(compile.Options) (*program.Program, diag.List)
	// Triggers are those of that workflow.
	Triggers []trigger.Trigger
}

// Result is how a case went.
type Result struct {
	Spend v1.Usage
	// Failures each have a file and a line. There are none if the case passed.
	Failures diag.List
}

// Run runs a case in a directory that it may fill.
func (s Suite) Run(ctx context.Context, c *Case, scratch string) Result {
	result, err := s.run(ctx, c, scratch)
	if err != nil {
		result.Failures = append(result.Failures, diag.Problem{Message: err.Error()})
	}
	result.Failures = c.node.Locate(result.Failures)
	return result
}

// HostIn is the host of the runs in a scratch directory.
func HostIn(host local.Host, scratch string) local.Host {
	// The outcome must not depend on which keys happen to be set, nor on a repository around the scratch directory.
	host.Dir, host.Env = filepath.Join(scratch, "runs"), local.WithoutProviders(host.Env).With("GIT_CEILING_DIRECTORIES="+scratch)
	return host
}

// Create makes the run of a case, for the caller to drive. It is nil if there are problems.
func (s Suite) Create(ctx context.Context, c *Case, name, scratch string) (*local.Run, diag.List, error) {
	made, problems, err := s.create(ctx, c, c.request(name), scratch)
	return made.run, problems, err
}

func (c *Case) request(name string) *compile.RunRequest {
	return &compile.RunRequest{Name: name, Input: c.Input, Inputs: c.Inputs, Budget: c.Budget, Event: c.Event.complete()}
}

// created is a run that has not begun.
type created struct {
	run       *local.Run
	program   *program.Program
	workspace string
	origin    *remote
}

func (s Suite) create(ctx context.Context, c *Case, request *compile.RunRequest, scratch string) (created, diag.List, error) {
	host, setup := HostIn(s.Host, scratch), s.Setup
	setup.Dir, setup.Script = filepath.Join(scratch, "workspace"), filepath.Join(scratch, "script.yaml")
	setup.Placement = local.PlaceInDir
	origin, err := s.prepare(ctx, c, setup, request.Event)
	if err != nil {
		return created{}, nil, fmt.Errorf("preparing the workspace: %w", err)
	}
	models, problems := setup.LoadModels(host.Env.Get)
	if models == nil {
		return created{}, problems, nil
	}
	p, problems := s.Compile(compile.Options{Local: true, Models: models, Run: request})
	if p == nil {
		return created{}, problems, nil
	}
	if p.Has(program.KindPush) {
		if origin, err = pushToScratch(ctx, p, origin, host.Env, setup.Dir); err != nil {
			return created{}, nil, err
		}
	}
	run, err := host.Create(ctx, p, setup)
	return created{run: run, program: p, workspace: setup.Dir, origin: origin}, nil, err
}

func (s Suite) run(ctx context.Context, c *Case, scratch string) (Result, error) {
	request := c.request("test")
	if request.Event != nil && len(s.Triggers) > 0 {
		input, mismatch := trigger.MatchAny(s.Triggers, request.Event)
		if mismatch != nil {
			return Result{Failures: c.Expect.checkIgnored(mismatch.Message)}, nil
		}
		request.Input = cmp.Or(c.Input, input)
	}
	made, problems, err := s.create(ctx, c, request, scratch)
	if made.run == nil {
		return Result{Failures: problems}, err
	}
	run, p := made.run, made.program
	status, unused, err := drive(ctx, run, c.Decisions)
	if err != nil {
		return Result{}, err
	}

	seen := &collector{}
	if err := follow.New(run.Records(), seen).Status(ctx, &v1.WorkflowRun{Status: *status}); err != nil {
		return Result{}, err
	}
	inWrittenOrder(p, seen.attempts)
	ended := &outcome{status: status, attempts: seen.attempts, read: records.ReaderOf(ctx, run.Records()), dir: made.workspace, remote: made.origin}
	if ended.comments, err = commentsOf(p, ended); err != nil {
		return Result{}, err
	}
	failures := c.Expect.check(ctx, ended)
	for _, decision := range unused {
		failures = append(failures, diag.Problem{Field: "decisions", Message: strings.TrimSuffix(
			fmt.Sprintf("no wait came for the decision to %s at %s", decision.Action, decision.Step), " at ")})
	}
	return Result{Spend: status.Spend.Usage, Failures: failures}, nil
}

// noReplies is the script of a case that has none. It refuses every call, so that no model is ever called.
const noReplies = `default: {text: "", errors: [{status: 400, message: "the test case has no script", times: always}]}`

// prepare writes the script and the workspace. For an event, that is a clone of a remote.
func (s Suite) prepare(ctx context.Context, c *Case, setup local.Setup, event *v1.Event) (*remote, error) {
	script := c.script
	if script == nil {
		script = []byte(noReplies)
	}
	err := errors.Join(os.WriteFile(setup.Script, script, 0o600), os.Mkdir(setup.Dir, 0o700))
	if s.File.Workspace != "" {
		err = errors.Join(err, os.CopyFS(setup.Dir, os.DirFS(s.File.Workspace)))
	}
	switch write := func() error { return writeFiles(setup.Dir, c.Files) }; {
	case err != nil:
		return nil, err
	case event == nil:
		return nil, write()
	default:
		return remoteOfEvent(ctx, s.Host.Env, setup.Dir, event, write)
	}
}

func writeFiles(dir string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	for name, text := range files {
		err = errors.Join(err, root.MkdirAll(filepath.Dir(name), 0o750), root.WriteFile(name, []byte(text), 0o600))
	}
	return errors.Join(err, root.Close())
}

// commentsOf reads the outputs of the comment steps, which are their texts where nothing is posted.
func commentsOf(p *program.Program, o *outcome) (comments []string, err error) {
	for _, attempt := range o.attempts {
		if step := p.Step(attempt.Step); step != nil && step.Kind == program.KindComment && attempt.Failure == nil {
			text, err := o.read.Output(records.AttemptRef(attempt.ID))
			if err != nil {
				return nil, err
			}
			comments = append(comments, text)
		}
	}
	return comments, nil
}

var errNoDecision = errors.New("the run waits for a decision that the case does not have")

// drive drives a run until it ends, or waits for a decision that is not among those given.
func drive(ctx context.Context, run *local.Run, decisions []Decision) (status *v1.WorkflowRunStatus, unused []Decision, err error) {
	release, err := run.Drive(ctx)
	if err != nil {
		return nil, nil, err
	}
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	unused, decided := slices.Clone(decisions), int32(0)
	err = run.Watch(watching, func(object *v1.WorkflowRun) {
		status = &object.Status
		// Deciding only when nothing else runs keeps the order of waits free of chance.
		if status.Phase != v1.PhaseWaiting || len(status.Waits) == 0 || slices.ContainsFunc(status.Waits, func(w v1.Wait) bool { return w.ID == decided }) {
			return
		}
		i, wait := nextDecision(unused, status.Waits)
		if i < 0 {
			stop(errNoDecision)
			return
		}
		d := unused[i]
		unused, decided = slices.Delete(unused, i, i+1), wait
		if err := run.Decide(watching, v1.DecisionSpec{Wait: wait, Action: d.Action, Message: d.Message, Budget: d.Budget}); err != nil {
			stop(fmt.Errorf("the decision to %s had no effect: %w", d.Action, err))
		}
	}, nil)
	if cause := context.Cause(watching); errors.Is(cause, errNoDecision) {
		err = nil
	} else if cause != nil {
		err = cause
	}
	return status, unused, errors.Join(err, release())
}

// nextDecision finds the first decision that fits an open wait.
func nextDecision(decisions []Decision, waits []v1.Wait) (index int, wait int32) {
	for i, decision := range decisions {
		for _, wait := range waits {
			if decision.Step == "" || decision.Step == wait.Path.Step() || decision.Step == string(wait.Path) {
				return i, wait.ID
			}
		}
	}
	return -1, 0
}

type collector struct {
	follow.NopObserver
	attempts []*records.Attempt
}

func (c *collector) Ended(attempt *records.Attempt) { c.attempts = append(c.attempts, attempt) }
