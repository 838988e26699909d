package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/model"
	"baton.dev/baton/internal/agent/proc"
)

// claudeTools are those of Claude Code's bare mode, where Edit also creates files.
var claudeTools = map[v1.Tool]string{v1.ToolRead: "Read", v1.ToolWrite: "Edit", v1.ToolEdit: "Edit", v1.ToolBash: "Bash"}

var errorTags = strings.NewReplacer("<tool_use_error>", "", "</tool_use_error>", "")

type claudeCode struct{}

func (claudeCode) prepare(h *Harness, relay *relay, session string) (proc.Command, error) {
	var tools []string
	for _, tool := range h.Prompt.Tools {
		if name := claudeTools[tool]; name != "" && !slices.Contains(tools, name) {
			tools = append(tools, name)
		}
	}
	// The file tools are not allowed outright. The mode lets them work in the named directories,
	// and what it would ask about, such as .git or any other place, is refused since nobody can answer.
	allowed := slices.DeleteFunc(slices.Clone(tools), func(name string) bool { return name != "Bash" })
	servers := map[string]any{}
	for name, spec := range h.Prompt.MCPServers {
		allowed = append(allowed, "mcp__"+name)
		server := map[string]any{"type": "http", "url": spec.URL, "headers": orEmpty(spec.Headers)}
		if len(spec.Command) > 0 {
			server = map[string]any{"command": spec.Command[0], "args": spec.Command[1:], "env": orEmpty(spec.Env)}
		}
		servers[name] = server
	}
	config, encodeErr := json.Marshal(map[string]any{"mcpServers": servers})
	configFile, writeErr := h.write("mcp.json", config)
	systemFile, err := h.write("system.txt", []byte(h.System))

	// Bare mode runs none of the workspace's hooks, and reads in no file that a prompt names.
	args := []string{
		"claude", "--print", "--bare", "--verbose", "--output-format=stream-json", "--setting-sources=user",
		"--model=" + h.Prompt.Model.ID, "--append-system-prompt-file=" + systemFile,
		"--permission-mode=acceptEdits", "--tools=" + strings.Join(tools, ","), "--allowedTools=" + strings.Join(allowed, ","),
		"--strict-mcp-config", "--mcp-config=" + configFile,
	}
	for _, dir := range h.AllowedDirs {
		args = append(args, "--add-dir="+dir)
	}
	for _, file := range h.PrivateFiles {
		// One more slash makes the rule's path an absolute one.
		args = append(args, "--disallowedTools=Read(/"+file+")")
	}
	if session != "" {
		args = append(args, "--resume="+session)
	}
	if effort := h.Prompt.Settings.Thinking; effort != "" {
		args = append(args, "--effort="+effort)
	}
	// Any of the user's own variables could lead it past the relay.
	env := h.Env.Without("ANTHROPIC_", "CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_", "CLAUDECODE=").With(
		"CLAUDE_CONFIG_DIR="+h.Home, "ANTHROPIC_BASE_URL="+relay.url, "ANTHROPIC_API_KEY="+relay.key,
		"CLAUDE_CODE_MAX_OUTPUT_TOKENS="+strconv.FormatInt(model.OutputCap(h.Prompt.Model, h.Prompt.Settings), 10),
		"CLAUDE_CODE_MAX_RETRIES=0", "API_TIMEOUT_MS="+strconv.Itoa(replyTimeoutMillis),
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
	)
	return proc.Command{Args: args, Env: bypassProxy(env)}, errors.Join(encodeErr, writeErr, err)
}

func (claudeCode) observe(h *Harness, event gjson.Result, outcome *outcome) {
	outcome.session = cmp.Or(event.Get("session_id").Str, outcome.session)
	switch event.Get("type").Str {
	case "assistant":
		for _, text := range event.Get(`message.content.#(type=="text")#.text`).Array() {
			h.recordReply(text.Str)
		}
		for _, call := range event.Get(`message.content.#(type=="tool_use")#`).Array() {
			input := call.Get("input")
			shown := toolCall{strings.ToLower(call.Get("name").Str), cmp.Or(input.Get("command").Str, input.Get("file_path").Str, input.Raw)}
			outcome.calls[call.Get("id").Str] = shown
			h.Model.Log.Tool(shown.tool, shown.detail)
			h.Model.Log.Transcript.Add(conversation.Call{ID: call.Get("id").Str, Tool: shown.tool, Input: input.Raw}.Made())
		}
	case "user":
		for _, result := range event.Get(`message.content.#(type=="tool_result")#`).Array() {
			id := result.Get("tool_use_id").Str
			call, known := outcome.calls[id]
			answered := conversation.Call{ID: id, Tool: call.tool, Result: textOf(result.Get("content")), Failed: result.Get("is_error").Bool()}
			h.Model.Log.Transcript.Add(answered.Answered())
			if known && answered.Failed {
				cause := cmp.Or(result.Get("content").Str, result.Get("content.0.text").Str)
				h.Model.Log.ToolFailed(call.tool, call.detail, errorTags.Replace(cause))
			}
			h.Model.Log.ToolEnded(outcome.calls[id].tool, outcome.calls[id].detail)
			delete(outcome.calls, id)
		}
	case "result":
		// The subtype says "success" even of a failure.
		outcome.finished = !event.Get("is_error").Bool()
		if outcome.finished {
			outcome.answer = event.Get("result").Str
		} else {
			outcome.errorText = cmp.Or(event.Get("result").Str, event.Get("errors").Raw)
		}
	}
}

func (claudeCode) journalPattern(session string) string { return "projects/*/" + session + ".jsonl" }

func orEmpty(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return values
}
