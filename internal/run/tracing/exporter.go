// Package tracing sends a trace of each run to an OpenTelemetry collector, by version 1.41 of the
// conventions for generative AI.
//
// A span is made when its work has ended, from what the run has stored, and its id follows from the
// run. So no process holds an open span, and whichever drives the run adds to the same trace.
package tracing

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

const (
	// closeTime is the longest that a collector can delay an exit.
	closeTime = 2 * time.Second
	// batchDelay is shorter than the SDK's, since a process that is killed loses what it has not sent.
	batchDelay = time.Second
	// queueSize has room for the tools of several long attempts that end together.
	queueSize = 8192
	// contentBatch keeps a batch with prompts below the 4 MiB that a collector takes over gRPC.
	contentBatch = 64
)

// Exporter sends the spans of one process in the background. A nil Exporter sends none.
type Exporter struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	sender   *sender
	// content says that spans may have prompts, outputs and messages.
	content bool
}

// FromEnv returns nil unless the OTEL_ variables ask for traces. It makes no request. What goes
// wrong, now or later, is passed to warn and fails no run.
func FromEnv(ctx context.Context, getenv func(string) string, warn func(error)) *Exporter {
	client, err := settings(getenv).newClient()
	var otlp *otlptrace.Exporter
	if client != nil && err == nil {
		otlp, err = otlptrace.New(ctx, client)
	}
	if err != nil {
		warn(fmt.Errorf("no traces are sent: %w", err))
	}
	if otlp == nil {
		return nil
	}
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("baton")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		warn(fmt.Errorf("reading OTEL_RESOURCE_ATTRIBUTES: %w", err))
	}
	e := &Exporter{sender: &sender{SpanExporter: otlp, warn: warn}, content: isTrue(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))}
	e.provider = sdk.NewTracerProvider(sdk.WithBatcher(e.sender, e.batching(getenv)...), sdk.WithResource(service), sdk.WithIDGenerator(givenIDs{}))
	e.tracer = e.provider.Tracer("baton.dev/baton", trace.WithSchemaURL(semconv.SchemaURL))
	return e
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// batching has Baton's defaults for what the variables leave unset.
func (e *Exporter) batching(getenv func(string) string) (options []sdk.BatchSpanProcessorOption) {
	if getenv("OTEL_BSP_SCHEDULE_DELAY") == "" {
		options = append(options, sdk.WithBatchTimeout(batchDelay))
	}
	if getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		options = append(options, sdk.WithMaxQueueSize(queueSize))
	}
	if getenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE") == "" && e.content {
		options = append(options, sdk.WithMaxExportBatchSize(contentBatch))
	}
	return options
}

// Close sends the spans that are left, unless that takes long.
func (e *Exporter) Close(ctx context.Context) {
	if e == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTime)
	defer cancel()
	if e.provider.Shutdown(ctx) != nil {
		e.sender.note(fmt.Errorf("the collector did not take them within %s", closeTime))
	}
}

// sender warns once of each outage of the collector. The SDK would print each failure.
type sender struct {
	sdk.SpanExporter
	warn    func(error)
	failing atomic.Bool
}

func (s *sender) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	s.note(s.SpanExporter.ExportSpans(ctx, spans))
	return nil
}

func (s *sender) note(err error) {
	if wasFailing := s.failing.Swap(err != nil); err != nil && !wasFailing {
		s.warn(fmt.Errorf("some spans were not sent: %w", err))
	}
}
