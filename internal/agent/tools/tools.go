// Package tools holds what a model can do, and runs its calls.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"baton.dev/baton/internal/agent/activity"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/mask"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/tools/arguments"
	"baton.dev/baton/internal/clip"
)

const (
	maxResult = 30_000
	minResult = 1_000
	// slack leaves room for the note with which a tool ends a result that fills its limit.
	slack       = 300
	maxParallel = 8
)

// ResultLimit is the most bytes of one result, for a context window in tokens or zero.
func ResultLimit(contextWindow int64) int {
	if contextWindow == 0 {
		return maxResult
	}
	return int(min(maxResult, max(minResult, contextWindow/3)))
}

// Tool is something that a model can call.
type Tool struct {
	model.Tool
	// ReadOnly tools may run at the same time as each other.
	ReadOnly bool
	// Whole results are never trimmed.
	Whole bool
	// Subject is the argument that the activity log shows. Unset, it shows all.
	Subject string
	// Shape is set for a tool that validates its own arguments. Those of others are checked against Schema.
	Shape *arguments.Shape
	Run   func(ctx context.Context, input json.RawMessage) (Result, error)
}

// Result is what a tool tells the model. A call that fails may have one too.
type Result struct {
	Text   string
	Images []conversation.Image
}

// Typed adapts a function that takes its arguments as a struct, and answers in text.
func Typed[Args any](run func(context.Context, Args) (string, error)) func(context.Context, json.RawMessage) (Result, error) {
	return decoded(func(ctx context.Context, args Args) (Result, error) {
		text, err := run(ctx, args)
		return Result{Text: text}, err
	})
}

func decoded[Args any](run func(context.Context, Args) (Result, error)) func(context.Context, json.RawMessage) (Result, error) {
	return func(ctx context.Context, input json.RawMessage) (Result, error) {
		var args Args
		if err := json.Unmarshal(input, &args); err != nil {
			return Result{}, fmt.Errorf("wrong arguments: %w", err)
		}
		return run(ctx, args)
	}
}

// Set is the tools of one attempt.
type Set struct {
	Tools []Tool
	// Limit is the most bytes of one result.
	Limit int
	Log   *activity.Log
	// Secrets are masked in each call and its result, before they enter the conversation.
	Secrets *mask.Masker
}

// Offered describes the tools to a model.
func (s *Set) Offered() []model.Tool {
	offered := make([]model.Tool, len(s.Tools))
	for i, tool := range s.Tools {
		offered[i] = tool.Tool
	}
	return offered
}

// Run fills in the result of every call, even if the context ends. Neighbours that only read run
// at once, and all others in the order given.
func (s *Set) Run(ctx context.Context, calls []conversation.Call) {
	var readers errgroup.Group
	readers.SetLimit(maxParallel)
	for i := range calls {
		call, tool := &calls[i], s.find(calls[i].Tool)
		input, refusal := tool.arguments(call.Input)
		subject := cmp.Or(gjson.GetBytes(input, tool.Subject).Str, call.Input)
		s.Log.Tool(call.Tool, subject)
		run := func() {
			defer s.Log.ToolEnded(call.Tool, subject)
			s.Log.Transcript.Add(call.Made())
			result, err := Result{}, refusal
			if ctx.Err() != nil {
				err = errors.New("not run, because the attempt had ended")
			}
			if err == nil {
				if result, err = tool.Run(ctx, input); err != nil && ctx.Err() != nil {
					err = errors.New(conversation.OutcomeUnknown)
				}
			}
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				// The name of a system call, such as openat, helps nobody.
				err = errors.New(strings.TrimPrefix(err.Error(), pathErr.Op+" "))
			}
			if err != nil {
				s.Log.ToolFailed(call.Tool, subject, err.Error())
			}
			s.answer(tool, call, result, err)
			s.Log.Transcript.Add(call.Answered())
		}
		if tool.ReadOnly {
			readers.Go(func() error { run(); return nil })
			continue
		}
		_ = readers.Wait() // Their errors are results.
		run()
	}
	_ = readers.Wait()
}

// OnlyRead reports whether none of the calls can change a file.
func (s *Set) OnlyRead(calls []conversation.Call) bool {
	return !slices.ContainsFunc(calls, func(call conversation.Call) bool { return !s.find(call.Tool).ReadOnly })
}

func (t Tool) arguments(input string) (json.RawMessage, error) {
	if t.Shape != nil {
		return t.Shape.Fit(input)
	}
	return arguments.Parse(t.Schema).Check(input)
}

func (s *Set) answer(tool Tool, call *conversation.Call, result Result, err error) {
	text := result.Text
	if err != nil {
		text, call.Failed = strings.TrimSpace(text+"\nError: "+err.Error()), true
	}
	if conversation.Blank(text) {
		text = "(no output)"
	}
	if text = s.Secrets.String(text); !tool.Whole {
		text = clip.Middle(text, s.Limit+slack)
	}
	call.Input, call.Result, call.Images = string(s.Secrets.JSON([]byte(call.Input))), text, result.Images
}

// find returns the named tool, or one that tells the model which there are.
func (s *Set) find(name string) Tool {
	if i := slices.IndexFunc(s.Tools, func(tool Tool) bool { return tool.Name == name }); i >= 0 {
		return s.Tools[i]
	}
	return Tool{Run: func(context.Context, json.RawMessage) (Result, error) {
		var names []string
		for _, tool := range s.Tools {
			names = append(names, tool.Name)
		}
		return Result{}, fmt.Errorf("this step has no tool %q; it has: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
	}}
}
