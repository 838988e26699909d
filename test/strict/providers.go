package strict

import (
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"
)

// Provider is how one provider behaves. docs/verification.md names the sources.
type Provider struct {
	// Title names the case, Name the provider, and Model an id that it serves.
	Title, Name, Model string
	// Images says whether the model is known to take them.
	Images bool
	// Unforeseeable says that only a refusal can show what the server lacks.
	Unforeseeable bool
	// PassesMarks says that the server takes Claude's cache marks on chat completions.
	PassesMarks bool
	// Base is the path of the base URL, if that is not /v1 for OpenAI's protocols.
	Base string

	endpoints []string
	counter   *counter
	// tooLong refuses a request of SIZE tokens in a WINDOW. Without it, the request is truncated in silence.
	tooLong string
	// countsCap says that the output cap has to fit the window too.
	countsCap bool
	errorBody func(message string) any
	// callID is a format for a number.
	callID                     string
	noCache, reasoningIsOutput bool
	// bindsThinking says that a thinking block is valid only after all that came before it.
	bindsThinking bool

	// The rest is for chat completions.
	rules         []chatRule
	thoughtDeltas func(thought string) []object
	callFragments func(turn Turn, index int, call Call) []object
	callReason    string
	usageUnasked  bool
	// filters adds the chunks of Azure's content filter, which have no choice or no delta.
	filters   bool
	editUsage func(usage object, used Bill)
}

const (
	openAITooLong    = "This model's maximum context length is WINDOW tokens. However, your messages resulted in SIZE tokens."
	responsesTooLong = "Your input exceeds the context window of this model. Please adjust your input and try again."
	claudeTooLong    = "prompt is too long: SIZE tokens > WINDOW maximum"
	badSignature     = "messages.1.content.0: Invalid `signature` in `thinking` block"
)

var (
	onlyChat       = []string{"completions"}
	refusesOldCap  = refusesField("max_tokens", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	refusesImages  = refusesField(`messages.#.content.#(type=="image_url")|0`, "this model does not support image input")
	refusesNewCap  = refusesField("max_completion_tokens", "max_completion_tokens: Extra inputs are not permitted")
	mistralsCallID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)
)

