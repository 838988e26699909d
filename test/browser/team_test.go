//go:build browser

package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	corev1 "k8s.io/api/core/v1"
	k8sclient "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/team/session"
)

const (
	gatedRun = `{workflow: {steps: [{name: build, run: built}, {name: ship, approval: {message: "Ship it?", approvers: ["oidc:leads"]}, run: shipped}]}}`
	approve  = `{"action":"Approve"}`
	refused  = http.StatusUnprocessableEntity
)

// signInErrors are what a browser reports of a sign-in, and of the streams that end with a session.
var signInErrors = regexp.MustCompile(`status of 40[13]|ERR_INCOMPLETE_CHUNKED_ENCODING|ERR_EMPTY_RESPONSE`)

// loginAs waits for the provider's form. The tab has no page to ask while it is on its way there.
func (p *page) loginAs(name string) {
	p.Helper()
	p.arriveAt(`input[name=login]`)
	p.fill("input[name=login]", name)
	p.do(chromedp.KeyEvent(kb.Enter))
}

func (p *page) arriveAt(selector string) {
	p.Helper()
	p.eventually("the tab shows "+selector, func() bool {
		there, err := chromedp.Run(p.tab, chromedp.Evaluate[bool](fmt.Sprintf("!!document.querySelector(%q)", selector)))
		return there && err == nil
	})
}

func TestALinkLeadsThroughTheSignInToAnApproval(t *testing.T) {
	f := newFixture(t)
	f.tolerated = signInErrors
	s, shop, bank := f.site(), f.namespace("shop"), f.namespace("bank")
	f.grant(shop, "oidc:ann@example.com", "baton-approve")
	f.grant(bank, "oidc:bob@example.com", "baton-approve")
	f.apply(shop, "WorkflowRun", "release", gatedRun)
	f.apply(bank, "WorkflowRun", "transfer", gatedRun)

	p := f.visit(s.url + "/#/runs/" + shop + "/release")
	p.loginAs("unverified")
	p.arriveAt(".signed-out")
	p.see(".signed-out", "does not say that your e-mail address is verified")
	p.look("sign-in-refused")
	p.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	p.loginAs("ann+leads")
	p.arriveAt(".wait")
	p.look("signed-in")
	p.do(chromedp.EmulateViewport(390, 800))
	p.click(".wait button", "Approve")
	p.see(".heading .badge", "Succeeded")

	var decisions v1.DecisionList
	f.must(f.cluster().admin.List(t.Context(), &decisions, k8sclient.InNamespace(shop)))
	if got := decisions.Items; len(got) != 1 || got[0].Spec.User != "oidc:ann@example.com" || !slices.Equal(got[0].Spec.Groups, []string{"oidc:leads"}) {
		t.Errorf("the Decisions are %+v", got)
	}

	p.click("nav a", "Runs")
	p.see(".run-list", "release")
	p.click(".account", "")
	p.see("#account", "oidc:ann@example.com")
	p.look("account")
	p.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	p.see(".signed-out", "You have signed out")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.loginAs("bob+leads")
	p.arriveAt(".run-list")
	if list := p.see(".run-list", "transfer"); strings.Contains(list, "release") {
		t.Errorf("another namespace's run is in the list: %s", list)
	}

	p.click("nav a", "Inbox")
	p.see(".inbox-item", "transfer")
	p.look("inbox-signed-in")
	s.changeSessions(func(entries map[string][]byte) { clear(entries) })
	p.see(".signed-out", "Your session has ended")
	p.look("signed-out")
}

func (s *site) changeSessions(change func(entries map[string][]byte)) {
	s.Helper()
	var secret corev1.Secret
	s.must(s.cluster().admin.Get(s.Context(), k8sclient.ObjectKey{Namespace: operatorNamespace, Name: "baton-ui-sessions"}, &secret))
	change(secret.Data)
	s.must(s.cluster().admin.Update(s.Context(), &secret))
}

