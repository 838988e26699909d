package tracing

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	service "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// strictCollector wants a token, and is unavailable for the first request that has it.
type strictCollector struct {
	service.UnimplementedTraceServiceServer
	requests atomic.Int32
	taken    chan string
}

func (c *strictCollector) take(tokens []string, request *service.ExportTraceServiceRequest) (codes.Code, int) {
	switch {
	case strings.Join(tokens, "") != "Bearer a=b":
		return codes.Unauthenticated, http.StatusUnauthorized
	case c.requests.Add(1) == 1:
		return codes.Unavailable, http.StatusServiceUnavailable
	}
	c.taken <- request.GetResourceSpans()[0].GetSchemaUrl()
	return codes.OK, http.StatusOK
}

func (c *strictCollector) Export(ctx context.Context, request *service.ExportTraceServiceRequest) (*service.ExportTraceServiceResponse, error) {
	code, _ := c.take(metadata.ValueFromIncomingContext(ctx, "authorization"), request)
	return &service.ExportTraceServiceResponse{}, status.Error(code, code.String())
}

func (c *strictCollector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request service.ExportTraceServiceRequest
	code := http.StatusBadRequest
	if unpacked, err := gzip.NewReader(r.Body); err == nil && r.Header.Get("Content-Encoding") == "gzip" {
		if body, err := io.ReadAll(unpacked); err == nil && proto.Unmarshal(body, &request) == nil {
			_, code = c.take(r.Header.Values("Authorization"), &request)
		}
	}
	w.WriteHeader(code)
}

func TestBothProtocolsTakeTLSHeadersCompressionAndAnotherTry(t *testing.T) {
	for protocol, refusal := range map[string]string{"http/protobuf": "401 Unauthorized", "grpc": "Unauthenticated"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			g, collector, rpc, mux := NewWithT(t), &strictCollector{taken: make(chan string, 1)}, grpc.NewServer(), http.NewServeMux()
			service.RegisterTraceServiceServer(rpc, collector)
			mux.Handle("/", rpc)
			mux.Handle("POST /otlp/v1/traces", collector)
			server := httptest.NewUnstartedServer(mux)
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()
			roots := filepath.Join(t.TempDir(), "ca.pem")
			g.Expect(os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)).To(Succeed())
			upload := func(headers string) error {
				env := map[string]string{"ENDPOINT": server.URL + "/otlp/", "PROTOCOL": protocol, "CERTIFICATE": roots, "COMPRESSION": "gzip", "TRACES_HEADERS": headers}
				c, err := settings(func(name string) string { return env[strings.TrimPrefix(name, prefix)] }).newClient()
				g.Expect(err).NotTo(HaveOccurred())
				return c.UploadTraces(t.Context(), []*otlp.ResourceSpans{{SchemaUrl: "sent"}})
			}
			g.Expect(upload("")).To(MatchError(ContainSubstring(refusal)))
			g.Expect(upload("team=a, authorization=Bearer%20a=b")).To(Succeed())
			g.Expect(collector.taken).To(Receive(Equal("sent")))
		})
	}
}
