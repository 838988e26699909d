package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/types"
)

// traceID is a hash, since a sampler takes its bits for random, and some of a UID's are fixed.
func traceID(run types.UID) trace.TraceID {
	sum := sha256.Sum256([]byte(run))
	return trace.TraceID(sum[:len(trace.TraceID{})])
}

// spanID is that of an attempt, or with 0 that of the run.
func spanID(run trace.TraceID, attempt int32) trace.SpanID {
	sum := sha256.Sum256(fmt.Append(run[:], attempt))
	return trace.SpanID(sum[:len(trace.SpanID{})])
}

// givenIDs takes a span's ids from its context, and makes up the span's own if there are none.
type givenIDs struct{}

type idsKey struct{}

func withIDs(ctx context.Context, ids trace.SpanContext) context.Context {
	return context.WithValue(ctx, idsKey{}, ids)
}

func (givenIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	ids, _ := ctx.Value(idsKey{}).(trace.SpanContext)
	return ids.TraceID(), ids.SpanID()
}

func (g givenIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := g.NewIDs(ctx)
	if !id.IsValid() {
		_, _ = rand.Read(id[:]) // It never fails.
	}
	return id
}
