// Package harness runs another vendor's agent CLI in the place of the built-in loop. The CLI
// reaches its model through a relay in this process, and so holds no credential of Baton's.
package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/proc"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

const (
	maxErrorText = 600
	// maxStderr is how much the transcript gets of what a CLI prints beside its events.
	maxStderr = 64 << 10
	// replyTimeoutMillis is how long a CLI waits for a reply, which the relay holds back until it is whole.
	replyTimeoutMillis = 2 * 60 * 60 * 1000
	continuePrompt     = "You were interrupted. Carry on from where you stopped."
)

// cli is what differs between the vendors.
type cli interface {
	// prepare writes the CLI's settings, and returns its command.
	prepare(h *Harness, relay *relay, session string) (proc.Command, error)
	// observe takes one line of the CLI's output.
	observe(h *Harness, event gjson.Result, outcome *outcome)
	// journalPattern matches a session's history file, below the CLI's own directory.
	journalPattern(session string) string
}

// outcome is what has been read from a CLI's events.
type outcome struct {
	session, answer, errorText string
	finished                   bool
	// calls are the tool calls that have no result yet, by their ids.
	calls map[string]toolCall
}

// toolCall is a call as the activity shows it.
type toolCall struct{ tool, detail string }

// Harness holds one attempt's conversation through a CLI.
type Harness struct {
	Prompt *protocol.Prompt
	// System is added to the CLI's own system prompt.
	System       string
	Model        *model.Client
	Conversation *conversation.Conversation
	// Dir is where the CLI works, and Home an empty directory for its own files.
	Dir, Home string
	// AllowedDirs are the directories that Claude Code's file tools may use.
	AllowedDirs []string
	// PrivateFiles are those among them that they may not.
	PrivateFiles []string
	Env          proc.Env
	// Secrets are masked in the CLI's history and its errors. The Model masks its requests.
	Secrets *mask.Masker
	// InPod says that the agent is in a Pod, where the CLI needs no sandbox of its own.
	InPod bool
	// From is where an earlier attempt stopped, if this one goes on from there.
	From  conversation.Position
	Saver conversation.Saver

	turns atomic.Int32
}

// Ask runs the CLI once. A blank message or a reminder makes it go on with interrupted work.
func (h *Harness) Ask(ctx context.Context, message conversation.Message) (string, error) {
	from := h.From
	h.From = conversation.Position{}
	h.turns.Store(max(h.turns.Load(), from.Turns))
	if from.Pending != nil && !from.Started {
		h.addAnswer(*from.Pending)
		return from.Pending.Text, nil
	}
	var program cli = claudeCode{}
	if h.Prompt.Harness == v1.HarnessCodex {
		program = codex{}
	}
	session, input, err := h.resume(question(message, from))
	if err != nil {
		return "", err
	}
	relay, err := h.openRelay(ctx)
	if err != nil {
		return "", err
	}
	defer relay.close()
	command, err := program.prepare(h, relay, session)
	if err != nil {
		return "", err
	}
	h.Conversation.Add(message)
	watcher := h.watch(program, session)
	stderr, wholeStderr := h.Secrets.Ends(maxErrorText), h.Secrets.Ends(maxStderr)
	command.Dir, command.Stdin, command.Stderr = h.Dir, strings.NewReader(input), io.MultiWriter(stderr, wholeStderr)
	running, stop := relay.outlastCall(ctx)
	defer stop()
	command.Stdout = &proc.Lines{Each: func(line []byte) { watcher.observe(line, running.Err() != nil) }}
	err = command.Run(running)

	result, saveErr := watcher.close()
	h.Model.Log.Transcript.Add(protocol.Entry{Type: protocol.EntryStderr, Text: wholeStderr.String()})
	if err == nil && result.finished {
		answer := conversation.Message{Model: h.Model.Current().Model.String(), Text: result.answer}
		h.Saver.Save(conversation.Position{Turns: h.turns.Load(), Pending: &answer}, false)
		h.addAnswer(answer)
		return result.answer, saveErr
	}
	// The relay knows more of a model's refusal than the CLI tells.
	if cause := relay.failure(); cause != nil {
		return "", cause
	}
	if failure.Reason(err) != "" {
		return "", err
	}
	return "", failure.Newf(v1.ReasonCommandFailed, "%s gave no answer: %s", h.Prompt.Harness,
		clip.Line(cmp.Or(h.Secrets.String(result.errorText), stderr.String(), fmt.Sprint(err)), maxErrorText))
}

// addAnswer adds a message that the CLI's history file has already.
func (h *Harness) addAnswer(answer conversation.Message) {
	journal := h.Conversation.Journal()
	if h.Conversation.Add(answer); journal != nil {
		h.Conversation.SetJournal(*journal)
	}
}

// question is what the CLI is told. Neither form starts with a slash, which Claude Code takes for a command.
func question(message conversation.Message, from conversation.Position) string {
	if message.Task || message.Text != "" && !conversation.IsReminder(message.Text) {
		return "Your task:\n\n" + message.Text
	}
	lines := []string{continuePrompt}
	if from.Pending != nil {
		for _, call := range from.Pending.Calls {
			lines = append(lines, fmt.Sprintf("You called %s with %s, and %s.", call.Tool, call.Input, conversation.OutcomeUnknown))
		}
	}
	return message.Text + conversation.Reminder(strings.Join(lines, "\n"))
}

// resume puts the CLI's history file back. If another agent had the last turn, the conversation so
// far goes before the input instead.
func (h *Harness) resume(question string) (session, input string, err error) {
	journal := h.Conversation.Journal()
	if journal == nil || journal.Harness != string(h.Prompt.Harness) {
		if earlier := h.Conversation.Messages(); len(earlier) > 0 {
			return "", "The conversation so far:\n\n" + conversation.Transcript(earlier) + "\n" + question, nil
		}
		return "", question, nil
	}
	home, err := os.OpenRoot(h.Home)
	if err != nil {
		return "", "", err
	}
	defer home.Close()
	err = errors.Join(home.MkdirAll(path.Dir(journal.Path), 0o700), home.WriteFile(journal.Path, []byte(journal.Data), 0o600))
	return journal.Session, question, err
}

// write makes a file in the CLI's own directory.
func (h *Harness) write(name string, data []byte) (string, error) {
	file := filepath.Join(h.Home, name)
	return file, os.WriteFile(file, data, 0o600)
}

// bypassProxy keeps calls to the relay away from any proxy.
func bypassProxy(env proc.Env) proc.Env {
	hosts := strings.TrimPrefix(cmp.Or(env.Get("no_proxy"), env.Get("NO_PROXY"))+",127.0.0.1", ",")
	return env.With("no_proxy="+hosts, "NO_PROXY="+hosts)
}
