package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	testingclock "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	baton   = "/apis/baton.dev/v1alpha1"
	archive = "/apis/archive.baton.dev/v1alpha1"
)

var ann = authenticationv1.UserInfo{Username: "oidc:ann", Groups: []string{"oidc:leads"}}

// apiServer allows ann its rights, each written as VERB RESOURCE NAMESPACE, and gives one answer to any
// request, or else its lines.
type apiServer struct {
	rights  []string
	broken  bool
	status  int
	answer  string
	lines   chan string
	reviews []string
	passed  int
	clock   *testingclock.FakeClock
	http.RoundTripper
}

func newAPIServer(rights ...string) *apiServer {
	a := &apiServer{rights: rights, clock: testingclock.NewFakeClock(time.Now())}
	a.RoundTripper = Server{Transport: upstream{a}, Reviews: a, Clock: a.clock}.For(ann).Transport
	return a
}

func (a *apiServer) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	if a.broken {
		return errors.New("no answer")
	}
	review := object.(*authorizationv1.SubjectAccessReview)
	asked := review.Spec.ResourceAttributes
	text := fmt.Sprintf("%s %s %s", asked.Verb, strings.TrimSuffix(asked.Resource+"/"+asked.Subresource, "/"), cmp.Or(asked.Namespace, "*"))
	a.reviews = append(a.reviews, strings.TrimSpace(text+" "+asked.Name))
	review.Status.Allowed = review.Spec.User == ann.Username && slices.Equal(review.Spec.Groups, ann.Groups) && slices.Contains(a.rights, text)
	return nil
}

type upstream struct{ *apiServer }

func (u upstream) RoundTrip(request *http.Request) (*http.Response, error) {
	u.passed++
	if u.lines != nil {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(endless{u.lines, request.Context().Done()})}, nil
	}
	return &http.Response{StatusCode: cmp.Or(u.status, http.StatusOK), Body: io.NopCloser(strings.NewReader(u.answer))}, nil
}

