//go:build browser

package browser

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

// openRun opens the page of the one run of a workflow, and returns that run's name.
func (f *fixture) openRun(workflow string) (*page, string) {
	f.Helper()
	p := f.open()
	p.click(".run-list a", workflow)
	return p, p.see("h1", workflow)
}

func TestAFailureIsInvestigatedByKeyboard(t *testing.T) {
	f := newFixture(t)
	f.baton(1, "run", f.flow("checks", `
steps:
- {name: build, artifacts: [out], run: 'mkdir out; echo "<b>report</b>" > out/report.html'}
- name: test
  forEach: {items: lists.range(70), concurrency: 1}
  retries: 1
  run: |
    case {{item}} in
    2) printf '\033[32mok\033[0m\n'; seq 200000 | paste -s; printf '\033[1;31mFAIL\033[0m: Needle\n'; printf '\033[31mbroken\033[0m\n' >&2; exit 1;;
    69) test -e ~/again || { touch ~/again; exit 1; };;
    esac`))
	p, name := f.openRun("checks")
	p.see(".pager", "of 72")
	p.see(".inspector h2", "test[2]")
	p.see(".inspector-head", "try 2")
	p.see(".cell.chosen[data-phase=Failed]", "")
	p.see(".inspector .notice", "exit status 1: broken")
	p.see(".verbatim .ansi-green", "ok")
	if text := p.see("#page", ""); strings.Contains(text, "[31m") {
		t.Errorf("the page has a raw colour code: %.2000s", text)
	}
	p.look("failure")

	p.reach(".tabs button", "Transcript")
	p.press(kb.Enter)
	p.see(".cut", "Only the start is shown")
	p.reach(".find input", "")
	p.press("fail: needle")
	p.see(".transcript mark", "FAIL: Needle")
	p.do(chromedp.Reload())
	p.see(".find", "1 line")
	p.look("search")

	p.reach(".node-head", "test")
	p.press(kb.ArrowUp)
	p.see(".inspector h2", "build")
	p.reach(".tabs button", "Artifacts")
	p.press(kb.Enter)
	p.do(chromedp.Reload())
	p.see(".artifacts li", "out/report.html")
	p.look("artifacts")
	p.reach(".artifacts button", "")
	p.press(kb.Enter)
	if text, err := os.ReadFile(p.downloaded("report.html")); err != nil || string(text) != "<b>report</b>\n" {
		t.Errorf("the artifact is %q, %v", text, err)
	}

	// The next request is lost.
	await[bool](p, `(real => window.fetch = () => (window.fetch = real, Promise.reject(new TypeError("lost"))))(window.fetch) && true`)
	p.click(".terminal", "Result")
	p.see(".artifacts li", "build/out/report.html")

	f.baton(1, "resume", name)
	p.do(chromedp.Reload())
	p.click(".notices a", "checks")
	await[bool](p, `document.querySelector("h1") && document.querySelector("h1").textContent != %q`, name)
	p.see(".pager", "2 of 2")
}

func TestQuestionsKeepWhatIsTypedAndShowTheirAnswers(t *testing.T) {
	f := newFixture(t)
	f.baton(3, "run", "--script", f.write("script.yaml", `default: {text: "ASK: Which database?\n1. PostgreSQL\n2. SQLite"}`), f.flow("ask", `
steps: [{name: choose, forEach: {items: '["a", "b", "c"]'}, prompt: "Choose for {{item}}.", signals: {ask: "ASK:"}}]`))
	p, _ := f.openRun("ask")
	p.see(".wait:nth-of-type(3) .question", "2. SQLite")
	for i := 1; i <= 3; i++ {
		p.fill(fmt.Sprintf(".wait:nth-of-type(%d) textarea", i), fmt.Sprint("Answer ", i))
	}
	p.look("questions")
	for left := 2; left >= 0; left-- {
		p.click(".wait button", "Answer")
		await[bool](p, `document.querySelectorAll(".wait").length == %d`, left)
	}
	p.see(".inspector", "Answer 3")
	p.click("[data-step=choose] .node-head", "")
	p.see(".answer", "A person answered")
	p.see(".answer .verbatim", "Answer ")
	p.look("answer")
}

