package harness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/conversation"
	"baton.dev/baton/internal/agent/proc"
)

// codexKey is the variable from which Codex takes the relay's key.
const codexKey = "CODEX_RELAY_KEY"

type codex struct{}

func (codex) prepare(h *Harness, relay *relay, session string) (proc.Command, error) {
	if !slices.Contains(h.Prompt.Tools, v1.ToolBash) {
		return proc.Command{}, errors.New("codex does all its work in a shell, which this step may not have: give its role the tool bash, and do not make it ReadOnly")
	}
	config := map[string]any{
		"model": h.Prompt.Model.ID, "model_provider": "baton", "developer_instructions": h.System,
		"approval_policy": "never", "sandbox_mode": "workspace-write", "web_search": "disabled",
		"check_for_update_on_startup": false, "analytics": map[string]any{"enabled": false},
		"features": map[string]any{"plugins": false},
		"model_providers": map[string]any{"baton": map[string]any{
			"name": "Baton", "base_url": relay.url + "/v1", "env_key": codexKey, "wire_api": "responses",
			"request_max_retries": 0, "stream_max_retries": 0, "stream_idle_timeout_ms": replyTimeoutMillis,
		}},
		"mcp_servers": codexServers(h),
		// System has the project's instructions, as they were before any step could change them.
		"project_doc_max_bytes": 0,
	}
	if h.InPod {
		config["sandbox_mode"] = "danger-full-access"
	}
	if effort := h.Prompt.Settings.Thinking; effort != "" {
		config["model_reasoning_effort"] = effort
	}
	if window := h.Prompt.Model.ContextWindow; window > 0 {
		config["model_context_window"] = window
	}
	encoded, err := toml.Marshal(config)
	if err == nil {
		_, err = h.write("config.toml", encoded)
	}
	args := []string{"codex", "exec", "--strict-config", "--json", "--skip-git-repo-check"}
	if session != "" {
		args = append(args, "resume", session)
	}
	env := h.Env.Without("OPENAI_", "CODEX_").With("CODEX_HOME="+h.Home, codexKey+"="+relay.key)
	return proc.Command{Args: append(args, "-"), Env: bypassProxy(env)}, err
}

func codexServers(h *Harness) map[string]any {
	servers := map[string]any{}
	for name, spec := range h.Prompt.MCPServers {
		server := map[string]any{"url": spec.URL, "http_headers": spec.Headers}
		if len(spec.Command) > 0 {
			server = map[string]any{"command": spec.Command[0], "args": spec.Command[1:], "env": spec.Env}
		}
		server["required"], server["default_tools_approval_mode"] = true, "approve"
		servers[name] = server
	}
	return servers
}

func (codex) observe(h *Harness, event gjson.Result, outcome *outcome) {
	item := event.Get("item")
	switch event.Get("type").Str + " " + item.Get("type").Str {
	case "thread.started ":
		outcome.session = event.Get("thread_id").Str
	case "item.started command_execution", "item.started mcp_tool_call":
		codexCall(h, item, outcome)
	case "item.completed command_execution", "item.completed mcp_tool_call", "item.completed file_change":
		call := codexCall(h, item, outcome)
		defer h.Model.Log.ToolEnded(call.tool, call.detail)
		delete(outcome.calls, item.Get("id").Str)
		answered := conversation.Call{ID: item.Get("id").Str, Tool: call.tool, Result: item.Get("aggregated_output").Str + textOf(item.Get("result.content"))}
		if status := item.Get("status").Str; status == "failed" || status == "declined" {
			if code := item.Get("exit_code").Int(); code > 0 {
				status = fmt.Sprint("exit status ", code)
			}
			h.Model.Log.ToolFailed(call.tool, call.detail, cmp.Or(item.Get("error.message").Str, item.Get("result.content.0.text").Str, status))
			answered.Result, answered.Failed = strings.TrimSpace(answered.Result+"\nError: "+cmp.Or(item.Get("error.message").Str, status)), true
		}
		h.Model.Log.Transcript.Add(answered.Answered())
	case "item.completed agent_message":
		outcome.answer = item.Get("text").Str
		h.recordReply(outcome.answer)
	case "turn.completed ":
		outcome.finished = true
	case "turn.failed ", "error ":
		outcome.errorText = cmp.Or(event.Get("error.message").Str, event.Get("message").Str)
	}
}

// codexCall records a call when it is first seen, which for some is when they have ended.
func codexCall(h *Harness, item gjson.Result, outcome *outcome) toolCall {
	call, seen := outcome.calls[item.Get("id").Str]
	if seen {
		return call
	}
	input := item.Get("arguments").Raw
	switch item.Get("type").Str {
	case "command_execution":
		call, input = toolCall{string(v1.ToolBash), item.Get("command").Str}, item.Get("{command}").Raw
	case "file_change":
		call, input = toolCall{string(v1.ToolEdit), item.Get("changes.0.path").Str}, item.Get("{changes}").Raw
	default:
		call = toolCall{item.Get("server").Str + "__" + item.Get("tool").Str, input}
	}
	outcome.calls[item.Get("id").Str] = call
	h.Model.Log.Tool(call.tool, call.detail)
	h.Model.Log.Transcript.Add(conversation.Call{ID: item.Get("id").Str, Tool: call.tool, Input: input}.Made())
	return call
}

func (codex) journalPattern(session string) string {
	return "sessions/*/*/*/rollout-*" + session + ".jsonl"
}
