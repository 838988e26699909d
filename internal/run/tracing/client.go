package tracing

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const (
	grpcMethod = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	// maxTries is for a collector that asks for another try. The pause doubles from firstPause.
	maxTries, firstPause = 5, time.Second
	maxReply             = 64 << 10
)

// The answers after which OTLP has a client try again.
var (
	passingHTTP = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	passingGRPC = []string{"1", "4", "10", "11", "14", "15"}
)

// client sends spans over either of OTLP's protocols, each of which is one POST. Both of the SDK's clients
// import gRPC, whose debug pages use templates. The linker then keeps every method, which takes 20 MB.
type client struct {
	url        *url.URL
	header     http.Header
	grpc, gzip bool
	http       http.Client
}

// passingError is a refusal that may be over after a pause, whose least length the collector may give.
type passingError struct {
	error
	pause time.Duration
}

func (c *client) Start(context.Context) error { return nil }

func (c *client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

func (c *client) UploadTraces(ctx context.Context, spans []*otlp.ResourceSpans) error {
	// It has the fields of an ExportTraceServiceRequest, whose package imports gRPC too.
	message, err := proto.Marshal(&otlp.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	header, body := c.frame(message)
	for try, pause := 1, firstPause; ; try, pause = try+1, 2*pause {
		err := c.post(ctx, header, body)
		passing, again := errors.AsType[passingError](err)
		if !again || try == maxTries {
			return err
		}
		select {
		case <-time.After(max(pause, passing.pause)):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *client) frame(message []byte) (header http.Header, body []byte) {
	header = c.header.Clone()
	kind, encoding, compressed := "application/x-protobuf", "Content-Encoding", byte(0)
	if c.grpc {
		kind, encoding = "application/grpc", "Grpc-Encoding"
		header.Set("Te", "trailers")
	}
	header.Set("Content-Type", kind)
	if c.gzip {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(message) // A buffer takes everything.
		_ = packer.Close()
		message, compressed = packed.Bytes(), 1
		header.Set(encoding, "gzip")
	}
	if c.grpc {
		return header, append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(message))), message...)
	}
	return header, message
}

func (c *client) post(ctx context.Context, header http.Header, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		c.http.CloseIdleConnections() // HTTP/2 would go on using one that has died.
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxReply)); err != nil {
		return err
	}
	return c.refusal(response)
}

// refusal takes a response that has been read, since trailers follow the body.
func (c *client) refusal(response *http.Response) error {
	if response.StatusCode/100 != 2 {
		err := fmt.Errorf("the collector answered %s", response.Status)
		if slices.Contains(passingHTTP, response.StatusCode) {
			seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // Without one, there is no least pause.
			return passingError{err, time.Duration(seconds) * time.Second}
		}
		return err
	}
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	code := field("Grpc-Status")
	if !c.grpc || code == "0" {
		return nil
	}
	err := fmt.Errorf("the collector answered with the gRPC status %s: %q", cmp.Or(code, "missing"), field("Grpc-Message"))
	if slices.Contains(passingGRPC, code) {
		return passingError{error: err}
	}
	return err
}
