package hooks

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/events"
	"baton.dev/baton/internal/cluster/forges"
)

const secret = "the webhook's secret"

// endpoint is a server with the Forges git, deaf, which has no webhookSecret, and early, whose Secret is missing.
type endpoint struct {
	*WithT
	t       *testing.T
	address string
}

func serve(t *testing.T, timeout time.Duration) endpoint {
	g, scheme := NewWithT(t), runtime.NewScheme()
	g.Expect(corev1.AddToScheme(scheme)).To(Succeed())
	g.Expect(v1.AddToScheme(scheme)).To(Succeed())
	host := func(name string, secret *v1.OperatorSecret) *v1.Forge {
		return &v1.Forge{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.ForgeSpec{Type: v1.ForgeGitHub, WebhookSecret: secret}}
	}
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithObjects(
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: "git"}, Data: map[string][]byte{"hook": []byte(secret)}},
		host("git", &v1.OperatorSecret{SecretRef: v1.SecretKeyRef{Name: "git", Key: "hook"}}),
		host("early", &v1.OperatorSecret{SecretRef: v1.SecretKeyRef{Name: "missing", Key: "hook"}}),
		host("deaf", nil),
	).Build()
	server := newHTTPServer(NewDispatcher(&forges.Registry{Cache: cluster, Namespace: "home"}, cluster, events.Recorder{}, clock.RealClock{}), func(string) {}, logr.Discard())
	server.ReadTimeout = timeout
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	t.Cleanup(func() { server.Close() })
	return endpoint{g, t, listener.Addr().String()}
}

// send writes the start of a request, or all of it, and leaves the connection open.
func (e endpoint) send(request string) net.Conn {
	conn, err := new(net.Dialer).DialContext(e.t.Context(), "tcp", e.address)
	e.Expect(err).NotTo(HaveOccurred())
	e.t.Cleanup(func() { conn.Close() })
	_, _ = io.WriteString(conn, request) // The server may refuse it before its end.
	return conn
}

func (e endpoint) status(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	e.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	return response.StatusCode
}

// expectClosed returns once the server has dropped a connection.
func (e endpoint) expectClosed(conn net.Conn) {
	e.Expect(conn.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
	answer, err := io.ReadAll(conn)
	e.Expect(answer).To(BeEmpty())
	e.Expect(err).To(Or(Succeed(), MatchError(ContainSubstring("reset"))))
}

func head(path, header string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: baton\r\nContent-Type: application/json\r\n%s\r\n\r\n", path, header)
}

func signed(path, key, event, body string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return head(path, fmt.Sprintf("X-GitHub-Event: %s\r\nX-Hub-Signature-256: sha256=%x\r\nContent-Length: %d", event, mac.Sum(nil), len(body))) + body
}

func padded(size int) string { return "{}" + strings.Repeat(" ", size-2) }

func TestAnswers(t *testing.T) {
	e := serve(t, time.Minute)
	for name, c := range map[string]struct {
		request string
		want    int
	}{
		"a signed ping":           {signed("/hooks/git", secret, "ping", "{}"), http.StatusOK},
		"the largest body":        {signed("/hooks/git", secret, "ping", padded(maxBody)), http.StatusOK},
		"another secret":          {signed("/hooks/git", "guess", "ping", "{}"), http.StatusUnauthorized},
		"no signature":            {head("/hooks/git", "Content-Length: 2") + "{}", http.StatusUnauthorized},
		"no JSON":                 {signed("/hooks/git", secret, "issues", "<p>"), http.StatusBadRequest},
		"no webhookSecret":        {signed("/hooks/deaf", "", "ping", "{}"), http.StatusNotFound},
		"a Secret that is absent": {signed("/hooks/early", "", "ping", "{}"), http.StatusServiceUnavailable},
		"another path":            {signed("/metrics", secret, "ping", "{}"), http.StatusNotFound},
		"another method":          {"GET /hooks/git HTTP/1.1\r\nHost: baton\r\n\r\n", http.StatusMethodNotAllowed},
		"a long header":           {head("/hooks/git", "X: "+strings.Repeat("x", 2*maxHeaderBytes)), http.StatusRequestHeaderFieldsTooLarge},
		// These are answered although their bodies never end.
		"an unknown Forge":         {head("/hooks/other", "Content-Length: 2"), http.StatusNotFound},
		"a length past the limit":  {head("/hooks/git", fmt.Sprint("Content-Length: ", maxBody+1)), http.StatusRequestEntityTooLarge},
		"a stream past that limit": {head("/hooks/git", "Transfer-Encoding: chunked") + fmt.Sprintf("%x\r\n%s\r\n", maxBody+1, padded(maxBody+1)), http.StatusRequestEntityTooLarge},
	} {
		e.Expect(e.status(e.send(c.request))).To(Equal(c.want), name)
	}
}

func TestSlowBody(t *testing.T) {
	e := serve(t, 100*time.Millisecond)
	conn := e.send(head("/hooks/git", "Content-Length: 2") + "{")
	e.Expect(conn.SetReadDeadline(time.Now().Add(time.Minute))).To(Succeed())
	// On a busy machine, the time can be over before the header has been read.
	answer, err := io.ReadAll(conn)
	e.Expect(err).To(Or(Succeed(), MatchError(ContainSubstring("reset"))))
	e.Expect(len(answer) == 0 || bytes.HasPrefix(answer, []byte("HTTP/1.1 408"))).To(BeTrue(), "%s", answer)
}

func TestFloodKeepsNoSignedDeliveryOut(t *testing.T) {
	for name, flood := range map[string]struct {
		count int
		start string
	}{
		"silent connections": {maxUnverifiedConnections, ""},
		"unfinished bodies":  {maxUnverifiedBytes/maxBody + 1, head("/hooks/git", fmt.Sprint("Content-Length: ", maxBody)) + padded(maxBody-1)},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, time.Hour)
			first := e.send(flood.start)
			for range flood.count {
				e.send(flood.start)
			}
			e.expectClosed(first)
			e.Expect(e.status(e.send(signed("/hooks/git", secret, "ping", padded(maxBody))))).To(Equal(http.StatusOK))
		})
	}
}
