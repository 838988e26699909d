package proxy

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"baton.dev/baton/internal/clip"
)

const (
	// answerTimeout is how long a forge may take to begin its answer, such as to check a large push.
	answerTimeout = 10 * time.Minute
	maxErrorBody  = 4 << 10
	maxErrorText  = 300
)

// Only these headers pass, each in its direction.
var (
	requestHeaders  = []string{"Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "User-Agent"}
	responseHeaders = []string{"Content-Type"}
)

// newTransport speaks HTTP/1.1, where what an agent has not read yet waits in the kernel. With HTTP/2
// each clone would hold up to 4 MiB here. A transport follows no redirect.
func newTransport() http.RoundTripper {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, transport.Protocols = nil, &http.Protocols{}
	transport.Protocols.SetHTTP1(true)
	transport.ResponseHeaderTimeout = answerTimeout
	return transport
}

// forward streams a request to one of git's services, and the answer back. Without a body, it asks for the refs.
func (p *proxy) forward(w http.ResponseWriter, in *http.Request, repo *repository, service string, body io.Reader) error {
	user, password, err := repo.connection.GitCredentials(in.Context(), repo.Path)
	if err != nil {
		return refuse("Forge %s has no credentials for %s: %v", repo.Forge, repo.Path, err)
	}
	address := repo.URL() + "/" + service
	if body == nil {
		address = repo.URL() + refsPath + "?service=" + service
	}
	out, err := http.NewRequestWithContext(in.Context(), in.Method, address, body) //nolint:gosec // It is the Forge's address, and a granted path.
	if err != nil {
		return refuse("%v", err)
	}
	if _, whole := body.(*bytes.Buffer); body != nil && !whole {
		out.ContentLength = in.ContentLength
	}
	copyHeaders(out.Header, in.Header, requestHeaders)
	out.SetBasicAuth(user, password)
	response, err := p.transport.RoundTrip(out)
	if err != nil {
		return unavailableError{fmt.Errorf("the operator cannot reach %s: %w", repo.Site.URL, err)}
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+service+"-") {
		basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
		return repo.explain(response, service, strings.NewReplacer(password, "[redacted]", basic, "[redacted]"))
	}
	copyHeaders(w.Header(), response.Header, responseHeaders)
	if _, err := io.Copy(flushingWriter{w}, response.Body); err != nil {
		panic(http.ErrAbortHandler) // A clean end would pass for the whole answer.
	}
	return nil
}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if value := from.Get(name); value != "" {
			to.Set(name, value)
		}
	}
}

// flushingWriter passes on at once the few bytes with which a busy forge keeps a connection open.
type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Write(data []byte) (int, error) {
	n, err := w.ResponseWriter.Write(data)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	return n, err
}

// explain says what an answer that is not git's means, in the forge's words too if those are plain text.
func (r *repository) explain(response *http.Response, service string, redact *strings.Replacer) error {
	said := response.Status
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
		said += ": " + string(text)
	}
	said = clip.Line(redact.Replace(said), maxErrorText)
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests:
		return unavailableError{fmt.Errorf("%s has failed (%s)", r.Site.URL, said)}
	case status == http.StatusUnauthorized:
		return refuse("%s does not take the credentials of Forge %s (%s)", r.Site.URL, r.Forge, said)
	case status == http.StatusForbidden && service == receivePack:
		return refuse("the account of Forge %s may not push to %s (%s)", r.Forge, r.Path, said)
	case status == http.StatusForbidden || status == http.StatusNotFound:
		return refuse("%s does not exist, or the account of Forge %s may not read it (%s)", r.Path, r.Forge, said)
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		to, _, _ := strings.Cut(response.Header.Get("Location"), "?")
		to = clip.Line(redact.Replace(strings.TrimSuffix(to, refsPath)), maxErrorText)
		return refuse("%s has moved to %s, and a grant follows no redirect: name the new address in the workflow and in Forge %s", r.Path, to, r.Forge)
	}
	return refuse("%s gave an answer that is not git's (%s)", r.URL(), said)
}
