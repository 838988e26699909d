// Package enginetest runs a program in memory, with a function in place of agents and models.
package enginetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Call is one attempt, as its agent would see it.
type Call struct {
	protocol.Assignment
	Step string
	// Pass is 1 the first time that the step runs, and Try is 1 for a first attempt.
	Pass, Try int32
	// Text is the literal part of the prompt, or the script of a command.
	Text string
	// Earlier holds the Text of each earlier call in the same conversation.
	Earlier []string
}

// Reply is how an attempt ends.
type Reply struct {
	protocol.Result
	Usage v1.Usage
	// Takes is how long the attempt lasts on the run's own clock. The default is a second.
	Takes time.Duration
	// Unstoppable says that the result is stored before a stop can take effect.
	Unstoppable bool
}

// Says is a successful reply.
func Says(output string) Reply { return Reply{Result: protocol.Result{Output: output}} }

// Fails is a failed reply.
func Fails(reason v1.Reason, message string) Reply {
	return Reply{Result: protocol.Result{Failure: &v1.Cause{Reason: reason, Message: message}}}
}

// Run is a run in memory. Its status is stored and read back after every event.
type Run struct {
	Engine engine.Engine
	Status v1.WorkflowRunStatus
	Now    time.Time
	// Calls are all the attempts, in the order in which they began.
	Calls []Call
	// LargestStatus is the size, in bytes, of the largest status that was stored.
	LargestStatus int

	answer      func(Call) Reply
	records     memory
	attempts    map[int32]*records.Attempt
	unstoppable map[int32]bool
}

var defaultBudget = v1.Amount{USD: 20 * v1.Dollar, Tokens: 50_000_000}

// Start runs a program until it has ended or waits for a person.
func Start(p *program.Program, answer func(Call) Reply) (*Run, error) {
	r := New(p, answer)
	return r, r.Go(engine.Started{DefaultBudget: defaultBudget})
}

// New makes a run that has not started.
func New(p *program.Program, answer func(Call) Reply) *Run {
	stored := memory{}
	return &Run{
		Engine: engine.Engine{Program: p, Records: stored},
		Now:    time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC),
		answer: answer, records: stored, attempts: map[int32]*records.Attempt{}, unstoppable: map[int32]bool{},
	}
}

