//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestTheInboxHasWhatThisPersonMayDecide(t *testing.T) {
	f := newFixture(t)
	mine, watched := f.namespace("shop"), f.namespace("bank")
	f.grant(mine, "ann", "baton-approve")
	f.grant(watched, "ann", "baton-view")
	gate := func(approval string) string {
		return `{workflow: {steps: [{name: build, run: built}, {name: ship, approval: ` + approval + `, run: shipped}]}}`
	}
	f.apply(mine, "WorkflowRun", "release", gate(`{message: "Ship <b>2.4</b>?", approvers: [product], timeout: 48h}`))
	f.apply(mine, "WorkflowRun", "for-bob", gate(`{approvers: [bob]}`))
	f.apply(watched, "WorkflowRun", "transfer", gate(`{}`))
	kubeconfig := f.kubeconfig("ann", "product")

	p := f.open("--kubeconfig", kubeconfig, "-n", watched)
	p.see(".run-list tr", "Waiting")
	p.click("nav a", "Inbox")
	p.see(".empty", "Nothing waits for you")

	p = f.open("--kubeconfig", kubeconfig, "-n", mine)
	await[bool](p, `document.querySelectorAll(".run-list .badge[data-phase=Waiting]").length == 2`)
	p.click("nav a", "Inbox")
	p.see(".inbox-item", "Ship <b>2.4</b>?")
	f.apply(mine, "WorkflowRun", "migrate", gate(`{message: "Drop two columns?"}`))
	p.see(".inbox-item", "Drop two columns?")
	p.see(".heading", "2 things wait for you")

	p.reach(".inbox-item button", "Approve")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.see(".inbox-item:first-of-type", "You let it go on.")
	p.reach(".inbox-item input", "")
	p.do(chromedp.KeyEvent("not today" + kb.Enter + ", thanks" + kb.Tab + kb.Enter))
	p.see(".inbox-item", "You rejected it.")
	p.see(".heading", "All done")

	p.click(".inbox-item a", "release")
	p.see(".heading .badge", "Succeeded")
	p.click("nav a", "Runs")
	if row := p.see(".run-list tr", "not today, thanks"); !strings.Contains(row, "migrate") {
		t.Errorf("the rejected run is %q", row)
	}
}

func TestLocalWaitsAreAnsweredFromTheInbox(t *testing.T) {
	f := newFixture(t)
	f.repository(map[string]string{"a.txt": "a\n"})
	script := f.write("script.yaml", `default: {text: "ASK: Which database?\nBoth would do.", usage: {input: 100000, output: 0}}`)
	f.baton(3, "run", "--worktree", "--script", script, f.flow("choose", "\nsteps: [{name: ask, prompt: Choose., signals: {ask: 'ASK:'}}]"))
	f.baton(3, "run", "--worktree", "--script", script, f.flow("thrifty", "\nbudget: {usd: 2, whenLow: {at: 10, action: Ask}}\nsteps: [{name: one, prompt: Go.}, {name: two, prompt: Go on.}]"))
	f.baton(3, "run", f.flow("edit", "\nsteps: [{name: write, run: 'echo b > a.txt'}, {name: keep, approval: {message: 'Keep the change?'}}]"))
	p := f.open()
	p.click("nav a", "Inbox")
	p.see(".heading", "3 things wait for you")
	p.see(".inbox-item", "Which database?\nBoth would do.")
	p.look("inbox")

	p.fill(".inbox-item textarea", "PostgreSQL")
	p.fill(".inbox-item input", "12.5")
	p.click(".inbox-item button", "Go on")
	p.see(".inbox-item", "You raised the budget.")
	p.click(".inbox-item button", "Answer")
	p.see(".inbox-item", "You answered.")
	if n := p.count(".inbox-item button"); n > 0 {
		t.Errorf("%d buttons decide on changes that are not shown", n)
	}
	p.click(".inbox-item a", "Review the changes")
	p.see(".wait .added", "b")
	p.click("nav a", "Runs")
	await[bool](p, `document.querySelectorAll(".run-list .badge[data-phase=Succeeded]").length == 2`)
}
