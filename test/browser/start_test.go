//go:build browser

package browser

import (
	"encoding/json"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	k8sclient "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestAWorkflowIsStartedFromItsForm(t *testing.T) {
	f := newFixture(t)
	team := f.namespace("docs")
	f.grant(team, "ann", "baton-run")
	f.grant(team, "bob", "baton-view")
	f.apply(team, "Workflow", "broken", `{steps: [{name: a, prompt: "{{nothing}}"}]}`)
	f.apply(team, "Workflow", "release-notes", `
description: Drafts the notes of a release from its commits.
requireInput: true
inputs:
  version: {description: The tag of the release.}
  sections: {type: integer, default: 3, description: How many sections the notes have.}
  languages: {type: list, default: [en]}
  publish: {type: boolean, default: false}
  tone: {default: plain}
steps: [{name: draft, run: drafted}]`)

	p := f.open("--kubeconfig", f.kubeconfig("bob"), "-n", team)
	p.click("nav a", "Start")
	p.click(".workflows a", "release-notes")
	p.see(".notice", "You may not start runs")

	p = f.open("--kubeconfig", f.kubeconfig("ann"), "-n", team)
	p.click("nav a", "Start")
	p.see(".workflows li", "Invalid")
	p.look("workflows")
	p.reach(".workflows a", "release-notes")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.fill("[id='inputs.sections']", "2.5")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.see("[id='inputs.sections:about']", "This must be a whole number.")
	p.see("[id='inputs.version:about']", "This is required.")
	p.see("#input:focus[aria-invalid=true]", "")
	p.look("start")

	p.do(chromedp.KeyEvent("Mention the café." + kb.Tab + "2.10" + kb.Tab))
	p.fill(":focus", "de\n日本語\n")
	p.do(chromedp.KeyEvent(kb.Tab + "Y" + kb.Tab + "5"))
	// The answer to the first request is lost, and the second is a double click.
	await[bool](p, `(real => window.fetch = async (...request) => { window.fetch = real; await real(...request); throw new TypeError() })(fetch) && true`)
	p.click(".start-form button", "Start the run")
	p.see(".start-form .notice", "does not answer")
	await[bool](p, `[%s].every(button => (button.click(), button.click(), true))`, find(".start-form button", ""))
	p.see(".heading .badge", "Succeeded")

	var runs v1.WorkflowRunList
	f.must(f.cluster().admin.List(t.Context(), &runs, k8sclient.InNamespace(team)))
	if len(runs.Items) != 1 {
		t.Fatalf("%d runs were started", len(runs.Items))
	}
	spec, err := json.Marshal(runs.Items[0].Spec)
	f.must(err)
	const want = `{"workflowRef":{"name":"release-notes"},"input":"Mention the café.",` +
		`"inputs":{"languages":["de","日本語"],"publish":true,"sections":5,"version":"2.10"},"startedBy":"ann"}`
	if string(spec) != want {
		t.Errorf("the run is\n%s, want\n%s", spec, want)
	}
}
