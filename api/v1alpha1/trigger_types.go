package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Trigger starts a run when someone who may write to a repository does something there.
type Trigger struct {
	// forge is the name of a Forge.
	Forge string `json:"forge"`
	// repository is a path such as acme/app, or a pattern as in a Forge's grants.
	Repository string `json:"repository"`
	// event is the type of event.
	Event EventType `json:"event"`
	// command, such as /fix, must be the first word of a Comment or a Review. The rest is the input.
	// +optional
	Command string `json:"command,omitempty"`
	// when is a CEL condition on event.
	// +optional
	When string `json:"when,omitempty"`
	// continueSessions has the run go on with the conversations of the last run on its pull request,
	// or of the run that opened it.
	// +optional
	ContinueSessions bool `json:"continueSessions,omitempty"`
	// runsPerHour is the most runs that this trigger starts in an hour. The default is 30.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	RunsPerHour int32 `json:"runsPerHour,omitempty"`
}

// TriggeredRun is a run that counts against a trigger's runsPerHour.
type TriggeredRun struct {
	// time is when its event arrived.
	Time metav1.Time `json:"time"`
	// trigger is the index of the trigger.
	Trigger int32 `json:"trigger"`
	// name is that of the run.
	Name string `json:"name"`
}

// IgnoredEvent is an event of a trigger's type and repository that started no run.
type IgnoredEvent struct {
	// time is when it arrived.
	Time metav1.Time `json:"time"`
	// event says what happened, where, and who did it.
	Event string `json:"event"`
	// reason is why it started nothing, in one word.
	Reason string `json:"reason"`
	// message says the same in a sentence.
	Message string `json:"message"`
}
