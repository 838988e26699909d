package agent

import (
	"context"
	"errors"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/loop"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/tools"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
)

func (a *attempt) converse(ctx context.Context, place *workspace.Place, texts workspace.Renderer) error {
	session, err := conversation.Restore(a.Prompt.History)
	if err != nil {
		return err
	}
	system, err := texts.Render(ctx, a.Prompt.System)
	if err != nil {
		return err
	}
	if a.result.Prompt, err = texts.Render(ctx, a.Prompt.Text); err != nil {
		return err
	}
	limit := tools.ResultLimit(a.Prompt.Model.ContextWindow)
	l := &loop.Loop{
		Model:  &model.Client{Gateway: a.gateway, Model: a.Prompt.Model, Settings: a.Prompt.Settings, Log: a.log},
		Tools:  &tools.Set{Tools: tools.Builtin(a.Prompt.Tools, place, limit), Limit: limit, Log: a.log},
		System: system, Conversation: session, MaxTurns: a.Prompt.MaxTurns, Log: a.log,
	}
	message := conversation.Message{Text: a.result.Prompt, Task: true}
	if a.Prompt.Continue {
		message = conversation.Message{}
	}
	a.result.Output, err = l.Ask(ctx, message)
	if len(a.result.Output) > protocol.MaxOutput {
		err = outputTooLarge("the answer")
	}
	if a.Prompt.KeepConversation || failure.Reason(err) == v1.ReasonBudgetExceeded {
		var unsaved error
		a.result.Conversation, unsaved = session.Delta()
		err = errors.Join(err, unsaved)
	}
	return err
}
