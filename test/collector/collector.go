// Package collector receives traces over OTLP on the loopback interface, and keeps them for a test.
package collector

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	service "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Span is what tests look at.
type Span struct {
	Trace, ID, Parent string
	Name, Status      string
	Start, End        uint64
	// Attributes include those of the resource.
	Attributes map[string]string
}

// Collector takes both HTTP and gRPC at its URL.
type Collector struct {
	service.UnimplementedTraceServiceServer
	*httptest.Server

	mu    sync.Mutex
	spans []Span
}

// Start returns a collector that is listening.
func Start() *Collector {
	c, rpc, mux := &Collector{}, grpc.NewServer(), http.NewServeMux()
	service.RegisterTraceServiceServer(rpc, c)
	mux.Handle("/", rpc)
	mux.HandleFunc("POST /v1/traces", c.post)
	c.Server = httptest.NewUnstartedServer(mux)
	c.Config.Protocols = new(http.Protocols)
	c.Config.Protocols.SetHTTP1(true)
	c.Config.Protocols.SetUnencryptedHTTP2(true)
	c.Start()
	return c
}

func (c *Collector) post(w http.ResponseWriter, r *http.Request) {
	var request service.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	_, _ = c.Export(r.Context(), &request) // It cannot fail.
}

// Export is the method of the gRPC service.
func (c *Collector) Export(_ context.Context, request *service.ExportTraceServiceRequest) (*service.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				c.spans = append(c.spans, Span{
					Trace: hex.EncodeToString(s.GetTraceId()), ID: hex.EncodeToString(s.GetSpanId()), Parent: hex.EncodeToString(s.GetParentSpanId()),
					Name: s.GetName(), Status: s.GetStatus().GetMessage(), Start: s.GetStartTimeUnixNano(), End: s.GetEndTimeUnixNano(),
					Attributes: asText(slices.Concat(resource.GetResource().GetAttributes(), s.GetAttributes())),
				})
			}
		}
	}
	return &service.ExportTraceServiceResponse{}, nil
}

func asText(attributes []*common.KeyValue) map[string]string {
	texts := map[string]string{}
	for _, attribute := range attributes {
		for _, value := range attribute.GetValue().ProtoReflect().Range {
			texts[attribute.GetKey()] = value.String()
		}
	}
	return texts
}

// Spans are all that have come so far.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Outline has a line for each span, indented under its parent and in the order of their starts. A span
// whose parent is not in its trace is not indented.
func Outline(spans []Span) string {
	spans = slices.SortedStableFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	var outline strings.Builder
	var write func(s Span, depth int)
	write = func(s Span, depth int) {
		fmt.Fprintln(&outline, strings.Repeat("  ", depth)+strings.TrimSuffix(s.Name+": "+s.Attributes["error.type"], ": "))
		for _, child := range spans {
			if child.isChildOf(s) {
				write(child, depth+1)
			}
		}
	}
	for _, s := range spans {
		if !slices.ContainsFunc(spans, s.isChildOf) {
			write(s, 0)
		}
	}
	return outline.String()
}

func (s Span) isChildOf(other Span) bool { return s.Trace == other.Trace && s.Parent == other.ID }