// Go applies an event, and runs on until the run has ended or waits for a person.
func (r *Run) Go(event engine.Event) error {
	for event != nil {
		err := r.Apply(event)
		if err == nil {
			event, err = r.Next()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Decide answers the first open wait, and runs on.
func (r *Run) Decide(action v1.DecisionAction, message string) error {
	if len(r.Status.Waits) == 0 {
		return errors.New("the run waits for nobody")
	}
	return r.Go(engine.Decided{DecisionSpec: v1.DecisionSpec{Wait: r.Status.Waits[0].ID, Action: action, Message: message, User: "tester"}})
}

// Output is a step's latest output, or with an empty name the run's result.
func (r *Run) Output(step string) (string, error) {
	ref := r.Status.Output
	if step != "" {
		ref = r.Step(step).Output
	}
	return records.Reader(r.records.Read).Output(ref)
}

// Step is a step's summary, which is empty if it has not started.
func (r *Run) Step(name string) v1.StepStatus {
	for _, step := range r.Status.Steps {
		if step.Name == name {
			return step
		}
	}
	return v1.StepStatus{}
}

// Lose removes the record of an attempt.
func (r *Run) Lose(attempt int32) { delete(r.records, records.AttemptRef(attempt)) }

// Apply applies one event.
func (r *Run) Apply(event engine.Event) error {
	if err := r.Engine.Apply(&r.Status, r.Now, event); err != nil {
		return err
	}
	stored, err := json.Marshal(r.Status)
	if err != nil {
		return err
	}
	r.LargestStatus = max(r.LargestStatus, len(stored))
	r.Status = v1.WorkflowRunStatus{}
	return json.Unmarshal(stored, &r.Status)
}

// Next lets time pass until something happens, and returns that, or nil if nothing will.
func (r *Run) Next() (engine.Event, error) {
	desired := r.Engine.Desired(&r.Status)
	if len(desired.Ready) > 0 {
		return r.begin(desired.Ready[0])
	}
	var first *records.Attempt
	for _, task := range desired.Running {
		attempt := r.attempts[task.Attempt.ID]
		if task.Stop != nil && !r.unstoppable[attempt.ID] {
			attempt.Finished, attempt.Result = r.Now, protocol.Result{Failure: task.Stop}
		}
		if first == nil || attempt.Finished.Before(first.Finished) {
			first = attempt
		}
	}
	switch {
	case first == nil && (desired.Wake.IsZero() || r.Status.Phase == v1.PhaseWaiting):
		return nil, nil
	case first == nil || (!desired.Wake.IsZero() && desired.Wake.Before(first.Finished)):
		r.Now = r.Now.Add(max(desired.Wake.Sub(r.Now), 0))
		return engine.Held{Cause: r.Status.State.Hold}, nil
	}
	r.Now = first.Finished
	if err := r.askToMerge(first); err != nil {
		return nil, err
	}
	r.records[records.AttemptRef(first.ID)] = &records.Record{Attempt: first}
	return engine.Finished{Attempt: first}, nil
}

// askToMerge has a patch tested as its agent would, on a copy of the status, since Next applies no event.
func (r *Run) askToMerge(attempt *records.Attempt) error {
	if attempt.Patch == "" || attempt.Failure != nil || !r.Engine.Program.Step(attempt.Step).IsTestedBeforeMerge() {
		return nil
	}
	err := r.Engine.Apply(r.Status.DeepCopy(), r.Now, engine.Merging{Attempt: attempt.ID, Result: &attempt.Result})
	if _, refused := errors.AsType[*engine.Refusal](err); refused {
		attempt.Withheld, attempt.Change = true, nil
	} else if !errors.Is(err, engine.ErrNoSuchWork) {
		return err
	}
	return nil
}

func (r *Run) begin(task engine.Task) (engine.Event, error) {
	work, err := r.Engine.Work(&r.Status, r.Now, task.Path)
	if err != nil {
		return nil, err
	}
	if work.Fault != nil {
		return engine.Unstartable{Path: task.Path, Cause: *work.Fault}, nil
	}
	assignment := work.Assignment
	assignment.Attempt = r.Status.State.Attempts + 1
	call, err := newCall(task, assignment)
	if err != nil {
		return nil, err
	}
	r.Calls = append(r.Calls, call)

	reply := r.answer(call)
	takes := cmp.Or(reply.Takes, time.Second)
	if left := assignment.Timeout - assignment.Elapsed; assignment.Timeout > 0 && takes > left {
		takes, reply.Failure = left, new(protocol.TimedOut(assignment.Timeout))
	}
	if assignment.Prompt != nil {
		reply.Prompt = call.Text
		if assignment.Prompt.KeepConversation {
			text, _ := json.Marshal(call.Text)
			reply.Conversation = &protocol.Delta{Data: text}
		}
	}
	r.unstoppable[assignment.Attempt] = reply.Unstoppable
	task.Timeout = assignment.Timeout
	r.attempts[assignment.Attempt] = &records.Attempt{
		ID: assignment.Attempt, Step: call.Step, Path: task.Path, Try: task.Try, History: task.History, Fingerprint: work.Fingerprint,
		EarlierTry: task.EarlierTry, Started: r.Now, Finished: r.Now.Add(takes), Usage: reply.Usage, Result: engine.Judge(task, reply.Result),
	}
	return engine.Bound{Path: task.Path, Worker: "worker", Key: "key", Fingerprint: work.Fingerprint}, nil
}

func newCall(task engine.Task, assignment protocol.Assignment) (Call, error) {
	call := Call{Assignment: assignment, Step: task.Step.Name, Pass: task.Pass, Try: task.Try}
	if assignment.Command != nil {
		call.Text = assignment.Command.Script
	}
	if assignment.Prompt == nil {
		return call, nil
	}
	call.Text = assignment.Prompt.Text.String()
	call.Earlier = make([]string, len(assignment.Prompt.History))
	for i, delta := range assignment.Prompt.History {
		if err := json.Unmarshal(delta.Data, &call.Earlier[i]); err != nil {
			return call, err
		}
	}
	return call, nil
}

type memory map[v1.Ref]*records.Record

func (m memory) Read(ref v1.Ref) (*records.Record, error) {
	if record, ok := m[ref]; ok {
		return record, nil
	}
	return nil, fmt.Errorf("%s: %w", ref, records.ErrNotFound)
}

func (m memory) Add(record *records.Record) (v1.Ref, error) {
	encoded, err := records.Encode(record)
	m[encoded.Ref] = record
	return encoded.Ref, err
}

func (memory) Full() bool { return false }
