package cluster_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/run/runlist"
)

// scriptedServer answers each request with the next body, and then refuses connections.
type scriptedServer struct{ bodies []string }

func (s *scriptedServer) RoundTrip(*http.Request) (*http.Response, error) {
	if len(s.bodies) == 0 {
		return nil, syscall.ECONNREFUSED
	}
	body := io.NopCloser(strings.NewReader(s.bodies[0]))
	s.bodies = s.bodies[1:]
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
}

func TestAListOutlastsAnExpiredVersionAndReportsAnOutage(t *testing.T) {
	run := func(name string) string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": "WorkflowRun", "metadata": {"name": %q, "resourceVersion": "2"}}`, v1.GroupVersion, name)
	}
	list := func(name string) string {
		return fmt.Sprintf(`{"apiVersion": %q, "kind": "WorkflowRunList", "metadata": {"resourceVersion": "1"}, "items": [%s]}`, v1.GroupVersion, run(name))
	}
	const expired = `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`
	server := &scriptedServer{bodies: []string{
		list("a"), `{"type": "ADDED", "object": ` + run("b") + `}{"type": "DELETED", "object": ` + run("a") + `}` + expired, list("c"),
	}}
	g, config := NewWithT(t), &rest.Config{Host: "http://127.0.0.1"}
	config.Wrap(func(http.RoundTripper) http.RoundTripper { return server })
	connection, err := cluster.New(config, "default")
	g.Expect(err).NotTo(HaveOccurred())

	var news []string
	g.Expect(connection.WatchList(t.Context(), func(change runlist.Change) error {
		for _, run := range change.Runs {
			news = append(news, fmt.Sprintf("%s, whole: %t", run.Name, change.Whole))
		}
		for _, run := range change.Removed {
			news = append(news, run.Name+" is removed")
		}
		return nil
	})).To(MatchError(ContainSubstring("cannot be reached")))
	g.Expect(news).To(HaveExactElements("a, whole: true", "b, whole: false", "a is removed", "c, whole: true"))
}
