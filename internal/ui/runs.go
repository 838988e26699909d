package ui

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/trigger"
)

const longestEvent = 300

// runView is a run without its spec and the engine's state, which can be large.
type runView struct {
	UID         types.UID            `json:"uid"`
	Namespace   string               `json:"namespace"`
	Name        string               `json:"name"`
	Workflow    string               `json:"workflow"`
	Created     time.Time            `json:"created"`
	StartedBy   string               `json:"startedBy,omitempty"`
	ResumedFrom string               `json:"resumedFrom,omitempty"`
	Event       *eventView           `json:"event,omitempty"`
	Status      v1.WorkflowRunStatus `json:"status"`
}

// eventView has no URL unless that is the address of a web page.
type eventView struct {
	Text  string `json:"text"`
	Title string `json:"title,omitempty"`
	URL   string `json:"url,omitempty"`
}

func viewOf(run *v1.WorkflowRun) runView {
	view := runView{
		UID: run.OriginUID(), Namespace: cmp.Or(run.Namespace, localNamespace), Name: run.Name, Workflow: run.WorkflowName(),
		Created: run.CreationTimestamp.Time, StartedBy: run.Starter().String(), Event: eventViewOf(run.Spec.Event), Status: run.Status,
	}
	view.Status.Phase = cmp.Or(run.Status.Phase, v1.PhasePending)
	view.Status.State = v1.State{Hold: run.Status.State.Hold}
	if from := run.Spec.ResumeFrom; from != nil {
		view.ResumedFrom = from.Run
	}
	return view
}

func eventViewOf(event *v1.Event) *eventView {
	if event == nil {
		return nil
	}
	text, _ := clip(trigger.Describe(event), longestEvent)
	title, _ := clip(event.Title, longestEvent)
	return &eventView{Text: text, Title: title, URL: trigger.Link(event)}
}

// programView is the shape of a run's diagram.
type programView struct {
	Input      string     `json:"input"`
	Steps      []stepView `json:"steps"`
	FinalSteps []stepView `json:"finalSteps,omitempty"`
	KeepsFiles bool       `json:"keepsFiles,omitempty"`
	// Parallel is nil for a workflow whose steps run in order.
	Parallel *v1.Concurrency `json:"parallel,omitempty"`
	// Event is also that of a successor, whose spec does not repeat it.
	Event *eventView `json:"event,omitempty"`
}

type stepView struct {
	// Step has the fields that the page shows, under the names that the builder uses too.
	v1.Step
	Kind program.Kind `json:"kind"`
	// Resolved is the model that the step calls.
	Resolved string `json:"resolved,omitempty"`
	Unpriced bool   `json:"unpriced,omitempty"`
	// KeepsFiles says that the step, or one of its members, has artifacts.
	KeepsFiles bool       `json:"keepsFiles,omitempty"`
	Members    []stepView `json:"members,omitempty"`
	FinalSteps []stepView `json:"finalSteps,omitempty"`
}

func programViewOf(p *program.Program) *programView {
	input, _ := clip(p.Run.Input, longestShown)
	root := stepViewOf(p.Root)
	return &programView{
		Input: input, Steps: root.Members, FinalSteps: root.FinalSteps, KeepsFiles: root.KeepsFiles, Parallel: p.Root.Parallel, Event: eventViewOf(p.Run.Event),
	}
}

func stepViewOf(step *program.Step) stepView {
	view := stepView{Step: shownFields(step), Kind: step.Kind, Unpriced: step.Unpriced(), KeepsFiles: len(step.Artifacts) > 0}
	if step.Kind == program.KindPrompt {
		var models []string
		for _, option := range step.Models() {
			models = append(models, option.Model.String())
		}
		view.Resolved = strings.Join(models, " or ")
	}
	for _, child := range step.Body().Members() {
		member, list := stepViewOf(child), &view.Members
		if child.IsFinally {
			list = &view.FinalSteps
		}
		*list, view.Unpriced = append(*list, member), view.Unpriced || member.Unpriced
		view.KeepsFiles = view.KeepsFiles || member.KeepsFiles
	}
	return view
}

func shownFields(step *program.Step) v1.Step {
	shown := v1.Step{
		Name: step.Name, Role: step.RoleName, When: step.When.String(), Parallel: step.Body().Parallel,
		Prompt: step.Prompt.String(), Output: step.Output.String(),
	}
	for _, position := range step.Needs {
		shown.Needs = append(shown.Needs, step.Parent.Children[position].Name)
	}
	if step.Use != nil {
		shown.Uses = step.Use.Source
	}
	if step.Script != nil {
		shown.Run = step.Script.Source
	}
	if step.Approval != nil {
		shown.Approval = &v1.Approval{}
	}
	if step.OnReject != nil {
		shown.Approval.OnReject = &v1.OnReject{Goto: step.Target(*step.OnReject)}
	}
	if step.ForEach != nil {
		shown.ForEach = &v1.ForEach{Items: step.ForEach.Items.String()}
	}
	if step.Loop != nil {
		shown.Loop = &v1.Loop{Max: step.Loop.Max, Until: step.Loop.Until.String()}
	}
	for _, jump := range step.Next {
		shown.Next = append(shown.Next, v1.Jump{When: jump.When.String(), Goto: step.Target(jump)})
	}
	return shown
}
