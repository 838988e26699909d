package tracing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	prefix         = "OTEL_EXPORTER_OTLP_"
	defaultTimeout = 10 * time.Second
)

// settings reads the variables of OpenTelemetry's specification for an OTLP exporter.
type settings func(string) string

func (s settings) get(name string) string {
	return strings.TrimSpace(cmp.Or(s(prefix+"TRACES_"+name), s(prefix+name)))
}

// newClient returns nil unless traces are asked for.
func (s settings) newClient() (*client, error) {
	switch exporters := strings.ToLower(s("OTEL_TRACES_EXPORTER")); {
	case isTrue(s("OTEL_SDK_DISABLED")), exporters == "none", exporters == "" && s.get("ENDPOINT") == "":
		return nil, nil //nolint:nilnil // Traces are off.
	case exporters != "" && !strings.Contains(exporters, "otlp"):
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and Baton has only otlp", exporters)
	}
	protocol, compression := cmp.Or(s.get("PROTOCOL"), "http/protobuf"), cmp.Or(s.get("COMPRESSION"), "none")
	c := &client{grpc: protocol == "grpc", gzip: compression == "gzip"}
	if !c.grpc && protocol != "http/protobuf" {
		return nil, fmt.Errorf("%sPROTOCOL is %q, and Baton has only http/protobuf and grpc", prefix, protocol)
	}
	if !c.gzip && compression != "none" {
		return nil, fmt.Errorf("%sCOMPRESSION is %q, and Baton has only gzip and none", prefix, compression)
	}
	var err error
	if c.url, err = s.url(c.grpc); err != nil {
		return nil, err
	}
	if c.header, err = s.headers(); err != nil {
		return nil, err
	}
	if c.http.Timeout, err = s.timeout(); err != nil {
		return nil, err
	}
	c.http.Transport, err = s.transport(c.grpc && c.url.Scheme == "http")
	return c, err
}

func (s settings) url(grpc bool) (*url.URL, error) {
	local := "http://localhost:4318"
	if grpc {
		local = "http://localhost:4317"
	}
	address, err := url.Parse(cmp.Or(s.get("ENDPOINT"), local))
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New(prefix + "ENDPOINT must start with http:// or https://")
	case grpc:
		address.Path = grpcMethod
	case s(prefix+"TRACES_ENDPOINT") == "":
		address.Path = strings.TrimSuffix(address.Path, "/") + "/v1/traces"
	}
	return address, nil
}

// headers quotes nothing in its error, since they are credentials.
func (s settings) headers() (http.Header, error) {
	header := http.Header{}
	for pair := range strings.FieldsFuncSeq(s.get("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(escaped)
		if !found || err != nil {
			return nil, errors.New(prefix + "HEADERS must be a list such as a=1,b=2, with percent-encoded values")
		}
		header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header, nil
}

func (s settings) timeout() (time.Duration, error) {
	text := s.get("TIMEOUT")
	if text == "" {
		return defaultTimeout, nil
	}
	milliseconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%sTIMEOUT is %q, which is no number of milliseconds", prefix, text)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

func (s settings) transport(plainHTTP2 bool) (*http.Transport, error) {
	if plainHTTP2 { // No proxy would pass it on.
		var protocols http.Protocols
		protocols.SetUnencryptedHTTP2(true)
		return &http.Transport{Protocols: &protocols}, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := s.get("CERTIFICATE"); path != "" {
		roots, err := os.ReadFile(path)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(roots) {
			return nil, fmt.Errorf("reading %sCERTIFICATE: %w", prefix, cmp.Or(err, errors.New("it has no certificate in PEM")))
		}
	}
	if path := s.get("CLIENT_CERTIFICATE"); path != "" {
		own, err := tls.LoadX509KeyPair(path, s.get("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("reading %sCLIENT_CERTIFICATE and its key: %w", prefix, err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, ForceAttemptHTTP2: true}, nil
}
