// Package loop is the built-in agent: it asks a model and runs its tool calls until it answers.
package loop

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/tools"
	"baton.dev/baton/internal/protocol"
)

// Loop holds one attempt's conversation with a model.
type Loop struct {
	Model        *model.Client
	Tools        *tools.Set
	System       string
	Conversation *conversation.Conversation
	// From is where an earlier attempt stopped, if this one goes on from there.
	From  conversation.Position
	Saver conversation.Saver
	// MaxTurns is the most replies that the attempt may get, with those before From.
	MaxTurns int32
	// AfterTools, if set, can end the work once the tools of a turn have run.
	AfterTools func(ctx context.Context, turn int32) error
	Log        *activity.Log

	turns int32
	// refused is the size of the smallest request that was too long for the model, or zero.
	refused int
	// cutOffs counts the replies that were cut off, and faults the latest run of others that could not be used.
	cutOffs, faults int
	repeats         repeats
}

// maxCorrections is how often a model is asked again after a cut-off, and after other faults in a row.
const maxCorrections = 3

// Ask adds a message, which may be blank, and works until the model answers without a tool call.
// However it ends, each call in the conversation has its result.
func (l *Loop) Ask(ctx context.Context, message conversation.Message) (string, error) {
	if reply := l.takePending(); reply != nil {
		if err := l.actOn(ctx, *reply); err != nil || len(reply.Calls) == 0 {
			return reply.Text, err
		}
	}
	l.Conversation.Add(message)
	for ctx.Err() == nil {
		reply, err := l.next(ctx)
		if err == nil {
			err = l.actOn(ctx, reply)
		}
		if err != nil {
			return "", err
		}
		if len(reply.Calls) == 0 {
			return reply.Text, nil
		}
	}
	return "", context.Cause(ctx)
}

// takePending returns the reply that an earlier attempt got, and did not act on. Calls that may have
// run are not run again.
func (l *Loop) takePending() *conversation.Message {
	from := l.From
	l.turns, l.From = max(l.turns, from.Turns), conversation.Position{}
	if from.Pending == nil || !from.Started {
		return from.Pending
	}
	for _, call := range from.Pending.Calls {
		l.Log.Remarkf("the outcome of this call is unknown: %s %s", call.Tool, call.Input)
	}
	l.Conversation.Add(from.Pending.WithFailedCalls(conversation.OutcomeUnknown))
	return nil
}

// actOn saves a reply, runs its calls, and adds it to the conversation.
func (l *Loop) actOn(ctx context.Context, reply conversation.Message) error {
	stop := context.Cause(ctx)
	if stop == nil && l.turns >= l.MaxTurns {
		stop = failure.TurnLimit(l.MaxTurns) // No model would see the results.
	}
	// Calls that only read are soon over and do no harm twice, so their reply is saved with their results.
	starts, writes := len(reply.Calls) > 0 && stop == nil, !l.Tools.OnlyRead(reply.Calls)
	if !starts || writes {
		l.Saver.Save(conversation.Position{Turns: l.turns, Pending: &reply, Started: starts}, false)
	}
	switch {
	case len(reply.Calls) == 0:
		l.Conversation.Add(reply)
		return nil
	case stop != nil:
		for _, call := range reply.Calls {
			l.record(protocol.EntryNote, "this call was not run: "+call.Tool+" "+call.Input)
		}
		return stop
	}
	l.Tools.Run(ctx, reply.Calls)
	err := l.repeats.check(reply.Calls)
	l.Conversation.Add(l.Model.Current().DropUnseenImages(reply))
	l.Saver.Save(conversation.Position{Turns: l.turns}, writes)
	if err != nil || l.AfterTools == nil {
		return err
	}
	return l.AfterTools(ctx, l.turns)
}

// next gets the next reply. A request that was too long is only ever sent again shorter.
func (l *Loop) next(ctx context.Context) (conversation.Message, error) {
	var refusal error
	for {
		if err := l.compact(ctx); err != nil {
			return conversation.Message{}, err
		}
		size := sizeOf(l.Conversation.Messages())
		if refusal != nil && size >= l.refused && !l.Model.Current().MakeRoom(refusal) {
			return conversation.Message{}, refusal
		}
		reply, err := l.complete(ctx, model.Request{System: l.System, Messages: l.Conversation.Messages(), Tools: l.Tools.Offered()})
		if correction := l.correction(err); correction != "" {
			l.Conversation.Add(conversation.Message{Text: correction})
			refusal = nil
			continue
		}
		if !errors.Is(err, model.ErrTooLong) {
			return reply, err
		}
		refusal, l.refused = err, size
		// The refusal may have shown that the window is smaller than was known.
		l.Tools.Limit = min(l.Tools.Limit, tools.ResultLimit(l.Model.Current().Model.ContextWindow))
	}
}

// correction is what to tell the model about a reply that could not be used. It is empty if the model
// is not to be asked again.
func (l *Loop) correction(err error) string {
	callErr, _ := errors.AsType[*model.Error](err)
	if callErr == nil || callErr.Correction == "" {
		return ""
	}
	count := &l.faults
	if callErr.Reason == v1.ReasonCutOff {
		count = &l.cutOffs
	}
	l.turns++ // It was paid for.
	if *count++; *count > maxCorrections || l.turns >= l.MaxTurns {
		return ""
	}
	l.Log.Remarkf("asking again: %v", callErr)
	reminder := conversation.Reminder(callErr.Correction)
	l.record(protocol.EntryUser, reminder)
	return reminder
}

func (l *Loop) record(kind protocol.EntryType, text string) {
	l.Log.Transcript.Add(protocol.Entry{Type: kind, Text: text})
}

func (l *Loop) complete(ctx context.Context, request model.Request) (conversation.Message, error) {
	l.Saver.Save(conversation.Position{Turns: l.turns}, false) // A summary or a correction has been paid for too.
	if l.turns >= l.MaxTurns {
		return conversation.Message{}, failure.TurnLimit(l.MaxTurns)
	}
	reply, err := l.Model.Complete(ctx, request)
	if err == nil {
		l.turns++
		l.faults = 0
		l.Log.Transcript.Add(reply.Said())
	}
	return reply, err
}
