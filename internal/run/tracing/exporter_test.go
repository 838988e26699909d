package tracing

import (
	"testing"

	. "github.com/onsi/gomega"
	"go.opentelemetry.io/otel/attribute"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestWhichVariablesTurnTracesOn(t *testing.T) {
	const endpoint, url = "OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1"
	for name, tc := range map[string]struct {
		env     map[string]string
		on      bool
		problem string
	}{
		"none":                    {},
		"a service's name alone":  {env: map[string]string{"OTEL_SERVICE_NAME": "x"}},
		"an endpoint":             {env: map[string]string{endpoint: url}, on: true},
		"an endpoint for traces":  {env: map[string]string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": url}, on: true},
		"the exporter":            {env: map[string]string{"OTEL_TRACES_EXPORTER": "console,otlp"}, on: true},
		"no exporter":             {env: map[string]string{endpoint: url, "OTEL_TRACES_EXPORTER": "none"}},
		"a disabled SDK":          {env: map[string]string{endpoint: url, "OTEL_SDK_DISABLED": "TRUE"}},
		"another exporter":        {env: map[string]string{"OTEL_TRACES_EXPORTER": "zipkin"}, problem: "only otlp"},
		"another protocol":        {env: map[string]string{endpoint: url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json"}, problem: "only http/protobuf and grpc"},
		"a header with no value":  {env: map[string]string{endpoint: url, "OTEL_EXPORTER_OTLP_HEADERS": "token"}, problem: "HEADERS must be a list"},
		"a timeout with a unit":   {env: map[string]string{endpoint: url, "OTEL_EXPORTER_OTLP_TIMEOUT": "5s"}, problem: "milliseconds"},
		"an endpoint with no URL": {env: map[string]string{endpoint: "127.0.0.1:1"}, problem: "must start with http://"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			client, err := settings(func(name string) string { return tc.env[name] }).newClient()
			g.Expect(client != nil).To(Equal(tc.on))
			if tc.problem == "" {
				g.Expect(err).NotTo(HaveOccurred())
			} else {
				g.Expect(err).To(MatchError(ContainSubstring(tc.problem)))
			}
		})
	}
}

func TestUsageIsCountedAsTheConventionsAsk(t *testing.T) {
	usage := v1.Usage{InputTokens: 1, CacheReadTokens: 20, CacheWriteTokens: 300, OutputTokens: 4, ReasoningTokens: 50, Unpriced: true}
	NewWithT(t).Expect(append(usageOf(usage), modelOf("bedrock:claude-v1:0")...)).To(ConsistOf(
		attribute.Int("gen_ai.usage.input_tokens", 321), attribute.Int("gen_ai.usage.output_tokens", 54),
		attribute.Int("gen_ai.usage.cache_read.input_tokens", 20), attribute.Int("gen_ai.usage.cache_creation.input_tokens", 300),
		attribute.Int("gen_ai.usage.reasoning.output_tokens", 50),
		attribute.String("gen_ai.provider.name", "aws.bedrock"), attribute.String("gen_ai.request.model", "claude-v1:0"),
	))
}
