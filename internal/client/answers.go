package client

import (
	"context"
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
)

// QuestionOutputs names, for each open question's wait, the whole output in which the model asks it.
func QuestionOutputs(run *v1.WorkflowRun) map[int32]v1.Ref {
	outputs := map[int32]v1.Ref{}
	for _, id := range Questions(run) {
		outputs[id] = ""
	}
	for frame := range engine.Frames(run.Status.State.Root) {
		if _, asks := outputs[frame.Wait]; asks && frame.Leaf != nil {
			outputs[frame.Wait] = frame.Leaf.Earlier
		}
	}
	return outputs
}

// Answer names the record of what a person said, and that of the output which asked.
type Answer struct {
	Ref      v1.Ref `json:"ref"`
	Question v1.Ref `json:"question"`
}

// AnswersSince lists a run's answers after a known one, or all of them, the latest first.
func AnswersSince(ctx context.Context, store records.Store, run *v1.WorkflowRun, known v1.Ref) (answers []Answer, err error) {
	read := records.ReaderOf(ctx, store)
	for ref := run.Status.State.Answered; ref != "" && ref != known; {
		record, err := read(ref)
		if err != nil {
			return nil, err
		} else if record.Text == nil {
			return nil, fmt.Errorf("the record %s is not an answer", ref)
		}
		answers, ref = append(answers, Answer{Ref: ref, Question: record.Text.From}), record.Text.EarlierAnswer
	}
	return answers, nil
}
