package expr

import v1 "baton.dev/baton/api/v1alpha1"

// Run is what one execution adds to a workflow.
type Run struct {
	Name  string `json:"name,omitempty"`
	Input string `json:"input,omitempty"`
	// Event is nil unless something on a forge has started the run, or the run that it resumes.
	Event *v1.Event `json:"event,omitempty"`
	// Inputs has a value of the declared type for every input. JSON would lose those types.
	Inputs map[string]any `json:"-"`
	// Phase and Message are set for a finally step, and say how what it follows is going to end.
	Phase   string `json:"-"`
	Message string `json:"-"`
}

// Scope is what expressions and templates read. Outputs are fetched only when they are used.
type Scope interface {
	Run() Run
	Prev() (string, error)
	Journal() string
	// Item and Index belong to the nearest forEach copy, and Iteration, from 1, to the nearest loop.
	Item() (any, error)
	Index() int
	Iteration() int
	Step(name string) StepState
}

// StepState is how a step ended last. A step that has not run is empty.
type StepState interface {
	Output() (string, error)
	// JSON is the value that fitted the step's schema, or else its output read as JSON, or nil
	// without an output. For a forEach or a parallel group it is a List of those.
	JSON() (any, error)
	// Outputs has one entry for each copy or member, and for other steps only their output.
	Outputs() (List, error)
	// Results has a Result for each copy or member.
	Results() (List, error)
	// Decision is empty unless a person has decided on the latest approval.
	Decision() (Decision, error)
	Patch() (string, error)
	Succeeded() bool
	Failed() bool
	Skipped() bool
	Visits() int
}