func TestARunThatCannotGoOnSaysSo(t *testing.T) {
	f := newFixture(t)
	driver := f.command("run", f.flow("slow", "\nsteps: [{name: work, run: 'while test -d ~; do echo working; sleep 0.1; done'}]"))
	f.must(driver.Start())
	defer func() { _ = driver.Wait() }()
	defer func() { _ = driver.Process.Kill() }()
	p, name := f.openRun("slow")
	p.see(".printed", "working")
	f.must(driver.Process.Kill())
	p.see(".heading .badge", "Interrupted")
	p.see(".inspector .badge", "Interrupted")
	p.click(".tabs button", "Activity")
	p.see(".inspector", "This attempt was interrupted")
	p.look("interrupted")

	f.baton(0, "delete", "--force", name)
	p.see(".heading .badge", "Deleted")
	if n := p.count(".heading button"); n > 0 {
		t.Errorf("a deleted run has %d buttons", n)
	}

	f.baton(3, "run", f.flow("late", "\nsteps: [{name: gate, approval: {timeout: 1s}}]"))
	p.click("nav a", "Runs")
	p.click(".run-list a", "late")
	p.see(".wait", "This approval has timed out")
	p.click(".wait button", "Let the run go on")
	p.see(".inspector .notice", "was not approved within 1s")
}

func TestARunOnAClusterHasLinksToItsStepsAndItsEvent(t *testing.T) {
	f := newFixture(t)
	team := f.namespace("links")
	f.grant(team, "bea", "baton-view", "baton-approve")
	f.apply(team, "WorkflowRun", "triage", `{workflow: {steps: [{name: first, run: one}, {name: second, run: two}, {name: gate, approval: {}}]}}`)
	f.apply(team, "WorkflowRun", "labeled", `
event: {type: IssueLabeled, forge: main, repository: acme/app, number: 7, label: baton, title: "<b>Login</b> fails", url: "https://git.example/acme/app/issues/7"}
workflow: {steps: [{name: first, run: one}]}`)
	p := f.open("--kubeconfig", f.kubeconfig("bea"), "-n", team)
	p.click(".run-list a", "labeled")
	p.see(".event", "acme/app#7: <b>Login</b> fails")
	p.look("event")

	await[bool](p, `(location.hash = "#/runs/%s/triage?step=first&tab=Script", true)`, team)
	p.see(".wait", "Go on?")
	p.see(".inspector .verbatim", "one")

	f.must(f.cluster().admin.Delete(f.Context(), &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "triage"}}))
	p.see(".heading .badge", "Deleted")
	if n := p.count(".wait, .heading button"); n > 0 {
		t.Errorf("a deleted run offers %d actions", n)
	}
}

func TestAPageDoesNotTakeALaterRunOfTheSameNameForItsOwn(t *testing.T) {
	f := newFixture(t)
	f.refused = true
	team := f.namespace("names")
	f.grant(team, "bea", "baton-approve")
	f.apply(team, "WorkflowRun", "release", `{workflow: {steps: [{name: gate, approval: {message: "Ship to staging?"}}]}}`)
	p := f.open("--kubeconfig", f.kubeconfig("bea"), "-n", team)
	p.click(".run-list a", "release")
	p.see(".wait", "Ship to staging?")

	// A hidden tab has no stream, and so misses the deletion.
	const hide = `Object.defineProperty(document, "hidden", {value: %t, configurable: true}).dispatchEvent(new Event("visibilitychange"))`
	await[bool](p, hide, true)
	run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "release"}}
	f.eventually("the run is gone", func() bool { return apierrors.IsNotFound(f.cluster().admin.Delete(f.Context(), run)) })
	f.apply(team, "WorkflowRun", "release", `{workflow: {steps: [{name: gate, approval: {message: "Ship to production?"}}]}}`)
	p.click(".wait button", "Approve")
	p.see(".notice", "another has its name now")
	await[bool](p, hide, false)
	p.see(".heading .badge", "Deleted")
}

func TestFiveHundredStepsAreDrawnAndReached(t *testing.T) {
	f := newFixture(t)
	var steps strings.Builder
	steps.WriteString("\nparallel: {}\nsteps:\n- {name: s0, run: 'false'}")
	for i := 1; i < 500; i++ {
		fmt.Fprintf(&steps, "\n- {name: s%d, needs: [s%d], run: 'true'}", i, max(i-2, 0))
	}
	f.baton(1, "run", f.flow("long", steps.String()))
	p, _ := f.openRun("long")
	p.click("[data-step=s0] .node-head", "")
	// This is more changes to the address than a browser takes at once.
	await[bool](p, `Array(499).fill("ArrowDown").every(key => !document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true, cancelable: true})))`)
	p.see(".inspector h2", "s499")
	await[bool](p, `location.hash.endsWith("step=s499") && document.querySelector(".tips").getAttribute("d").split("M").length == 500`)
	p.look("long")
}