func TestPeopleCanDoWhatTheirRolesAllow(t *testing.T) {
	f := newFixture(t)
	s, shop, bank := f.site(), f.namespace("shop"), f.namespace("bank")
	f.grant(shop, "oidc:cy@example.com", "baton-view")
	f.grant(shop, "oidc:dee@example.com", "baton-approve")
	f.grant(bank, "oidc:eve@example.com", "baton-run", "baton-approve")
	f.apply(shop, "WorkflowRun", "release", gatedRun)
	f.apply(bank, "WorkflowRun", "transfer", gatedRun)
	viewer, approver, stranger := s.as("cy+leads"), s.as("dee"), s.as("eve+leads+system:masters")
	release, transfer := "run/"+shop+"/release/", "run/"+bank+"/transfer/"
	approver.follow(release+"events", `"phase":"Waiting"`)
	stranger.follow(transfer+"events", `"phase":"Waiting"`)

	viewer.follow(release+"events", "you may not read the records")
	viewer.expect("POST "+release+"decide "+approve, refused, "you may not decide")
	approver.expect("POST "+release+"decide "+approve, refused, "not among the approvers")
	approver.expect("POST "+release+"cancel {}", refused, "you may not change runs")
	for _, line := range []string{"GET %sevents", "GET %sresults/1", "GET %stranscripts/1", "GET %sdiff", "POST %sdecide " + approve, "POST %sresume {}"} {
		existing := stranger.expect(fmt.Sprintf(line, release), refused, "you may not read runs")
		stranger.expect(fmt.Sprintf(line, "run/"+shop+"/missing/"), refused, existing)
	}
	stranger.expect("GET quotas/cluster", http.StatusOK, `"items":null`)
	stranger.expect("GET run/-/any/events", refused, "no local runs")

	f.apply(shop, "Workflow", "deploy", `{steps: [{name: go, run: gone}]}`)
	f.apply(bank, "Workflow", "audit", `{steps: [{name: go, run: gone}]}`)
	listed, changes := stranger.follow("runs", `"name":"transfer"`)
	listed += stranger.expect("GET workflows", http.StatusOK, `"audit"`) + stranger.expect("GET archive", http.StatusOK, "")
	listed += stranger.expect("GET spend/cluster", http.StatusOK, "")
	stranger.expect("POST workflows/"+shop+"/deploy unread", refused, "you may not read workflows")
	approver.expect("POST workflows/"+shop+`/deploy {"key":"1"}`, refused, "you may not create runs")
	f.apply(shop, "WorkflowRun", "later", gatedRun)
	stranger.expect("POST workflows/"+bank+`/audit {"key":"1"}`, http.StatusOK, `"startedBy":"oidc:eve@example.com"`)
	if listed += stranger.readUntil(changes, `"workflow":"audit"`); strings.Contains(listed, shop) {
		t.Errorf("another namespace is named in %s", listed)
	}

	stranger.expect("POST "+transfer+"cancel {}", http.StatusOK, "")
	stranger.follow(transfer+"events", `"phase":"Cancelled"`)
	stranger.expect("POST "+transfer+"resume {}", http.StatusOK, `"startedBy":"oidc:eve@example.com"`)
	f.grant(bank, "oidc:dee@example.com", "baton-approve")
	approver.expect("POST "+transfer+"resume {}", refused, "you may not create runs")
}

func TestSessionsAreSharedByReplicasAndEndOnAll(t *testing.T) {
	f := newFixture(t)
	s, shop := f.site(), f.namespace("shop")
	f.grant(shop, "oidc:ann@example.com", "baton-approve")
	f.apply(shop, "WorkflowRun", "release", gatedRun)
	first := s.as("ann")
	copied := first
	copied.replica = s.replica(f.freePort())

	for _, end := range []func(){
		func() { first.expect("DELETE session", http.StatusNoContent, "") },
		func() {
			s.changeSessions(func(entries map[string][]byte) {
				id := string(session.IDOf(strings.SplitN(first.header.Get("Cookie"), "=", 2)[1]))
				var entry map[string]any
				f.must(json.Unmarshal(entries[id], &entry))
				entry["started"] = "2020-01-01T00:00:00Z"
				entries[id], _ = json.Marshal(entry)
			})
		},
	} {
		copied.expect("GET session", http.StatusOK, "oidc:ann@example.com")
		_, stream := copied.follow("run/"+shop+"/release/events", `"phase":"Waiting"`)
		_, list := copied.follow("runs", `"name":"release"`)
		end()
		copied.expect("GET session", http.StatusUnauthorized, "not signed in")
		for _, open := range []io.Reader{stream, list} {
			if _, err := io.Copy(io.Discard, open); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("a stream ended with %v", err)
			}
		}
		first = s.as("ann")
		copied.header = first.header
	}

	first.with("Origin", "http://localhost:1").expect("GET session", http.StatusForbidden, "other sites")
	first.with("Cookie", strings.Repeat("x", 100<<10)).expect("GET session", http.StatusRequestHeaderFieldsTooLarge, "")
	first.with("Baton-Page", "").expect("DELETE session", http.StatusForbidden, "other sites")
	first.with("Cookie", "").expect("GET session", http.StatusUnauthorized, "")
	for page, want := range map[string]string{"#/runs/a/b?step=c": "/#/runs/a/b?step=c", "//localhost:1": "/", "http://localhost:1/#/runs": "/", "#/a\nb": "/"} {
		if _, arrived := s.signIn("ann", page); arrived.String() != s.url+want {
			t.Errorf("a sign-in for %q ends at %s", page, arrived)
		}
	}
}
