package loop

import (
	"context"
	"errors"
	"math"
	"slices"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

const (
	// bytesPerToken is low for English and about right for code and other scripts. Where it is
	// too high, the model's refusal corrects it.
	bytesPerToken = 3
	// minTranscript is the least of a conversation that is worth a summary.
	minTranscript = 256

	summarySystem = "You write the notes from which an assistant will carry on after losing its memory of a conversation. " +
		"Keep the goals and constraints, what was decided and why, the files that were read or changed, " +
		"the commands and errors that matter, and what is left to do. Be exact and brief, and write only the notes."
	summaryPrompt  = "Summarize this conversation:\n\n"
	summaryHeading = "Earlier parts of this conversation were replaced by these notes:\n\n"
)

func sizeOf(messages []conversation.Message) int {
	size := 0
	for _, m := range messages {
		size += m.Size()
	}
	return size
}

// room is how many bytes of messages a request may hold.
func (l *Loop) room() int {
	room, client := math.MaxInt, l.Model.Current()
	if window := client.Model.ContextWindow; window > 0 {
		tokens := window - model.OutputCap(client.Model, client.Settings)
		room = int(tokens)*bytesPerToken - len(l.System)
		for _, tool := range l.Tools.Offered() {
			room -= len(tool.Description) + len(tool.Schema)
		}
	}
	if l.refused > 0 {
		room = min(room, l.refused*3/4)
	}
	return max(room, 4*minTranscript)
}

// compact replaces the older part of a conversation that has outgrown its room with a summary.
// The step's prompt and the latest messages stay as they are.
func (l *Loop) compact(ctx context.Context) error {
	messages, room := l.Conversation.Messages(), l.room()
	if sizeOf(messages) <= room {
		return nil
	}
	older, kept := split(messages, room/4)
	if sizeOf(messages)-sizeOf(kept) <= room/2 && sizeOf(kept) > room/2 {
		return nil // The prompt itself is what is long, and a summary of the rest would gain little.
	}
	l.record(protocol.EntryNote, "the conversation is too long, so the model is asked for notes on its older part")
	notes, err := l.summarize(ctx, conversation.Transcript(older), room)
	if err != nil {
		return err
	}
	summary := conversation.Message{Text: summaryHeading + clip.Middle(notes, room/4)}
	l.Conversation.Replace(slices.Insert(kept, 0, summary))
	l.Log.Remarkf("compacted the conversation from %d to %d kB", sizeOf(messages)/1000, sizeOf(l.Conversation.Messages())/1000)
	return nil
}

// split keeps the latest task, and as many of the last messages as fit into size.
func split(messages []conversation.Message, size int) (older, kept []conversation.Message) {
	cut := len(messages)
	for cut > 0 && messages[cut-1].Size() <= size {
		cut--
		size -= messages[cut].Size()
	}
	older, kept = messages[:cut], slices.Clone(messages[cut:])
	for i, m := range slices.Backward(messages) {
		if m.Task {
			if i < cut {
				kept = slices.Insert(kept, 0, m)
			}
			break
		}
	}
	return older, kept
}

func (l *Loop) summarize(ctx context.Context, transcript string, size int) (string, error) {
	size = min(size, len(transcript))
	for correction := ""; ; {
		question := conversation.Message{Text: summaryPrompt + clip.Middle(transcript, size) + correction}
		reply, err := l.complete(ctx, model.Request{System: summarySystem, Messages: []conversation.Message{question}, Last: true})
		switch correction = l.correction(err); {
		case correction != "":
		case errors.Is(err, model.ErrTooLong) && size > minTranscript:
			size /= 2
		case err == nil && conversation.Blank(reply.Text):
			return "", failure.Newf(v1.ReasonModelError, "the conversation has outgrown the context window, and the model wrote no summary of it")
		default:
			return reply.Text, err
		}
	}
}
