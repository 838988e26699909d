package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"baton.dev/baton/test/collector"
)

// traced takes two processes, since it waits for a person.
var traced = flow(`
steps:
- {name: plan, prompt: "Plan private-prompt {{input}}"}
- {name: check, approval: {}, run: "echo private-output >&2; exit 1"}`)

const tracedScript = `
replies:
- step: plan
  turns:
  - {tools: [{name: bash, args: {command: "echo private-command"}}, {name: bash, args: {command: "exit 3"}}], usage: {input: 100, output: 10}}
  - {text: private-answer, usage: {input: 200, output: 20}}`

const tracedOutline = `invoke_workflow flow: CommandFailed
  invoke_agent plan
    chat default
    execute_tool bash
    execute_tool bash: tool_error
    chat default
  step check: CommandFailed
`

func newTracedFixture(t *testing.T) *fixture {
	t.Helper()
	return newFixture(t, "flow.yaml", traced, "script.yaml", tracedScript)
}

func (f *fixture) runTraced(env ...string) *process {
	f.Helper()
	f.env = append(f.env, env...)
	first := f.baton(3, "run", "flow.yaml", "--script", "script.yaml", "now")
	f.baton(1, "approve", f.run())
	return first
}

func (f *fixture) collect(env ...string) []collector.Span {
	f.Helper()
	c := collector.Start()
	defer c.Close()
	f.runTraced(append(env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL)...)
	return c.Spans()
}

func attributesOf(spans []collector.Span, name string) map[string]string {
	return spans[slices.IndexFunc(spans, func(s collector.Span) bool { return s.Name == name })].Attributes
}

func TestARunIsOneTraceWithoutItsTexts(t *testing.T) {
	f, g := newTracedFixture(t), NewWithT(t)
	spans := f.collect()
	f.equal(collector.Outline(spans), tracedOutline)
	g.Expect(fmt.Sprint(spans)).NotTo(ContainSubstring("private"))
	g.Expect(spans).To(HaveEach(HaveField("Attributes", And(HaveKeyWithValue("service.name", "baton"), HaveKeyWithValue("baton.run.name", f.run())))))
	g.Expect(spans).To(HaveEach(Satisfy(func(s collector.Span) bool { return s.Start > 0 && s.End > s.Start })))
	g.Expect(attributesOf(spans, "chat default")).To(And(HaveKeyWithValue("gen_ai.operation.name", "chat"), HaveKeyWithValue("gen_ai.usage.input_tokens", "100")))
	g.Expect(attributesOf(spans, "invoke_agent plan")).To(HaveKeyWithValue("gen_ai.usage.output_tokens", "30"))
}

func TestATraceHasMaskedTextsIfAsked(t *testing.T) {
	f, g := newTracedFixture(t), NewWithT(t)
	spans := f.collect("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_SERVICE_NAME=mine", "API_TOKEN=private-answer")
	g.Expect(attributesOf(spans, "invoke_agent plan")).To(And(
		HaveKeyWithValue("service.name", "mine"),
		HaveKeyWithValue("gen_ai.input.messages", MatchJSON(`[{"role": "user", "parts": [{"type": "text", "content": "Plan private-prompt now"}]}]`)),
		HaveKeyWithValue("gen_ai.output.messages", ContainSubstring(`"finish_reason":"stop"`)),
	))
	g.Expect(fmt.Sprint(spans)).To(And(ContainSubstring("private-command"), ContainSubstring("private-output"), Not(ContainSubstring("private-answer"))))
}

func TestARunThatIsNotSampledHasNoSpan(t *testing.T) {
	NewWithT(t).Expect(newTracedFixture(t).collect("OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0")).To(BeEmpty())
}

func TestACollectorThatNeverAnswersFailsNoRun(t *testing.T) {
	f, over := newTracedFixture(t), make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-over }))
	defer silent.Close()
	defer close(over)
	f.runTraced("OTEL_EXPORTER_OTLP_ENDPOINT="+silent.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000").says("some spans were not sent")
}

func TestJaegerShowsARunAsOneTrace(t *testing.T) {
	if collector.JaegerProgram == "" {
		t.Skip("set JAEGER to Jaeger's all-in-one, or use make test-jaeger")
	}
	jaeger, err := collector.StartJaeger(t.Context())
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(jaeger.Stop)
	for protocol, endpoint := range jaeger.Endpoints {
		service := strings.ReplaceAll(protocol, "/", "-")
		t.Run(service, func(t *testing.T) {
			newTracedFixture(t).runTraced("OTEL_EXPORTER_OTLP_ENDPOINT="+endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_SERVICE_NAME="+service)
			NewWithT(t).Eventually(jaeger.Spans).WithArguments(t.Context(), service).Within(time.Minute).Should(WithTransform(collector.Outline, Equal(tracedOutline)))
		})
	}
}
