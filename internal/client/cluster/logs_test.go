package cluster

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
)

// answer is a mock's reply to a request. Without a code, the request fails on its way.
type answer struct {
	code int
	body string
}

// mockServer is an API server that lives on the fake clock of synctest.
type mockServer func(resource string) answer

func (s mockServer) RoundTrip(r *http.Request) (*http.Response, error) {
	a := s(path.Base(r.URL.Path))
	if a.code == 0 {
		return nil, errors.New("asking what you may do: no answer")
	}
	return &http.Response{StatusCode: a.code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(a.body))}, nil
}

func (s mockServer) connect(g Gomega) *Cluster {
	c, err := New(&rest.Config{Host: "http://127.0.0.1", WrapTransport: func(http.RoundTripper) http.RoundTripper { return s }}, "shop")
	g.Expect(err).NotTo(HaveOccurred())
	return c
}

func TestALogOutlastsAFailureButNotARefusal(t *testing.T) {
	line := func(n int) answer { return answer{http.StatusOK, fmt.Sprintf(`{"attempt": 1, "n": %d}`, n)} }
	pods := answer{http.StatusOK, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList", "items": [{"metadata": {"name": "a", "uid": "1"}}]}`}
	failure, outage, refusal := answer{}, answer{code: http.StatusServiceUnavailable}, answer{code: http.StatusForbidden}
	for name, c := range map[string]struct {
		answers []answer
		want    []int
	}{
		"the stream is cut":         {[]answer{pods, line(1), line(2), refusal}, []int{1, 2}},
		"the review fails":          {[]answer{pods, line(1), failure, outage, line(2), refusal}, []int{1, 2}},
		"the Pods cannot be listed": {[]answer{failure, pods, line(1), refusal}, []int{1}},
		"the role is gone":          {[]answer{pods, line(1), refusal, line(2)}, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, left := NewWithT(t), c.answers
				connection := mockServer(func(string) (next answer) {
					if len(left) > 0 {
						next, left = left[0], left[1:]
					}
					return next
				}).connect(g)
				var got []int
				logs := newPodLogs(connection, &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: "shop"}}, func(line protocol.Activity) { got = append(got, line.N) })
				logs.follow(t.Context(), []engine.Live{{Attempt: v1.Attempt{Worker: "1"}}})
				time.Sleep(time.Minute)
				logs.close()
				g.Expect(got).To(Equal(c.want))
			})
		})
	}
}
