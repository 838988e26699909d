package tracing

import (
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/clip"
	"baton.dev/baton/internal/protocol"
)

// The attributes that the conventions lack.
const (
	keyRun         attribute.Key = "baton.run.name"
	keyPhase       attribute.Key = "baton.run.phase"
	keyStep        attribute.Key = "baton.step.name"
	keyPath        attribute.Key = "baton.step.path"
	keyAttempt     attribute.Key = "baton.attempt.id"
	keyTry         attribute.Key = "baton.attempt.try"
	keyToolSubject attribute.Key = "baton.tool.subject"
	keyCost        attribute.Key = "baton.cost.usd"
	keyEstimated   attribute.Key = "baton.usage.estimated"
)

// maxText bounds a prompt or an output in a span. The run's records have all of it.
const maxText = 16 << 10

// providerNames has those that the conventions spell otherwise.
var providerNames = map[string]attribute.KeyValue{
	"azure": semconv.GenAIProviderNameAzureAIOpenAI, "bedrock": semconv.GenAIProviderNameAWSBedrock,
	"gemini": semconv.GenAIProviderNameGCPGemini, "vertex": semconv.GenAIProviderNameGCPVertexAI,
	"mistral": semconv.GenAIProviderNameMistralAI, "xai": semconv.GenAIProviderNameXAI,
}

func namesOf(run *v1.WorkflowRun) []attribute.KeyValue {
	names := []attribute.KeyValue{keyRun.String(run.Name)}
	if run.Namespace != "" {
		names = append(names, semconv.K8SNamespaceName(run.Namespace))
	}
	return names
}

// modelOf takes a model's full name.
func modelOf(name string) []attribute.KeyValue {
	provider, id, _ := strings.Cut(name, ":")
	known, found := providerNames[provider]
	if !found {
		known = semconv.GenAIProviderNameKey.String(provider)
	}
	return []attribute.KeyValue{known, semconv.GenAIRequestModel(id)}
}

// usageOf counts cached tokens as input and reasoning as output, as the conventions do.
func usageOf(usage v1.Usage) []attribute.KeyValue {
	return append(costOf(usage),
		semconv.GenAIUsageInputTokensKey.Int64(usage.InputTokens+usage.CacheReadTokens+usage.CacheWriteTokens),
		semconv.GenAIUsageOutputTokensKey.Int64(usage.OutputTokens+usage.ReasoningTokens),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(usage.CacheReadTokens),
		semconv.GenAIUsageCacheCreationInputTokensKey.Int64(usage.CacheWriteTokens),
		semconv.GenAIUsageReasoningOutputTokensKey.Int64(usage.ReasoningTokens),
	)
}

func costOf(usage v1.Usage) (attributes []attribute.KeyValue) {
	if !usage.Unpriced {
		attributes = append(attributes, keyCost.Float64(usage.USD.Dollars()))
	}
	if usage.Estimated {
		attributes = append(attributes, keyEstimated.Bool(true))
	}
	return attributes
}

type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

// messagesOf gives the prompt and the answer, which the agent has masked.
func messagesOf(result *protocol.Result) []attribute.KeyValue {
	list := func(role, text, finish string) string {
		data, _ := json.Marshal([]message{{role, []part{{"text", shorten(text)}}, finish}}) // It holds only strings.
		return string(data)
	}
	finish := "stop"
	if result.Failure != nil {
		finish = "error"
	}
	return []attribute.KeyValue{
		semconv.GenAIInputMessagesKey.String(list("user", result.Prompt, "")),
		semconv.GenAIOutputMessagesKey.String(list("assistant", result.Output, finish)),
	}
}

// shorten also mends the encoding, since one invalid string would fail a whole batch.
func shorten(text string) string { return strings.ToValidUTF8(clip.Middle(text, maxText), "\uFFFD") }
