package collector

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"baton.dev/baton/test/ports"
)

// JaegerProgram is Jaeger's all-in-one, of version 1.35 or later, or empty.
var JaegerProgram = os.Getenv("JAEGER")

// Jaeger is a real collector on the loopback interface.
type Jaeger struct {
	// Endpoints are by the name of their protocol.
	Endpoints map[string]string
	query     string
	process   *exec.Cmd
}

// StartJaeger returns once it answers.
func StartJaeger(ctx context.Context) (*Jaeger, error) {
	flags := []string{
		"collector.otlp.http.host-port", "collector.otlp.grpc.host-port", "query.http-server.host-port", "query.grpc-server.host-port",
		"admin.http.host-port", "collector.http-server.host-port", "collector.grpc-server.host-port", "http-server.host-port",
		"processor.jaeger-binary.server-host-port", "processor.jaeger-compact.server-host-port", "processor.zipkin-compact.server-host-port",
	}
	free, err := ports.Free(ctx, len(flags))
	if err != nil {
		return nil, err
	}
	args := []string{"--collector.otlp.enabled"}
	for i, flag := range flags {
		args = append(args, fmt.Sprintf("--%s=127.0.0.1:%d", flag, free[i]))
	}
	url := func(i int) string { return fmt.Sprint("http://127.0.0.1:", free[i]) }
	j := &Jaeger{Endpoints: map[string]string{"http/protobuf": url(0), "grpc": url(1)}, query: url(2), process: exec.CommandContext(ctx, JaegerProgram, args...)}
	j.process.Env = []string{"JAEGER_DISABLED=true"} // It would trace its own queries.
	if err := j.process.Start(); err != nil {
		return nil, fmt.Errorf("starting Jaeger, which JAEGER names: %w", err)
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := j.Spans(ctx, "none")
		return err == nil, nil
	})
	if err != nil {
		j.Stop()
	}
	return j, err
}

// Stop ends it.
func (j *Jaeger) Stop() {
	_ = j.process.Process.Kill() // It may have ended already.
	_ = j.process.Wait()
}

// Spans searches for the traces of a service, as Jaeger's pages do.
func (j *Jaeger) Spans(ctx context.Context, service string) (spans []Span, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, j.query+"/api/traces?service="+service, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var found struct {
		Data []struct{ Spans []jaegerSpan }
	}
	err = json.NewDecoder(response.Body).Decode(&found)
	for _, trace := range found.Data {
		for _, s := range trace.Spans {
			spans = append(spans, s.span())
		}
	}
	return spans, err
}

type jaegerSpan struct {
	TraceID, SpanID, OperationName string
	StartTime                      uint64
	References                     []struct{ SpanID string }
	Tags                           []struct {
		Key   string
		Value any
	}
}

func (j jaegerSpan) span() Span {
	s := Span{Trace: j.TraceID, ID: j.SpanID, Name: j.OperationName, Start: j.StartTime * 1000, Attributes: map[string]string{}}
	for _, parent := range j.References {
		s.Parent = parent.SpanID
	}
	for _, tag := range j.Tags {
		s.Attributes[tag.Key] = fmt.Sprint(tag.Value)
	}
	return s
}
