package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/formats"
	"baton.dev/baton/internal/workflow/program"
)

// The fields of a form are named as those of a run's spec.
const (
	freeTextField = "input"
	inputsPrefix  = "inputs."
)

type workflowView struct {
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Problem is why the operator holds it to be invalid.
	Problem string `json:"problem,omitempty"`
}

func workflowViewOf(workflow *v1.Workflow) workflowView {
	view := workflowView{Namespace: workflow.Namespace, Name: workflow.Name, Description: workflow.Spec.Description}
	stalled := meta.FindStatusCondition(workflow.Status.Conditions, v1.ConditionStalled)
	if stalled != nil && stalled.Status == "True" && workflow.Status.ObservedGeneration == workflow.Generation {
		view.Problem = stalled.Message
	}
	return view
}

func (s server) listWorkflows(r *http.Request) (list[workflowView], error) {
	workflows, err := s.Client.Workflows(r.Context())
	views := make([]workflowView, len(workflows))
	for i := range workflows {
		views[i] = workflowViewOf(&workflows[i])
	}
	return list[workflowView]{Items: views}, err
}

// formView is what a person is asked before a Workflow starts.
type formView struct {
	workflowView
	MayStart bool        `json:"mayStart"`
	Fields   []fieldView `json:"fields,omitempty"`
}

type fieldView struct {
	Name        string       `json:"name"`
	Type        v1.InputType `json:"type"`
	Description string       `json:"description,omitempty"`
	Required    bool         `json:"required,omitempty"`
	// Default is written as a person would type it.
	Default string `json:"default,omitempty"`
}

func (s server) form(r *http.Request) (formView, error) {
	workflow, mayStart, err := s.Client.OpenWorkflow(r.Context(), r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		return formView{}, err
	}
	return formView{workflowView: workflowViewOf(workflow), MayStart: mayStart, Fields: fieldsOf(workflow)}, nil
}

// fieldsOf puts the free text first, if the workflow reads it, and then the required inputs.
func fieldsOf(workflow *v1.Workflow) []fieldView {
	var required, optional []fieldView
	if p, _ := compileStored(workflow, nil); workflow.Spec.RequireInput || p != nil && p.ReadsInput {
		required = append(required, fieldView{Name: freeTextField, Type: v1.InputString, Required: workflow.Spec.RequireInput})
	}
	for _, name := range slices.Sorted(maps.Keys(workflow.Spec.Inputs)) {
		input := workflow.Spec.Inputs[name]
		field := fieldView{Name: inputsPrefix + name, Type: cmp.Or(input.Type, v1.InputString), Description: input.Description, Required: input.Default == nil}
		if field.Required {
			required = append(required, field)
			continue
		}
		if json.Unmarshal(input.Default.Raw, &field.Default) != nil {
			field.Default = string(input.Default.Raw)
		}
		optional = append(optional, field)
	}
	return append(required, optional...)
}

func compileStored(workflow *v1.Workflow, run *compile.RunRequest) (*program.Program, diag.List) {
	w := &client.Workflow{Document: &formats.Document{Name: workflow.Name, Spec: workflow.Spec}}
	options := w.ClusterOptions()
	options.Run = run
	return w.Compile(options)
}

type startRequest struct {
	// Key is the same when a form is sent again.
	Key string `json:"key"`
	// Values has the text of each field that was changed.
	Values map[string]string `json:"values"`
}

// startReply has the new run, or else the problems by field. Those of no field are under "".
type startReply struct {
	Run      *row              `json:"run,omitempty"`
	Problems map[string]string `json:"problems,omitempty"`
}

// start reads the body second, so that someone without a role costs no memory.
func (s server) start(r *http.Request) (startReply, error) {
	workflow, _, err := s.Client.OpenWorkflow(r.Context(), r.PathValue("namespace"), r.PathValue("name"))
	if err != nil {
		return startReply{}, err
	}
	var request startRequest
	if err := readJSON(r, &request); err != nil {
		return startReply{}, err
	}
	if request.Key == "" {
		return startReply{}, fmt.Errorf("%w: it has no key", errBadRequest)
	}
	spec, problems := specOf(workflow, request.Values)
	if len(problems) > 0 {
		return startReply{Problems: problems}, nil
	}
	run, err := s.Client.SubmitOnce(r.Context(), workflow, spec, request.Key)
	if err != nil {
		return startReply{}, err
	}
	return startReply{Run: new(rowOf(run.Object(), nil))}, nil
}

// specOf reads a form, and checks it as `baton submit` would.
func specOf(workflow *v1.Workflow, values map[string]string) (spec v1.WorkflowRunSpec, problems map[string]string) {
	spec.Input, spec.Inputs, problems = values[freeTextField], map[string]apiextensionsv1.JSON{}, map[string]string{}
	fields := map[string]bool{}
	for _, field := range fieldsOf(workflow) {
		fields[field.Name] = true
		text, changed := values[field.Name]
		name, declared := strings.CutPrefix(field.Name, inputsPrefix)
		blank := strings.TrimSpace(text) == ""
		switch {
		case blank && field.Required:
			problems[field.Name] = "This is required."
		case !declared || !changed:
		default:
			var err error
			if _, spec.Inputs[name], err = compile.ParseInput(workflow.Spec.Inputs, name+"="+asJSONList(field.Type, text)); err != nil {
				problems[field.Name] = "This must be " + program.InputForms[field.Type] + "."
			}
		}
	}
	for name := range values {
		if !fields[name] {
			problems[""] = fmt.Sprintf("The workflow no longer has the field %q. Reload the page.", diag.Brief(name))
		}
	}
	if len(problems) > 0 {
		return spec, problems
	}
	_, found := compileStored(workflow, compile.RequestOf(workflow.Name, spec))
	for _, problem := range slices.DeleteFunc(found, func(p diag.Problem) bool { return p.Warning }) {
		field, text := "", problem.String()
		if fields[problem.Field] {
			field, text = problem.Field, problem.Message
		}
		problems[field] = strings.TrimSpace(problems[field] + "\n" + text)
	}
	return spec, problems
}

// asJSONList lets a list of strings be typed with one on each line. It leaves any other text as it is.
func asJSONList(inputType v1.InputType, text string) string {
	if inputType != v1.InputList || strings.HasPrefix(strings.TrimSpace(text), "[") {
		return text
	}
	items := []string{}
	for line := range strings.Lines(text) {
		if item := strings.TrimSpace(line); item != "" {
			items = append(items, item)
		}
	}
	encoded, _ := json.Marshal(items) // Strings always can be.
	return string(encoded)
}
