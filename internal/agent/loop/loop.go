// Package loop is the built-in agent: it asks a model and runs its tool calls until it answers.
package loop

import (
	"context"
	"errors"

	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/tools"
)

// Loop holds one attempt's conversation with a model.
type Loop struct {
	Model        *model.Client
	Tools        *tools.Set
	System       string
	Conversation *conversation.Conversation
	// MaxTurns is the most replies that the attempt may get.
	MaxTurns int32
	// AfterTools, if set, can end the work once the tools of a turn have run.
	AfterTools func(ctx context.Context, turn int32) error
	Log        *activity.Log

	turns int32
	// refused is the size of the smallest request that was too long for the model, or zero.
	refused int
}

// Ask adds a message, which may be blank, and works until the model answers without a tool call.
// However it ends, each call in the conversation has its result.
func (l *Loop) Ask(ctx context.Context, message conversation.Message) (string, error) {
	l.Conversation.Add(message)
	for ctx.Err() == nil {
		reply, err := l.next(ctx)
		switch {
		case err != nil:
			return "", err
		case len(reply.Calls) == 0:
			l.Conversation.Add(reply)
			return reply.Text, nil
		case l.turns == l.MaxTurns:
			return "", failure.TurnLimit(l.MaxTurns) // No model would see the results.
		}
		l.Tools.Run(ctx, reply.Calls)
		l.Conversation.Add(reply)
		if l.AfterTools != nil {
			if err := l.AfterTools(ctx, l.turns); err != nil {
				return "", err
			}
		}
	}
	return "", context.Cause(ctx)
}

// next gets the next reply. A request that was too long is only ever sent again shorter.
func (l *Loop) next(ctx context.Context) (conversation.Message, error) {
	var refusal error
	for {
		if err := l.compact(ctx); err != nil {
			return conversation.Message{}, err
		}
		size := sizeOf(l.Conversation.Messages())
		if refusal != nil && size >= l.refused {
			return conversation.Message{}, refusal
		}
		reply, err := l.complete(ctx, model.Request{System: l.System, Messages: l.Conversation.Messages(), Tools: l.Tools.Offered()})
		if !errors.Is(err, model.ErrTooLong) {
			return reply, err
		}
		refusal, l.refused = err, size
	}
}

func (l *Loop) complete(ctx context.Context, request model.Request) (conversation.Message, error) {
	if l.turns == l.MaxTurns {
		return conversation.Message{}, failure.TurnLimit(l.MaxTurns)
	}
	reply, err := l.Model.Complete(ctx, request)
	if err == nil {
		l.turns++
	}
	return reply, err
}