// Providers are all the mocks.
var Providers = []Provider{
	{
		Title: "OpenAI", Name: "openai", Model: "gpt-5.6-terra", Images: true, endpoints: []string{"responses", "completions"},
		tooLong: responsesTooLong, rules: gpt56Rules, counter: responsesCounter,
	},
	{Title: "OpenAI behind a proxy for chat", Name: "openai", Model: "gpt-5-mini", Images: true, endpoints: onlyChat, tooLong: openAITooLong, rules: []chatRule{refusesOldCap}},
	{
		Title: "gpt-5.6 behind a proxy for chat", Name: "openai", Model: "gpt-5.6-terra", Images: true, Unforeseeable: true,
		endpoints: onlyChat, tooLong: openAITooLong, rules: gpt56Rules,
	},
	{Title: "Azure", Name: "azure", Model: "prod-chat", endpoints: onlyChat, tooLong: openAITooLong, rules: []chatRule{refusesOldCap}, filters: true},
	{
		Title: "Anthropic", Name: "anthropic", Model: "claude-sonnet-4-6", Images: true, endpoints: []string{"messages"},
		tooLong: claudeTooLong, callID: "toolu_%024d", reasoningIsOutput: true, counter: messagesCounter,
	},
	{
		Title: "Anthropic with bound thinking", Name: "anthropic", Model: "claude-fable-5-1", Images: true, endpoints: []string{"messages"},
		tooLong: claudeTooLong, callID: "toolu_%024d", reasoningIsOutput: true, bindsThinking: true, counter: messagesCounter,
	},
	{
		Title: "Claude behind a proxy that takes no marks", Name: "proxy", Model: "claude-sonnet-4-6", Images: true, Unforeseeable: true,
		endpoints: onlyChat, tooLong: claudeTooLong, noCache: true,
		rules: []chatRule{refusesField("messages.#.content.#.cache_control|@flatten|0", "messages.0.content.0.cache_control: Extra inputs are not permitted")},
	},
	{
		Title: "Gemini", Name: "gemini", Model: "gemini-3.7-flash", Images: true, Base: "/v1beta/openai", endpoints: onlyChat, counter: geminiCounter,
		tooLong: "The input token count (SIZE) exceeds the maximum number of tokens allowed (WINDOW).",
		errorBody: func(message string) any {
			return []object{{"error": object{"code": 400, "status": "INVALID_ARGUMENT", "message": message}}}
		},
		callFragments: geminiCall, callReason: "stop", usageUnasked: true, reasoningIsOutput: true,
		rules: []chatRule{
			geminiSignatures, refusesField("store", `Unknown name "store": Cannot find field.`),
			wantsBack(geminiSignature, func(thought string) any { return Sign(thought) }, "Corrupted thought signature."),
		},
	},
	{
		Title: "Groq", Name: "groq", Model: "openai/gpt-oss-120b", endpoints: onlyChat,
		tooLong: "Please reduce the length of the messages or completion.", thoughtDeltas: thoughtIn("reasoning"), usageUnasked: true,
		rules: []chatRule{
			refusesImages,
			refusesField("messages.#.reasoning_content|0", "for 'role:assistant' the following must be satisfied[(property 'reasoning_content' is unsupported)]"),
			refusesField("messages.#.reasoning|0", "for 'role:assistant' the following must be satisfied[(property 'reasoning' is unsupported, did you mean 'role'?)]"),
		},
	},
	{
		Title: "Mistral", Name: "mistral", Model: "mistral-medium-3-5", endpoints: onlyChat,
		tooLong: "Prompt contains SIZE tokens, too large for model with WINDOW maximum context length",
		errorBody: func(message string) any {
			return object{"object": "error", "type": "invalid_request_error", "message": message}
		},
		callID: "M%08d", callFragments: wholeCall, usageUnasked: true, reasoningIsOutput: true,
		thoughtDeltas: func(thought string) (deltas []object) {
			for _, half := range halves(thought) {
				deltas = append(deltas, object{"content": []any{mistralThinking(half)}})
			}
			return deltas
		},
		rules: []chatRule{
			alternates, mistralCallIDs, refusesNewCap, wantsBack("content.0", mistralThinking, "the reply has lost its reasoning"),
			refusesField("stream_options", "stream_options: Extra inputs are not permitted"),
			refusesField("messages.#.reasoning_content|0", "reasoning_content: Extra inputs are not permitted"),
		},
	},
	{
		Title: "DeepSeek", Name: "deepseek", Model: "deepseek-v4-pro", endpoints: onlyChat, countsCap: true,
		tooLong:       "This model's maximum context length is WINDOW tokens. However, you requested SIZE tokens (some in the messages, the rest in the completion).",
		thoughtDeltas: thoughtIn("reasoning_content"),
		rules:         []chatRule{refusesImages, deepSeekReasoning, wantsBack("reasoning_content", asText, "the reply has lost its reasoning")},
		editUsage: func(usage object, used Bill) {
			usage["prompt_cache_hit_tokens"], usage["prompt_cache_miss_tokens"] = used.CacheRead, used.Input
		},
	},
	{
		Title: "OpenRouter", Name: "openrouter", Model: "anthropic/claude-sonnet-4.6", Images: true, PassesMarks: true, endpoints: onlyChat,
		tooLong: claudeTooLong,
		errorBody: func(message string) any {
			raw := encode(object{"type": "error", "error": object{"message": message}})
			return object{"error": object{"code": 400, "message": "Provider returned error", "metadata": object{"raw": raw}}}
		},
		thoughtDeltas: signedThought("reasoning", "reasoning_details", openRouterDetail), usageUnasked: true,
		rules: []chatRule{passesMarks(false), wantsBack("reasoning_details", signedBlock(openRouterDetail), badSignature)},
		editUsage: func(usage object, used Bill) {
			usage["cost"], usage["prompt_tokens_details"] = float64(used.Cost())/1e9, object{"cached_tokens": used.CacheRead, "cache_write_tokens": used.CacheWrite}
		},
	},
	{
		Title: "xAI", Name: "xai", Model: "grok-4.20", Images: true, endpoints: onlyChat,
		tooLong:       "This model's maximum prompt length is WINDOW but the request contains SIZE tokens.",
		errorBody:     func(message string) any { return object{"code": "invalid-argument", "error": message} },
		thoughtDeltas: thoughtIn("reasoning_content"),
		rules:         []chatRule{refusesField("reasoning_effort", "Model grok-4.20 does not support parameter reasoningEffort.")},
		editUsage:     func(usage object, used Bill) { usage["completion_tokens"] = used.Output },
	},
	{
		Title: "Ollama", Name: "ollama", Model: "qwen3:8b", endpoints: onlyChat,
		thoughtDeltas: thoughtIn("reasoning"), callFragments: wholeCall, noCache: true, reasoningIsOutput: true,
		rules: []chatRule{refusesImages, wantsBack("reasoning", asText, "the reply has lost its reasoning")},
	},
	{
		Title: "vLLM", Name: "vllm", Model: "MiniMaxAI/MiniMax-M2", endpoints: onlyChat, counter: vLLMCounter, countsCap: true,
		tooLong:       "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is WINDOW tokens and your request has SIZE tokens.",
		thoughtDeltas: thoughtIn("reasoning"), reasoningIsOutput: true,
		rules: []chatRule{refusesImages, alternates, wantsBack("reasoning", asText, "the reply has lost its reasoning")},
	},
	{
		Title: "llama.cpp", Name: "llama.cpp", Model: "model.gguf", endpoints: onlyChat, counter: llamaCppCounter,
		tooLong: "request (SIZE tokens) exceeds the available context size (WINDOW tokens), try increasing it",
		thoughtDeltas: func(thought string) []object {
			return thoughtIn("content")("<think>\n" + thought + "\n</think>\n\n")
		},
		reasoningIsOutput: true, rules: []chatRule{refusesImages, alternates},
	},
	{
		Title: "LiteLLM", Name: "litellm", Model: "claude-sonnet-4-6", Images: true, PassesMarks: true, endpoints: onlyChat,
		tooLong:       "litellm.ContextWindowExceededError: AnthropicError - prompt is too long: SIZE tokens > WINDOW maximum",
		thoughtDeltas: signedThought("reasoning_content", "thinking_blocks", liteLLMBlock),
		rules:         []chatRule{passesMarks(true), wantsBack("thinking_blocks", signedBlock(liteLLMBlock), badSignature)},
		editUsage: func(usage object, used Bill) {
			usage["cache_creation_input_tokens"], usage["cache_read_input_tokens"] = used.CacheWrite, used.CacheRead
		},
	},
}

