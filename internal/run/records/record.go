// Package records defines what a run stores beside its status: its program, each attempt's result,
// and the values made from those. A record is written once and found by name.
package records

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/program"
)

// Record is one stored thing. Exactly one field after Version is set.
type Record struct {
	// Version is the layout in which the record was stored, and zero for one that was not loaded.
	Version int `json:"version"`

	Attempt *Attempt `json:"attempt,omitempty"`
	Text    *Text    `json:"text,omitempty"`
	Join    *Join    `json:"join,omitempty"`
	// Results is how the copies or members of a fan ended.
	Results *Results `json:"results,omitempty"`
	// Decision is a person's word on an approval.
	Decision *Decision `json:"decision,omitempty"`
	// Approval is a review of a push that a person has approved.
	Approval *Approval `json:"approval,omitempty"`
	// Items is the list of a forEach.
	Items []json.RawMessage `json:"items,omitempty"`
	// Conversation is the whole of a session that an earlier run had.
	Conversation []protocol.Delta `json:"conversation,omitempty"`
	// Given is the inputs of one call of a used workflow.
	Given *program.Given `json:"given,omitempty"`
	// Refs is part of a long list of attempts. Each names an attempt, or another such part.
	Refs     []v1.Ref  `json:"refs,omitempty"`
	Reusable *Reusable `json:"reusable,omitempty"`
	Stop     *Stop     `json:"stop,omitempty"`
	// FanOutEnd is one that the status has replaced with a later one.
	FanOutEnd *v1.FanOutEnd   `json:"fanOutEnd,omitempty"`
	Program   json.RawMessage `json:"plan,omitempty"`
	// FinalStatus is kept on a cluster, where a backup may leave out the status.
	FinalStatus *v1.WorkflowRunStatus `json:"finalStatus,omitempty"`
}

// AttemptRef names the record of an attempt. A result, a loss, a timeout and a cancellation are
// all stored under this one name, so the first of them wins.
func AttemptRef(id int32) v1.Ref { return v1.Ref(strconv.Itoa(int(id))) }

// AttemptID is the id of the attempt that a name is for, if it is for one.
func AttemptID(ref v1.Ref) (int32, bool) {
	id, err := strconv.ParseInt(string(ref), 10, 32)
	return int32(id), err == nil
}

// Attempt is the end of one attempt.
type Attempt struct {
	ID   int32   `json:"id"`
	Step string  `json:"step"`
	Path v1.Path `json:"path"`
	// Item has the elements of the forEach copies on the path, as a short line.
	Item string `json:"item,omitempty"`
	// Try is 1 for a leaf's first attempt, 2 for its first retry, and so on.
	Try         int32     `json:"try"`
	Model       string    `json:"model,omitempty"`
	Started     time.Time `json:"started"`
	Finished    time.Time `json:"finished"`
	Usage       v1.Usage  `json:"usage,omitzero"`
	Fingerprint string    `json:"fingerprint,omitempty"`
	// History names the record that this attempt's conversation goes on from.
	History v1.Ref `json:"history,omitempty"`
	// Count is the provider's latest for the attempt's conversation, as the gateway saw it.
	Count *v1.InputCount `json:"count,omitempty"`
	// Fallback is set if another model took over from Model.
	Fallback *Fallback `json:"fallback,omitempty"`
	// EarlierTry names the failed attempt whose changes to the workspace this one goes on from.
	EarlierTry v1.Ref `json:"earlierTry,omitempty"`
	// Checkpoint is where a failed attempt kept its progress.
	Checkpoint v1.Checkpoint `json:"checkpoint,omitzero"`
	// Stopped says that its Failure is only that the run's own user stopped it, as with Ctrl-C.
	Stopped bool `json:"stopped,omitempty"`
	// Unheard is set on a lost attempt that may have ended while no runner could take its result.
	Unheard bool `json:"unheard,omitempty"`

	// Result is as the engine judged it, so an empty answer or a halt has its Failure here.
	protocol.Result
}

// Fallback is the model that took over an attempt, with its share of the attempt's usage.
type Fallback struct {
	Model string   `json:"model"`
	Usage v1.Usage `json:"usage,omitzero"`
}

