package agent

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/transcript"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

// maxValueShown is how much a transcript has of a placeholder's value, which is an input or another step's output.
const maxValueShown = 1000

func (a *attempt) recordCommand(values map[string]string) {
	a.log.Transcript.Add(protocol.Entry{Type: protocol.EntryCommand, Text: a.Command.Script})
	for _, name := range slices.Sorted(maps.Keys(values)) {
		a.log.Transcript.Add(protocol.Entry{Type: protocol.EntryNote, Text: name + "=" + clip.Middle(a.secrets.String(values[name]), maxValueShown)})
	}
}

// stream masks one of a command's streams, and passes it on to a capture, the transcript and the activity.
func (a *attempt) stream(kind protocol.EntryType, to io.Writer) (_ io.Writer, flush func()) {
	recorded := a.log.Transcript.Stream(kind)
	captured, live := a.secrets.Writer(to), a.secrets.LiveWriter(io.MultiWriter(recorded, a.log.Output(kind)))
	return io.MultiWriter(captured, live), func() {
		_, _ = captured.Flush(), live.Flush() // All three take everything.
		recorded.Flush()
	}
}

// recordQuestion keeps the step's prompt apart from what was added to it, since the result has the prompt.
func (a *attempt) recordQuestion(message conversation.Message) {
	if message.Task {
		a.log.Transcript.Prompt(a.result.Prompt)
		message.Text = strings.TrimSpace(strings.TrimPrefix(message.Text, a.result.Prompt))
	}
	a.log.Transcript.Add(message.Said())
}

// recoverTurns records those that an earlier attempt made and never reported, as far as the checkpoint has them.
func (a *attempt) recoverTurns(session *conversation.Conversation, at conversation.Position) {
	if a.earlier.Progress == nil {
		return
	}
	messages, unreported := session.Messages(), a.earlier.Progress.ToolCalls-a.Checkpoint.ToolCalls
	if unreported <= 0 {
		return
	}
	first := len(messages)
	for first > 0 && (unreported > 0 || a.Checkpoint.ToolCalls == 0) {
		first--
		if unreported -= int64(len(messages[first].Calls)); messages[first].Task {
			break
		}
	}
	add := func(entry protocol.Entry) {
		entry.Recovered = true
		a.log.Transcript.Add(entry)
	}
	for _, message := range messages[first:] {
		add(message.Said())
		for _, call := range message.Calls {
			add(call.Made())
			add(call.Answered())
		}
	}
	if at.Pending != nil {
		add(at.Pending.Said())
	}
}

// endTranscript comes last, when the result's texts are as they will be stored.
func (a *attempt) endTranscript(ctx context.Context, sender *transcript.Sender) {
	output := a.result.Output
	if a.Prompt != nil && a.Prompt.Signals != (v1.Signals{}) {
		output = "" // The engine may change or drop an answer for its signals.
	}
	sending, cancel := withGracePeriod(ctx, transcriptGrace)
	defer cancel()
	if ctx.Err() != nil && !a.host.inPod {
		sender.Flush(sending) // A local run that is being stopped takes no result.
	}
	a.result.Transcript = sender.End(sending, a.result.Prompt, output)
}
