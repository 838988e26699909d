package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/failure"
	"baton.dev/baton/internal/agent/harness"
	"baton.dev/baton/internal/agent/loop"
	"baton.dev/baton/internal/agent/mcp"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/schema"
	"baton.dev/baton/internal/agent/skills"
	"baton.dev/baton/internal/agent/tools"
	"baton.dev/baton/internal/agent/workspace"
	"baton.dev/baton/internal/protocol"
)

// answerer is the built-in loop, or a harness.
type answerer interface {
	Ask(ctx context.Context, message conversation.Message) (string, error)
}

// promptSetup is what either kind of answerer starts from.
type promptSetup struct {
	place   *workspace.Place
	system  string
	session *conversation.Conversation
	// from is where to go on in the session, and saver keeps each turn.
	from  conversation.Position
	saver conversation.Saver
	model *model.Client
	// instructionBytes is how much of system the project's instructions are.
	instructionBytes int
	// skills is nil if the step has none.
	skills *skills.Set
}

func (a *attempt) runPrompt(ctx context.Context, place *workspace.Place, texts workspace.Renderer) (err error) {
	if err := a.handOutVariables(place); err != nil {
		return err
	}
	b, err := a.setUpPrompt(ctx, place, texts)
	if err != nil {
		return err
	}
	if err := a.renderPrompt(ctx, b.session, texts); err != nil {
		return err
	}
	if a.Prompt.Harness == "" {
		err = a.askBuiltin(ctx, b)
	} else {
		err = a.askHarness(ctx, b)
	}
	if errors.Is(err, model.ErrTooLong) && b.instructionBytes > 0 && a.Prompt.Model.ContextWindow == 0 {
		err = fmt.Errorf("%w; %d bytes of the request are the project's instructions: "+
			"declare the model's contextWindow to have them cut, or set projectInstructions: false", err, b.instructionBytes)
	}
	if a.Prompt.KeepConversation || failure.Reason(err) == v1.ReasonBudgetExceeded {
		var saveErr error
		a.result.Conversation, saveErr = b.session.Delta()
		err = errors.Join(err, saveErr)
	}
	return err
}

// renderPrompt measures the shared start after masking, which changes its length.
func (a *attempt) renderPrompt(ctx context.Context, session *conversation.Conversation, texts workspace.Renderer) error {
	if a.earlier.Progress != nil {
		a.result.Prompt = session.Task() // The turns so far may have changed the files that the prompt quotes.
		return nil
	}
	text, shared, err := texts.RenderAround(ctx, a.Prompt.Text, a.Prompt.Shared)
	a.result.Prompt = a.secrets.String(text)
	if start := a.secrets.String(text[:shared]); strings.HasPrefix(a.result.Prompt, start) {
		a.sharedBytes = len(start)
	}
	return err
}

func (a *attempt) setUpPrompt(ctx context.Context, place *workspace.Place, texts workspace.Renderer) (b promptSetup, err error) {
	b.place, b.model = place, &model.Client{Gateway: a.gateway, Model: a.Prompt.Model, Settings: a.Prompt.Settings, Log: a.log}
	b.model.Gateway.Transport = a.secrets.Transport(b.model.Gateway.Transport)
	b.model.InSession = a.Prompt.KeepConversation
	b.model.SetFallback(a.Prompt.Fallback)
	if b.session, b.from, err = a.restoreSession(); err != nil {
		return b, err
	}
	a.recoverTurns(b.session, b.from)
	b.from = refuseOutdatedCalls(b.session, b.from, a.noteOthersChanges(ctx))
	b.saver = a.keeper.saver(ctx, b.session, a.copy)
	if b.system, err = texts.Render(ctx, a.Prompt.System); err == nil && a.Prompt.ProjectInstructions {
		before := len(b.system)
		b.system, err = a.withInstructions(ctx, b.system)
		b.instructionBytes = len(b.system) - before
	}
	if err != nil || len(a.Prompt.Skills) == 0 {
		return b, err
	}
	dir, err := a.stableDir("skills")
	if err == nil {
		b.skills, err = skills.Unpack(a.Prompt.Skills, dir)
	}
	return b, err
}