var gpt56Rules = []chatRule{refusesOldCap, func(_ *Server, r *request) string {
	if r.Get("tools").Exists() && r.Get("reasoning_effort").Str != "none" {
		return "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. " +
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'."
	}
	return ""
}}

const geminiSignature = "tool_calls.0.extra_content.google.thought_signature"

// geminiCall has no index, and only the first of a reply is signed.
func geminiCall(turn Turn, index int, call Call) []object {
	fragments := wholeCall(turn, index, call)
	delete(fragments[0], "index")
	if index == 0 {
		fragments[0]["extra_content"] = object{"google": object{"thought_signature": Sign(turn.Thought)}}
	}
	return fragments
}

// geminiSignatures looks only at the replies since the user last spoke.
func geminiSignatures(_ *Server, r *request) (refusal string) {
	for _, message := range r.Get("messages").Array() {
		if message.Get("role").Str == "user" {
			refusal = ""
		} else if message.Get("tool_calls").Exists() && !message.Get(geminiSignature).Exists() {
			refusal = "Function call is missing a thought_signature in functionCall parts."
		}
	}
	return refusal
}

func mistralThinking(thought string) any {
	return object{"type": "thinking", "thinking": []object{{"type": "text", "text": thought}}}
}

func mistralCallIDs(_ *Server, r *request) string {
	for _, id := range r.Get("messages.#.tool_calls.#.id|@flatten").Array() {
		if !mistralsCallID.MatchString(id.Str) {
			return fmt.Sprintf("Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9.", id.Str)
		}
	}
	return ""
}

func deepSeekReasoning(_ *Server, r *request) string {
	for _, reply := range r.Get(`messages.#(role=="assistant")#`).Array() {
		if r.Get("tools").Exists() && reply.Get("reasoning_content").Type != gjson.String {
			return "The `reasoning_content` in the thinking mode must be passed back to the API."
		}
	}
	return ""
}

func openRouterDetail(text, signature string) object {
	return object{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, "text": text, "signature": signature}
}

func liteLLMBlock(text, signature string) object {
	return object{"type": "thinking", "thinking": text, "signature": signature}
}

// signedThought streams Claude's thinking through a proxy: as text, and as fragments of a block, of
// which the last has the signature.
func signedThought(textField, blockField string, block func(text, signature string) object) func(string) []object {
	return func(thought string) (deltas []object) {
		for _, half := range halves(thought) {
			deltas = append(deltas, object{textField: half, blockField: []object{block(half, "")}})
		}
		return append(deltas, object{blockField: []object{block("", Sign(thought))}})
	}
}

func signedBlock(block func(text, signature string) object) func(string) any {
	return func(thought string) any { return []object{block(thought, Sign(thought))} }
}
