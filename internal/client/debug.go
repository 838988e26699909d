package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/workflow/program"
)

// debugSeconds ends the Pod of a shell whose command line was killed before it could do so.
const debugSeconds = 8 * 60 * 60

// AtWorkError names the run that keeps its files, or its predecessor's, from a person.
type AtWorkError struct{ Run *v1.WorkflowRun }

func (e *AtWorkError) Error() string { return e.Run.Name + " has steps at work in these files" }

// DebugTarget is a step, as a shell can take its place.
type DebugTarget struct {
	Step *program.Step
	// Env has the step's variables as NAME=value, but for the Templated ones, whose values only a running step has.
	Env, Templated []string

	run     *v1.WorkflowRun
	program *program.Program
}

// FindDebugTarget looks up a step by its name or path. Without one it takes the step that failed,
// or else the last that ran.
func (c *Client) FindDebugTarget(ctx context.Context, run Run, path v1.Path) (*DebugTarget, error) {
	object := run.Object()
	if object.Status.State.Program == "" {
		return nil, fmt.Errorf("%s has not started", object.Name)
	}
	if err := c.checkFilesFree(ctx, run); err != nil {
		return nil, err
	}
	p, err := migrate.LoadProgram(ctx, run.Records(), &object.Status)
	if err != nil {
		return nil, err
	}
	target := &DebugTarget{run: object, program: p}
	if target.Step, err = chooseStep(p, &object.Status, path); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(target.Step.Env)) {
		value := target.Step.Env[name]
		if value.HasPlaceholder() {
			target.Templated = append(target.Templated, name)
			continue
		}
		text, _ := value.Render(nil) // It asks nothing of a scope.
		target.Env = append(target.Env, name+"="+text.String())
	}
	return target, nil
}

// checkFilesFree also follows a run's files to the runs that have resumed it.
func (c *Client) checkFilesFree(ctx context.Context, run Run) error {
	object := run.Object()
	switch status := &object.Status; {
	case status.Reason == v1.ReasonInterrupted || status.Reason == v1.ReasonRestored:
		// Nothing drives the attempts that its status names.
	case len(engine.Running(status)) > 0 || status.Phase == v1.PhaseRunning || status.Reason == v1.ReasonRunning:
		return &AtWorkError{object}
	}
	name, err := SuccessorName(ctx, run.Records())
	if err != nil || name == "" {
		return err
	}
	successor, err := c.Open(ctx, object.Namespace, name)
	if IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return c.checkFilesFree(ctx, successor)
}

func chooseStep(p *program.Program, status *v1.WorkflowRunStatus, path v1.Path) (*program.Step, error) {
	var names []string
	for _, step := range p.Steps {
		if step.Kind == program.KindPrompt || step.Kind == program.KindRun {
			names = append(names, step.Name)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("the workflow has no step with a prompt or a command")
	}
	if path != "" {
		if _, err := parseStepPath(p, path); err != nil {
			return nil, err
		} else if !slices.Contains(names, path.Step()) {
			return nil, fmt.Errorf("%s has no prompt or command of its own; choose one of: %s", path, strings.Join(names, ", "))
		}
		return p.Step(path.Step()), nil
	}
	var failed, last string
	for _, step := range status.Steps {
		if slices.Contains(names, step.Name) && step.Attempts > 0 {
			last = step.Name
			if step.Phase == v1.PhaseFailed {
				failed = step.Name
			}
		}
	}
	return p.Step(cmp.Or(failed, last, names[0])), nil
}

// Workdir is the step's directory, given that of the workspace.
func (t *DebugTarget) Workdir(workspace string) string {
	if t.Step.WorkdirOf != nil { // Only a running step has its value.
		return workspace
	}
	if filepath.IsAbs(t.Step.Workdir) {
		return t.Step.Workdir
	}
	return filepath.Join(workspace, t.Step.Workdir)
}

// HasFiles is false if the run's files went with its Pods.
func (t *DebugTarget) HasFiles() bool { return t.program.SharesFiles() }

// SubmitDebug starts a run that holds a Pod like the target's open. As a run, it gets the
// installation's defaults and quotas, and its place beside the volume, as any step does.
func (c *Client) SubmitDebug(ctx context.Context, target *DebugTarget) (*cluster.Run, error) {
	connection, err := c.cluster()
	if err != nil {
		return nil, err
	}
	shape := target.Step.Shape
	workflow := &v1.WorkflowSpec{
		Workspace: target.workspace(), Defaults: &v1.Defaults{Pod: &shape.Pod},
		Steps: []v1.Step{{Name: "debug", Run: fmt.Sprint("sleep ", debugSeconds), Secrets: shape.Secrets, Services: shape.Services}},
	}
	annotations := map[string]string{v1.AnnotationWorkflow: "debug"}
	if shape.Fork {
		annotations[child.AnnotationFork] = "true"
	}
	return connection.In(target.run.Namespace).SubmitForExec(ctx, &v1.WorkflowRun{
		Spec: v1.WorkflowRunSpec{Workflow: workflow, TTLAfterFinished: "0s"},
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: "debug-" + target.run.Name + "-",
			Labels:       map[string]string{v1.LabelGenerated: v1.GeneratedForDebug},
			Annotations:  annotations,
		},
	})
}

func (t *DebugTarget) workspace() *v1.Workspace {
	if !t.HasFiles() {
		return &v1.Workspace{Type: v1.WorkspaceNone}
	}
	had := cmp.Or(t.program.Workspace, &v1.Workspace{})
	same := &v1.Workspace{ClaimName: cmp.Or(had.ClaimName, child.Name(t.run, child.ClaimSuffix))}
	for _, cache := range had.Caches {
		if program.HasKey(cache) {
			// With another key in between, what a person leaves in the folder is never saved.
			cache.Key, cache.KeyFiles = "debug", nil
		}
		same.Caches = append(same.Caches, cache)
	}
	return same
}