func (a *attempt) askBuiltin(ctx context.Context, b promptSetup) error {
	servers, err := mcp.Connect(ctx, a.Prompt.MCPServers, mcp.Host{Dir: b.place.Dir(), Env: b.place.Env, Secrets: a.secrets.Masker})
	if err != nil {
		return err
	}
	defer servers.Close()
	set := &tools.Set{Limit: tools.ResultLimit(a.Prompt.Model.ContextWindow), Log: a.log, Secrets: a.secrets.Masker}
	set.Tools = append(tools.Builtin(a.Prompt.Tools, b.place, set.Limit), servers.Tools...)
	if b.skills != nil {
		b.system, set.Tools = b.system+b.skills.ListingForTool(), append(set.Tools, b.skills.Tool())
	}
	return a.ask(ctx, b.system, &loop.Loop{
		Model: b.model, Tools: set, System: b.system, Conversation: b.session, From: b.from, Saver: b.saver,
		MaxTurns: a.Prompt.MaxTurns, AfterTools: a.checkProgress, Log: a.log,
	})
}

// checkProgress looks at the copy once, at the turn by which it must have changed.
func (a *attempt) checkProgress(ctx context.Context, turn int32) error {
	if a.Prompt.MaxIdleTurns == 0 || turn != a.Prompt.MaxIdleTurns {
		return nil
	}
	if changed, err := a.copy.Changed(ctx); changed || err != nil {
		return failure.Or(v1.ReasonWorkspaceError, err)
	}
	return failure.Newf(v1.ReasonNoProgress, "the model changed no file in %d turns: give it less to do, or raise maxIdleTurns", turn)
}

func (a *attempt) askHarness(ctx context.Context, b promptSetup) error {
	// Codex will not put its helper programs below the temporary directory.
	home, err := a.tempDirIn(a.host.env.Get("HOME"))
	if err != nil {
		return err
	}
	allowedDirs := []string{b.place.Root.Name()}
	if b.skills != nil {
		b.system += b.skills.ListingForFiles()
		allowedDirs = append(allowedDirs, b.skills.Dir())
	}
	return a.ask(ctx, b.system, &harness.Harness{
		Prompt: a.Prompt, System: b.system, Model: b.model, Conversation: b.session, From: b.from, Saver: b.saver,
		Dir: b.place.Dir(), Home: home, AllowedDirs: allowedDirs, Env: b.place.Env, InPod: a.host.inPod,
		Secrets: a.secrets.Masker, PrivateFiles: a.secrets.privateFiles,
	})
}

// ask gets the answer, and asks once more for one that does not fit the schema.
func (a *attempt) ask(ctx context.Context, system string, agent answerer) (err error) {
	var outputSchema *schema.Schema
	if len(a.Prompt.OutputSchema) > 0 {
		if outputSchema, err = schema.Compile(a.Prompt.OutputSchema); err != nil {
			return err
		}
		if a.earlier.Progress == nil {
			a.result.Prompt += outputSchema.Instruction()
		}
	}
	a.log.Transcript.System(system)
	message, err := a.firstMessage()
	for corrected := false; err == nil; corrected = true {
		a.recordQuestion(message)
		a.result.Output, err = agent.Ask(ctx, message)
		if a.result.Output = a.secrets.String(a.result.Output); len(a.result.Output) > protocol.MaxOutput {
			return tooLarge("the answer")
		}
		if err != nil || outputSchema == nil || a.signalled(a.Prompt.Signals.Ask) || a.signalled(a.Prompt.Signals.Halt) {
			break
		}
		var mismatch error
		a.result.JSON, mismatch = outputSchema.Check(a.result.Output)
		if mismatch == nil {
			break
		}
		if corrected {
			return failure.Newf(v1.ReasonSchemaMismatch, "the answer was asked for twice, and %w", mismatch)
		}
		a.log.Remarkf("asking for the answer again: %v", mismatch)
		message = conversation.Message{Text: schema.Correction(mismatch)}
	}
	return err
}

func (a *attempt) firstMessage() (conversation.Message, error) {
	switch message, continues := a.continuation(); {
	case continues:
		return message, nil
	case conversation.Blank(a.result.Prompt):
		return conversation.Message{}, failure.Newf(v1.ReasonModelError, "the prompt is empty once its placeholders are filled in, and no model takes that")
	}
	text := strings.Join(append([]string{a.result.Prompt}, a.reminders...), "\n\n")
	return conversation.Message{Text: text, Task: true, Shared: a.sharedBytes}, nil
}

func (a *attempt) signalled(prefix string) bool {
	_, found := protocol.Signal(a.result.Output, prefix)
	return found
}