// Placeholder is what a successor has in the place of an attempt whose record is missing or damaged.
func Placeholder(id int32) *Attempt {
	why := fmt.Sprintf("the record of attempt %d was missing or damaged", id)
	return &Attempt{ID: id, Result: protocol.Result{
		Failure: &v1.Cause{Reason: v1.ReasonRecordLost, Message: why}, Change: &protocol.Change{Missing: why},
	}}
}

// IsPlaceholder reports whether nothing is known of the attempt but its id.
func (a *Attempt) IsPlaceholder() bool {
	return a.Failure != nil && a.Failure.Reason == v1.ReasonRecordLost && a.Step == ""
}

// Text is an output that no attempt gave: a person's answer, or a rendered template.
type Text struct {
	Value string `json:"value"`
	// From names the output that this one replaces, whose JSON and patch it keeps.
	From v1.Ref `json:"from,omitempty"`
	// EarlierAnswer links a run's answers, so that a resume can find them.
	EarlierAnswer v1.Ref `json:"earlierAnswer,omitempty"`
}

// Decision is what a person said to an approval.
type Decision struct {
	Approved bool   `json:"approved,omitempty"`
	Comment  string `json:"comment,omitempty"`
	User     string `json:"user,omitempty"`

	// The rest is set on a rejection that made a jump. Its Fingerprint says what was asked, and after what.
	Step        string `json:"step,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Attempts is how many the run had made by then.
	Attempts int32 `json:"attempts,omitempty"`
	// Earlier links a run's rejections, so that a resume can find them.
	Earlier v1.Ref `json:"earlier,omitempty"`
}

// Approval says which review of a push was approved, and where.
type Approval struct {
	Path   v1.Path `json:"path"`
	Review v1.Ref  `json:"review"`
	// Earlier links the approvals of the same files, each of which may have shown another push.
	Earlier v1.Ref `json:"earlier,omitempty"`
}

// Join lists the outputs of copies or members. They are put together only when read.
type Join struct {
	// Parts are in the order in which they ended, and Earlier names the Join with those before.
	Parts   []v1.Part `json:"parts,omitempty"`
	Earlier v1.Ref    `json:"earlier,omitempty"`

	// The rest is set on the last record of a chain only.
	Total int32        `json:"total,omitempty"`
	Style v1.JoinStyle `json:"style,omitempty"`
	// Members are the headings of a parallel group. Copies are headed by Step and a number.
	Members []string `json:"members,omitempty"`
	Step    string   `json:"step,omitempty"`
	// Race is set where there is at most one part, whose JSON is that of the whole.
	Race bool `json:"race,omitempty"`
}

// Stop says that a failed attempt was not the end of its leaf, which was stopped before the next one.
type Stop struct {
	Attempt v1.Ref    `json:"attempt"`
	At      time.Time `json:"at"`
	// Limit is the timeout that ran out, if that was the cause.
	Limit time.Duration `json:"limit,omitempty"`
	// Outlasted says that the leaf was not stopped: it is in a finally, and went on after the timeout had run out.
	Outlasted bool `json:"outlasted,omitempty"`
	// Earlier links a run's stops, so that a resume can find them.
	Earlier v1.Ref `json:"earlier,omitempty"`
}

// Reusable lists what a run can use again of the one that it resumes.
type Reusable struct {
	// Attempts are by fingerprint, and Answers by the attempt that asked.
	Attempts map[string]int32  `json:"attempts,omitempty"`
	Answers  map[v1.Ref]v1.Ref `json:"answers,omitempty"`
	// Rejections are those that made a jump, by fingerprint.
	Rejections map[string]v1.Ref `json:"rejections,omitempty"`
	// Unfinished are the attempts to go on from, by fingerprint.
	Unfinished map[string]int32 `json:"unfinished,omitempty"`
	// Stops are by the attempt that they followed.
	Stops map[v1.Ref]Stop `json:"stops,omitempty"`
	// Tallies are by fingerprint, and only for a successor that reads the journal.
	Tallies map[string]v1.Tally `json:"tallies,omitempty"`
	// Undone are the attempts whose changes to files are taken out.
	Undone []int32 `json:"undone,omitempty"`
}
