package tracing

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/run/runner"
	"baton.dev/baton/internal/spend/gateway"
)

// runTrace makes the spans of one run.
type runTrace struct {
	*Exporter
	workflow string
	// names are on each span, so that a search finds a run that is still under way.
	names []attribute.KeyValue
	// root is the run's own span, with the sampler's decision.
	root trace.SpanContext
}

// Trace gives a run's trace, or nil if it has none.
func (e *Exporter) Trace(ctx context.Context, run *v1.WorkflowRun, workflow string) runner.Trace {
	if e == nil {
		return nil
	}
	t := &runTrace{Exporter: e, workflow: workflow, names: namesOf(run)}
	id := traceID(run.OriginUID())
	t.root = trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: spanID(id, 0)})
	// The run's span is the last to be made, so this one, which never ends, asks the sampler in its place.
	_, probe := e.tracer.Start(withIDs(ctx, t.root), t.workflow, trace.WithNewRoot())
	if t.root = probe.SpanContext(); !t.root.IsSampled() {
		return nil
	}
	return t
}

// span is work that has ended.
type span struct {
	// own is zero for a span that is no parent.
	own, parent trace.SpanContext
	name        string
	kind        trace.SpanKind
	start, end  time.Time
	attributes  []attribute.KeyValue
	// errorType is empty unless the work failed. The message may quote a model or a command.
	errorType, message string
}

func (s *span) failWith(cause v1.Cause) { s.errorType, s.message = string(cause.Reason), cause.Message }

func (s *span) add(attributes ...attribute.KeyValue) {
	s.attributes = append(s.attributes, attributes...)
}

func (t *runTrace) send(s span) {
	ctx := withIDs(trace.ContextWithSpanContext(context.Background(), s.parent), s.own)
	_, made := t.tracer.Start(ctx, s.name,
		trace.WithSpanKind(s.kind), trace.WithTimestamp(s.start), trace.WithAttributes(t.names...), trace.WithAttributes(s.attributes...))
	if s.errorType != "" {
		made.SetAttributes(semconv.ErrorTypeKey.String(s.errorType))
		if t.content && s.message != "" {
			made.SetStatus(codes.Error, shorten(s.message))
		} else {
			made.SetStatus(codes.Error, s.errorType)
		}
	}
	made.End(trace.WithTimestamp(s.end))
}

func (t *runTrace) ofAttempt(id int32) trace.SpanContext {
	return t.root.WithSpanID(spanID(t.root.TraceID(), id))
}

func (t *runTrace) RunEnded(status *v1.WorkflowRunStatus) {
	for _, abandoned := range status.State.Abandoned {
		t.AttemptEnded(records.Abandoned(abandoned, status))
	}
	s := span{own: t.root, name: "invoke_workflow " + t.workflow, start: cmp.Or(status.StartedAt, status.FinishedAt).Time, end: status.FinishedAt.Time}
	s.add(semconv.GenAIOperationNameInvokeWorkflow, semconv.GenAIWorkflowName(t.workflow), keyPhase.String(string(status.Phase)))
	s.add(costOf(v1.Usage{Amount: status.Spend.Minus(status.Spend.Inherited), Unpriced: status.Spend.Unpriced})...)
	if status.Phase != v1.PhaseSucceeded {
		s.failWith(v1.Cause{Reason: status.Reason, Message: status.Message})
	}
	t.send(s)
}

func (t *runTrace) AttemptEnded(a *records.Attempt) {
	s := span{own: t.ofAttempt(a.ID), parent: t.root, name: "step " + a.Step, start: a.Started, end: a.Finished}
	s.add(keyStep.String(a.Step), keyPath.String(string(a.Path)), keyAttempt.Int(int(a.ID)), keyTry.Int(int(a.Try)))
	if a.Model != "" {
		s.name = "invoke_agent " + a.Step
		s.add(semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(a.Step))
		s.add(modelOf(a.Model)...)
		s.add(usageOf(a.Usage)...)
		if t.content {
			s.add(messagesOf(&a.Result)...)
		}
	}
	if a.Failure != nil {
		s.failWith(*a.Failure)
	}
	t.send(s)
	for _, use := range a.ToolUses {
		t.send(t.toolSpan(&s, use))
	}
}

func (t *runTrace) toolSpan(attempt *span, use protocol.ToolUse) span {
	s := span{parent: attempt.own, name: "execute_tool " + use.Tool, start: use.Started, end: cmp.Or(use.Finished, attempt.end)}
	s.add(semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(use.Tool))
	if t.content {
		s.add(keyToolSubject.String(use.Detail))
	}
	if use.Error != "" {
		s.errorType, s.message = "tool_error", use.Error
	}
	return s
}

func (t *runTrace) Called(attempt int32, call gateway.Report) {
	s := span{parent: t.ofAttempt(attempt), name: "chat " + call.Model.ID, kind: trace.SpanKindClient, start: call.Started, end: call.Finished}
	s.add(semconv.GenAIOperationNameChat)
	s.add(modelOf(call.Model.String())...)
	if call.Usage.Calls > 0 {
		s.add(usageOf(call.Usage)...)
	}
	if call.Failure != 0 {
		s.errorType = strconv.Itoa(call.Failure)
	}
	t.send(s)
}
