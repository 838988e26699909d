//go:build browser

package browser

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	rbacv1 "k8s.io/api/rbac/v1"
	k8sclient "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestARunOffersOnlyWhatAPersonMayDo(t *testing.T) {
	f := newFixture(t)
	f.tolerated = signInErrors
	s, shop := f.site(), f.namespace("shop")
	f.apply(shop, "WorkflowRun", "release", gatedRun)
	f.apply(shop, "WorkflowRun", "broken", `{workflow: {steps: [{name: test, run: fail}]}}`)
	p := f.visit(s.url + "/#/runs/" + shop + "/release")
	for i, c := range []struct {
		login                         string
		roles                         []string
		says, whileWaiting, onceEnded string
	}{
		{"cy+leads", []string{"baton-view"}, "you need the role baton-approve", "", ""},
		{"dee", []string{"baton-approve"}, "not among the approvers", "", ""},
		{"eve+leads", []string{"baton-run", "baton-approve"}, "Ship it?", "Cancel run… Reject Approve", "Resume…"},
	} {
		name, _, _ := strings.Cut(c.login, "+")
		f.grant(shop, "oidc:"+name+"@example.com", c.roles...)
		if i > 0 {
			p.click(".account", "")
			p.click("#account button", "Sign out")
			p.click(".signed-out a", "Sign in")
		}
		p.loginAs(c.login)
		p.arriveAt(".heading")
		for _, page := range [][4]string{{"release", ".wait", c.says, c.whileWaiting}, {"broken", ".heading .badge", "Failed", c.onceEnded}} {
			p.run(fmt.Sprintf(`location.hash = "#/runs/%s/%s"`, shop, page[0]))
			p.see(page[1], page[2])
			got := await[[]string](p, `[[...document.querySelectorAll(":is(.heading, .wait) .actions .button")].map(e => e.textContent.trim()).join(" ")]`)[0]
			if got != page[3] {
				t.Errorf("%s has the buttons %q on %s, want %q", name, got, page[0], page[3])
			}
		}
		if i == 0 {
			if said := p.see(".notices .notice", "you may not read the records"); strings.Contains(said, "reading record") {
				t.Errorf("a viewer is told %q", said)
			}
			p.see(".inspector", "Results are closed to you")
			p.look("viewer")
		}
	}
}

func TestAnOpenPageGainsWhatANewRoleAllows(t *testing.T) {
	f := newFixture(t)
	f.tolerated = signInErrors
	s, shop := f.site(), f.namespace("shop")
	f.grant(shop, "oidc:jo@example.com", "baton-view")
	f.apply(shop, "WorkflowRun", "broken", `{workflow: {steps: [{name: test, run: fail}]}}`)
	f.awaitRun(shop, "broken", func(run *v1.WorkflowRun) bool { return run.Status.Phase.Final() })
	p := f.visit(s.url + "/#/runs/" + shop + "/broken")
	p.loginAs("jo")
	p.arriveAt(".heading")
	p.see(".inspector", "Results are closed to you")

	f.grant(shop, "oidc:jo@example.com", "baton-run")
	p.see(".heading .actions .button", "Resume")
	p.see("[data-step=test]", "test")
}

func TestOpenPagesLoseWhatARoleAllowed(t *testing.T) {
	f := newFixture(t)
	s, shop := f.site(), f.namespace("shop")
	f.grant(shop, "oidc:fay@example.com", "baton-run")
	f.apply(shop, "WorkflowRun", "release", gatedRun)
	fay := s.as("fay")
	_, run := fay.follow("run/"+shop+"/release/events", `"phase":"Waiting"`)
	_, list := fay.follow("runs", `"name":"release"`)

	f.must(f.cluster().admin.DeleteAllOf(t.Context(), &rbacv1.RoleBinding{}, k8sclient.InNamespace(shop)))
	fay.readUntil(list, `{"place":"cluster","whole":true}`)
	fay.readUntil(run, "may not watch")
	if rest, err := io.ReadAll(run); len(rest) > 0 || err != nil {
		t.Errorf("the run's stream went on with %q, %v", rest, err)
	}
}

func TestAnArchivedRunIsReadByRole(t *testing.T) {
	f := newFixture(t)
	f.tolerated = signInErrors
	s, shop := f.site(), f.namespace("shop")
	f.grant(shop, "oidc:gus@example.com", "baton-approve")
	f.grant(shop, "oidc:hal@example.com", "baton-view")
	f.apply(shop, "WorkflowRun", "nightly", `{workflow: {steps: [{name: build, run: the-first-output}, {name: test, run: fail}]}}`)
	run, admin := f.awaitRun(shop, "nightly", func(run *v1.WorkflowRun) bool { return run.Status.Records.Archived }), f.cluster().admin
	f.must(admin.Delete(t.Context(), run))
	f.must(admin.DeleteAllOf(t.Context(), &v1.RunRecord{}, k8sclient.InNamespace(shop)))

	p := f.visit(s.url)
	p.loginAs("gus")
	p.arriveAt(".run-list")
	p.see(".run-list tr", "archived")
	p.click(".run-list a", "nightly")
	p.see(".notice", "is shown from the archive")
	p.see(".inspector .notice", "exit status 1")
	p.click("[data-step=build] .node-head", "")
	p.do(chromedp.Reload())
	p.see(".inspector .verbatim", "the-first-output")
	p.look("archived")

	viewer, stranger, path := s.as("hal"), s.as("ivy"), "run/"+shop+"/nightly/"
	viewer.expect("GET archive", http.StatusOK, `"name":"nightly"`)
	told := viewer.expect("GET "+path+"events", http.StatusOK, `"phase":"Failed"`)
	if !strings.Contains(told, "you may not read the records") {
		t.Errorf("a viewer is told %s", told)
	}
	viewer.expect("GET "+path+"results/1", refused, "you may not read the records")
	stranger.expect("GET "+path+"events", refused, "you may not read runs")
	stranger.expect("GET "+path+"results/1", refused, "you may not read runs")
	if listed := stranger.expect("GET archive", http.StatusOK, ""); strings.Contains(listed, shop) {
		t.Errorf("another namespace is named in %s", listed)
	}
}