// send takes METHOD PATH, and perhaps a body.
func (a *apiServer) send(t *testing.T, line string) (status int, body string, err error) {
	t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequestWithContext(t.Context(), parts[0], "https://cluster.example"+parts[1], strings.NewReader(parts[2]))
	if err != nil {
		t.Fatal(err)
	}
	response, err := a.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func TestARequestNeedsEachOfItsRights(t *testing.T) {
	for line, reviews := range map[string][]string{
		"GET " + baton + "/namespaces/a/workflowruns/r":                                          {"get workflowruns a r"},
		"GET " + baton + "/namespaces/a/workflowruns?limit=200":                                  {"list workflowruns a"},
		"GET " + baton + "/namespaces/a/workflowruns?watch=true&fieldSelector=metadata.name%3Dr": {"watch workflowruns a r"},
		"GET " + baton + "/workflowruns?watch=true":                                              {"watch workflowruns *"},
		"PATCH " + baton + "/namespaces/a/workflowruns/r {}":                                     {"patch workflowruns a r"},
		"POST " + baton + `/namespaces/a/workflowruns {"spec":{"startedBy":"oidc:ann"}}`:         {"create workflowruns a"},
		"POST " + baton + `/namespaces/a/decisions {"spec":{"user":"oidc:ann"}}`:                 {"create decisions a"},
		"GET " + baton + "/namespaces/a/runrecords/r-1":                                          {"get runrecords a r-1"},
		"GET " + baton + "/spendquotas":                                                          {"list spendquotas *"},
		"GET /api/v1/namespaces/a/pods/p/log?follow=true":                                        {"get pods/log a p"},
		"GET " + archive + "/namespaces/a/archivedruns":                                          {"list archivedruns a", "list workflowruns a"},
		"GET " + archive + "/namespaces/a/archivedruns/r_1":                                      {"get archivedruns a r_1", "get workflowruns a r", "list decisions a"},
		"GET " + archive + "/namespaces/a/archivedruns/r_1/records/7":                            {"get archivedruns/records a r_1", "get runrecords a"},
	} {
		t.Run(line, func(t *testing.T) {
			g := NewWithT(t)
			var rights []string
			for _, review := range reviews {
				rights = append(rights, strings.Join(strings.Fields(review)[:3], " "))
			}
			allowing := newAPIServer(rights...)
			status, _, err := allowing.send(t, line)
			g.Expect(status, err).To(Equal(http.StatusOK))
			g.Expect(allowing.reviews).To(Equal(reviews))

			for i := range rights {
				refusing := newAPIServer(slices.Delete(slices.Clone(rights), i, i+1)...)
				status, _, err = refusing.send(t, line)
				g.Expect(status, err).To(Equal(http.StatusForbidden))
				g.Expect(refusing.passed).To(BeZero())
			}

			broken := newAPIServer(rights...)
			broken.broken = true
			_, _, err = broken.send(t, line)
			g.Expect(err).To(HaveOccurred())
			g.Expect(broken.passed).To(BeZero())
		})
	}
}

func TestSomeRequestsAreRefusedWhateverTheRoles(t *testing.T) {
	for _, line := range []string{
		"GET /api/v1/namespaces/baton-system/secrets/baton-ui-sessions",
		"POST /apis/authorization.k8s.io/v1/subjectaccessreviews {}",
		"GET /version",
		"GET " + baton + "/namespaces/a/workflowruns/../../b/workflowruns/r",
		"GET " + baton + "/namespaces/a/workflowruns/r%2Fstatus",
		"GET " + baton + "/namespaces//workflowruns/r",
		"GET " + baton + "/watch/workflowruns",
		"GET " + baton + "/namespaces/a/workflowruns?watch=1",
		"GET " + baton + "/namespaces/a/workflowruns/r?watch=true",
		"GET /api/v1/namespaces/a/pods/p/log/more",
		"PATCH " + baton + "/namespaces/a/workflowruns/r/status {}",
		"DELETE " + baton + "/namespaces/a/workflowruns",
		"POST " + baton + `/namespaces/a/workflowruns {"spec":{}}`,
		"POST " + baton + `/namespaces/a/workflowruns {"spec":{"startedBy":"oidc:bob"}}`,
		"POST " + baton + `/namespaces/a/decisions {"spec":{"user":"oidc:bob","startedBy":"oidc:ann"}}`,
		"POST " + baton + `/namespaces/a/decisions {"spec":{"user":"oidc:ann","groups":["oidc:admins"]}}`,
	} {
		a := newAPIServer()
		if status, _, err := a.send(t, line); status != http.StatusForbidden || len(a.reviews) > 0 || a.passed > 0 {
			t.Errorf("%s: status %d and %v, after %v", line, status, err, a.reviews)
		}
	}
}

func in(namespace string) string { return `{"metadata":{"namespace":"` + namespace + `"}}` }

func TestAListOfAllNamespacesHasOnlyOnesOwn(t *testing.T) {
	g, a := NewWithT(t), newAPIServer("list workflowruns a")
	a.answer = `{"metadata":{"continue":"c","remainingItemCount":9},"items":[` + in("a") + "," + in("b") + "," + in("a") + "]}"
	_, body, err := a.send(t, "GET "+baton+"/workflowruns")
	g.Expect(body, err).To(MatchJSON(`{"metadata":{"continue":"c"},"items":[` + in("a") + "," + in("a") + "]}"))
	g.Expect(a.reviews).To(Equal([]string{"list workflowruns *", "list workflowruns a", "list workflowruns b"}))
}

func TestAListIsWholeOrFails(t *testing.T) {
	g, a := NewWithT(t), newAPIServer("list workflowruns a")
	whole := `{"apiVersion":"v1","items":[` + in("a") + `],"other":[{}],"kind":"List","metadata":{}}`
	for length := range len(whole) {
		a.answer = whole[:length]
		_, _, err := a.send(t, "GET "+baton+"/workflowruns")
		g.Expect(err).To(HaveOccurred(), a.answer)
	}
	for answer, want := range map[string]string{whole: strings.Replace(whole, `"other":[{}],`, "", 1), `{"items":null,"metadata":{}}`: `{"items":null,"metadata":{}}`} {
		a.answer = answer
		_, body, err := a.send(t, "GET "+baton+"/workflowruns")
		g.Expect(body, err).To(MatchJSON(want))
	}
}

func TestWhatIsHiddenIsNotHeldInMemory(t *testing.T) {
	g, a := NewWithT(t), newAPIServer("list workflowruns a")
	hidden := `{"metadata":{"namespace":"b"},"spec":"` + strings.Repeat("x", 64<<10) + `"},`
	a.answer = `{"metadata":{},"items":[` + strings.Repeat(hidden, 100) + in("a") + "]}"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, body, err := a.send(t, "GET "+baton+"/workflowruns")
	runtime.ReadMemStats(&after)
	g.Expect(body, err).To(MatchJSON(`{"metadata":{},"items":[` + in("a") + "]}"))
	g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", len(a.answer)/2))
}

func TestAFailedListOfAllNamespacesNamesNone(t *testing.T) {
	g, a := NewWithT(t), newAPIServer("list archivedruns a", "list workflowruns a")
	a.status, a.answer = http.StatusServiceUnavailable, `{"message":"bank/index/transfer is damaged in the archive"}`
	status, body, err := a.send(t, "GET "+archive+"/archivedruns")
	g.Expect(status, err).To(Equal(http.StatusServiceUnavailable))
	g.Expect(body).NotTo(ContainSubstring("bank"))

	a.status, a.answer = http.StatusGone, `{"reason":"Expired"}` // A list that is read in pages needs this to begin again.
	_, body, err = a.send(t, "GET "+baton+"/workflowruns?continue=c")
	g.Expect(body, err).To(Equal(a.answer))
}

func TestARoleThatIsTakenAwayEndsActionsAtOnce(t *testing.T) {
	g, a := NewWithT(t), newAPIServer("patch workflowruns a")
	const patch = "PATCH " + baton + "/namespaces/a/workflowruns/r {}"
	status, _, err := a.send(t, patch)
	g.Expect(status, err).To(Equal(http.StatusOK))
	a.rights = nil
	status, _, err = a.send(t, patch)
	g.Expect(status, err).To(Equal(http.StatusForbidden))
}

// endless is a body that has a line whenever one is sent, until its request ends.
type endless struct {
	lines <-chan string
	ended <-chan struct{}
}

func (e endless) Read(p []byte) (int, error) {
	select {
	case line := <-e.lines:
		return copy(p, line), nil
	case <-e.ended:
		return 0, context.Canceled
	}
}

func TestAStreamEndsWithItsRole(t *testing.T) {
	for right, path := range map[string]string{
		"watch workflowruns a": baton + "/namespaces/a/workflowruns?watch=true",
		"watch decisions a":    baton + "/namespaces/a/decisions?watch=true",
		"get pods/log a":       "/api/v1/namespaces/a/pods/p/log?follow=true",
	} {
		for how, happen := range map[string]func(*apiServer){
			"a line comes":     func(a *apiServer) { a.rights = nil; a.lines <- "late" },
			"it is quiet":      func(a *apiServer) { a.rights = nil },
			"nobody can judge": func(a *apiServer) { a.broken = true; a.lines <- "late" },
		} {
			t.Run(right+", and "+how, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					g, a := NewWithT(t), newAPIServer(right)
					a.lines = make(chan string, 1)
					request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
					g.Expect(err).NotTo(HaveOccurred())
					response, err := a.RoundTrip(request)
					g.Expect(err).NotTo(HaveOccurred())
					defer response.Body.Close()
					a.clock.Step(verdictLifetime + time.Second)
					synctest.Wait()
					a.lines <- "early"
					g.Expect(response.Body.Read(make([]byte, 10))).To(Equal(len("early")))

					happen(a)
					a.clock.Step(verdictLifetime + time.Second)
					synctest.Wait()
					g.Expect(io.ReadAll(response.Body)).To(BeEmpty())
				})
			})
		}
	}
}
