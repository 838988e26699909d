//go:build browser

package browser

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"baton.dev/baton/internal/ui"
)

func TestTheBuilderSaysWhatAChangeDoesToReferences(t *testing.T) {
	const text = header + `  steps:
  - {name: plan, prompt: "Plan {{input}}"}
  - {name: build, prompt: "Build {{prev}}"}
  - {name: check, prompt: "Check {{prev}}", next: [{when: "false", goto: build}]}
  - {name: tell, prompt: Tell}
  output: "{{build}}"
`
	p, _ := newFixture(t).edit(text)
	p.click(box("steps[1]"), "")
	p.fill(field("name"), "make")
	p.click(box("steps[2]"), "")
	p.inEditor(".cm-line", "goto: make")
	p.inEditor(".cm-line", `output: "{{make}}"`)
	p.see("#verdict", "Valid")

	p.click(box("steps[1]"), "")
	p.click("[aria-label='Delete (Delete)']", "")
	p.see(".report .notice", `In "check", {{prev}} now comes from "plan" and "check". It came from the deleted "make".`)
	p.see(".report .notice", `"check" now jumps to "check", and no longer to "make".`)
	p.see(".report .notice", `The workflow still reads "make", which is gone.`)
	p.look("builder-effects")
	p.click("[aria-label=Undo]", "")
	p.see("#verdict", "Valid")

	p.click(box("steps[3]"), "")
	p.press(kb.ArrowUp, chromedp.ModifierAlt)
	p.see(".report .notice", `In "check", {{prev}} now comes from "tell". It came from "make".`)
}

func TestTheBuilderSaysWhatStandsInForWhatAFileLeavesOut(t *testing.T) {
	p := newFixture(t).builder()
	p.upload(p.write("review.toml", "name = \"review\"\n\n[[steps]]\nname = \"write\"\nrole = \"developer\"\nprompt = \"Write {{input}}\"\n"))
	p.see(".report .notice", `The file of the role "developer" was not found, so Baton's built-in role of that name stands in.`)

	p.upload(p.write("slow.yaml", header+"  defaults: {timeout: 7m}\n  steps: [{name: write, prompt: Write}]\n"))
	p.click(box("steps[0]"), "")
	p.see(field("timeout")+"[placeholder='7m, from defaults']", "")
	if n := p.count(".report .notice"); n > 0 {
		t.Errorf("a native file has %d notices", n)
	}
}

func TestNoPageIsDrawnUntilTheServerSaysWhoIsHere(t *testing.T) {
	f := newFixture(t)
	f.refused = true
	var up atomic.Bool
	pages := ui.Handler(ui.Config{User: "oidc:ann", Client: spender{}, Token: "token", Now: time.Now})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/session" && !up.Load() {
			http.Error(w, "your session cannot be checked", refused)
		} else {
			pages.ServeHTTP(w, r)
		}
	}))
	f.Cleanup(server.Close)
	p := f.visit(server.URL + "/#token=token/spend")
	p.see("[role=alert]", "your session cannot be checked")
	if n := p.count("nav, .page"); n > 0 {
		t.Error("a page is drawn for nobody")
	}
	p.look("unreachable")
	up.Store(true)
	p.see(".account", "ann")
	p.see(".stat", "Total$3.00")
}
