//go:build browser

package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	editor = `document.getElementById("editor").shadowRoot`
	header = "apiVersion: baton.dev/v1alpha1\nkind: Workflow\nmetadata: {name: flow}\nspec:\n"
	// twoSteps has a comment and a layout that no program would write.
	twoSteps = header + `  steps:
  # Think first.
  - name: plan
    prompt:   Plan {{input}}
  - name: build
    prompt: Build {{plan}}
`
)

func box(path string) string  { return fmt.Sprintf("[data-box=%q]", path) }
func field(key string) string { return fmt.Sprintf(".form-body [name=%q]", key) }

func (f *fixture) builder() *page {
	f.Helper()
	p := f.open()
	p.click("nav a", "Builder")
	p.see("#verdict", "Valid")
	return p
}

// edit opens a new file with `baton ui FILE`, and returns its path too.
func (f *fixture) edit(text string) (*page, string) {
	f.Helper()
	path := f.write("flow.yaml", text)
	p := f.open(path)
	p.see("#verdict", "Valid")
	p.settle()
	return p, path
}

func (f *fixture) holds(path, want string) {
	f.Helper()
	got, err := os.ReadFile(path)
	f.must(err)
	if string(got) != want {
		f.Fatalf("%s has\n%q\nwant\n%q", filepath.Base(path), got, want)
	}
}

func (p *page) upload(path string) {
	p.Helper()
	p.click(".heading button", "Open")
	p.do(chromedp.SetUploadFiles(chromedp.ID("upload"), []string{path}))
	p.see("h1", filepath.Base(path))
	p.settle()
}

// inEditor waits for an element of the editor with a text.
func (p *page) inEditor(selector, text string) {
	p.Helper()
	await[bool](p, "[...%s.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", editor, selector, text)
}

// toEnd puts the cursor at the end of the text.
func (p *page) toEnd() {
	p.Helper()
	await[bool](p, `(%s.querySelector(".cm-content").focus(), true)`, editor)
	p.press(kb.End, chromedp.ModifierCtrl)
}

// newLine presses Enter in the editor. KeyEvent would send the character too, though the editor has handled the key.
func (p *page) newLine() {
	p.Helper()
	_, err := chromedp.Call(p.tab, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Key: "Enter", WindowsVirtualKeyCode: 13})
	p.must(err)
}

// busyTime is the processor time that the page's main thread has used, which other processes do not stretch.
func (p *page) busyTime() time.Duration {
	p.Helper()
	_, err := chromedp.Call(p.tab, performance.Enable, performance.EnableParams{})
	p.must(err)
	result, err := chromedp.Call(p.tab, performance.GetMetrics, cdp.Empty{})
	p.must(err)
	i := slices.IndexFunc(result.Metrics, func(m *performance.Metric) bool { return m.Name == "ThreadTime" })
	return time.Duration(result.Metrics[i].Value * float64(time.Second))
}

func (p *page) save() {
	p.Helper()
	p.press("s", chromedp.ModifierCtrl)
	p.see("#saved", "Saved")
}

func (p *page) run(script string) {
	p.Helper()
	await[bool](p, "(() => { %s; return true })()", script)
}

func TestAWorkflowIsBuiltByKeyboardAlone(t *testing.T) {
	p, path := newFixture(t).edit(twoSteps)
	p.reach(box(""), "")
	p.press(kb.ArrowDown + kb.Enter)
	p.press("a", chromedp.ModifierCtrl)
	p.press("think" + kb.Enter)
	p.inEditor(".cm-line", "Build {{think}}")

	p.reach(box("steps[0]"), "", chromedp.ModifierShift)
	p.press(kb.ArrowDown + "+")
	p.reach("dialog button", "Group")
	p.press(kb.Enter)
	p.see(".form-body :focus", "")
	p.reach(box("steps[2]"), "", chromedp.ModifierShift)
	p.press(kb.ArrowUp)
	p.reach("[aria-label='Move to…']", "", chromedp.ModifierShift)
	p.press(kb.Enter)
	p.see("select:focus", "")
	p.press("At the end of g")
	p.reach("dialog button", "Move")
	p.press(kb.Enter)
	p.see(box("steps[1].steps[1]")+":focus", "build")

	p.press(kb.ArrowUp + kb.Delete)
	p.see(box("steps[1].steps[0]")+":focus", "build")
	p.press(kb.Enter)
	p.press(kb.Tab + kb.End + " well")
	p.save()
	p.holds(path, header+`  steps:
  # Think first.
  - name: think
    prompt:   Plan {{input}}
  - name: group
    steps:
    - name: build
      prompt: Build {{think}} well
`)

	p.reach(box("steps[1].steps[0]"), "", chromedp.ModifierShift)
	p.press(kb.Home + kb.ArrowDown)
	p.press(kb.ArrowDown, chromedp.ModifierAlt)
	p.see(box("steps[1]")+":focus", "think")
	p.see("#verdict", "1 error")

	p.press("zzzzzz", chromedp.ModifierCtrl)
	p.save()
	p.holds(path, twoSteps)
	p.press("y", chromedp.ModifierCtrl)
	p.see(box("steps[0]"), "think")
}

func TestAGraphIsBuiltWithTheMouse(t *testing.T) {
	p, _ := newFixture(t).edit(header + `  defaults: {timeout: 7m}
  steps:
  - name: plan
    prompt: Plan {{input}}
    env: {A: b}
  - name: checks
    parallel: {}
    steps:
    - {name: vet, run: go vet}
    - {name: unit, run: go test}
`)
	p.click("[aria-label='Add a step before checks']", "")
	p.look("builder-add")
	p.click("dialog button", "Command")
	p.fill(field("name"), "lint")
	p.fill(field("run"), "make lint")
	p.see(field("timeout")+"[placeholder='7m, from defaults']", "")
	p.run(`const drag = (selector, type) => document.querySelector(selector).dispatchEvent(new DragEvent(type, {bubbles: true}));
		drag('[data-step="steps[1]"] .grip', "dragstart"); drag("[aria-label='Add a step at the end of checks']", "drop")`)
	p.see(box("steps[1].steps[2]"), "lint")
	p.click(".needs label", "vet")
	p.see(".graph .tag", "needs vet")
	p.inEditor(".cm-chosen", "make lint")

	p.click(box("steps[1]"), "")
	p.click("summary", "Finally")
	p.click(".section button", "Add a step")
	p.click("dialog button", "Comment")
	p.fill(field("comment.body"), "{{itme}}")
	p.see(field("comment.body")+"[aria-invalid=true]", "")
	p.see(".problems", "itme")
	p.see(".problems small", "Hint: did you mean")
	p.inEditor(".cm-lintRange-error", "itme")
	p.look("builder-error")
	p.click("[aria-label='Delete (Delete)']", "")
	p.see("#verdict", "Valid")

	p.click(box("steps[0]"), "")
	p.look("builder")
	p.click(".chip", "env")
	p.inEditor(".cm-focused .cm-activeLineGutter", "9")
	p.press(kb.ArrowDown)
	p.see(box("steps[1]")+"[aria-pressed=true]", "checks")
}

func TestTheFormKeepsTheShapeOfAValue(t *testing.T) {
	f := newFixture(t)
	f.flow("greet", "\ninputs: {names: {type: list}}\nsteps: [{name: say, run: echo}]")
	const text = header + `  steps:
  - name: greet
    uses: ./greet.yaml
    approval: {approvers: ["CN=Ann,OU=Ops"]}
    with: {names: [ann]}
  output: |-
    One
    Two
`
	p, path := f.edit(text)
	appendTo := func(key, keys string) {
		t.Helper()
		p.click(field(key), "")
		p.press(kb.End, chromedp.ModifierCtrl)
		p.press(keys)
	}
	appendTo("output", "!")
	p.click(box("steps[0]"), "")
	appendTo("approval.approvers", ", bob")
	appendTo("with.names", kb.Backspace)
	p.press(`,"bob"]`)
	p.run(`dispatchEvent(new KeyboardEvent("keydown", {key: "ы", code: "KeyS", ctrlKey: true}))`)
	p.see("#saved", "Saved")
	p.holds(path, strings.NewReplacer("Two", "Two!", `Ops"]`, `Ops", bob]`, "[ann]", "[ann, bob]").Replace(text))

	p.click("[aria-label='Add a step (+)']", "")
	if offered := p.see(".form-body", "") + p.see("dialog select", ""); strings.Contains(offered, "final") || strings.Contains(offered, "Finally") {
		t.Errorf("a step that is no group is offered final steps: %s", offered)
	}
}

func TestTheEditorCompletes(t *testing.T) {
	p, path := newFixture(t).edit(twoSteps)
	p.toEnd()
	complete := func(typed, offered string) {
		t.Helper()
		p.press(typed)
		p.inEditor("[aria-selected]", offered)
		// The list ignores keys for a moment after it has opened.
		await[bool](p, `(%s.querySelector("li[aria-selected]")?.dispatchEvent(new MouseEvent("mousedown", {bubbles: true})), true)`, editor)
	}
	complete("    isol", "isolation")
	complete("Scr", "Scratch")
	p.newLine()
	p.press("loop: {max: 2, ")
	complete("unt", "until")
	complete("steps.pl", "plan")
	p.press(".succeeded}")
	p.newLine()
	complete("output: Of {{bu", "build")
	p.save()
	p.holds(path, twoSteps+"    isolation: Scratch\n    loop: {max: 2, until: steps.plan.succeeded}\n    output: Of {{build}}")
}

func TestBytesAreKept(t *testing.T) {
	p := newFixture(t).builder()
	const mixed = "\ufeff---\r\nname: mixed\n---\r\n\r\nNotes,  *as written*\r1. Plan {{input}}\r\n2. Build {{prev}}\n"
	for _, file := range []struct{ name, text, verdict string }{
		{"utf-16.md", "\xff\xfe1\x00.\x00 \x00\x14\x04\r\x00\n\x00", "Valid"},
		{"half.yaml", header + "  steps:\n  - {name: a, pro", "error"},
	} {
		p.upload(p.write(file.name, file.text))
		p.see("#verdict", file.verdict)
		p.holds(p.download(file.name), file.text)
	}

	p.upload(p.write("mixed.md", mixed))
	p.click(box("steps[1]"), "")
	p.fill(field("prompt"), "Make {{prev}}")
	p.toEnd()
	p.press(kb.ArrowUp + kb.ArrowUp + kb.End)
	p.newLine()
	p.look("builder-arcturn")
	p.holds(p.download("mixed.md"), strings.NewReplacer("Build", "Make", "{{input}}", "{{input}}\r\n").Replace(mixed))

	p.click(".way-out button", "Convert")
	p.see("h1", "mixed.yaml")
	p.press("zzzz", chromedp.ModifierCtrl)
	if title := p.see("h1", ""); strings.Contains(title, "mixed") {
		t.Errorf("undoing the import left %s", title)
	}
	p.click(".heading button", "Open")
	p.do(chromedp.SetUploadFiles(chromedp.ID("upload"), []string{p.write("latin.md", "1. Caf\xe9")}))
	p.see("dialog .notice", "not UTF-8")
	p.look("builder-open")
}

func TestTypingWhileAChangeIsOnItsWayLosesNothing(t *testing.T) {
	p, path := newFixture(t).edit(twoSteps)
	p.click(box("steps[1]"), "")
	p.click(field("prompt"), "")
	p.run(`const send = fetch, gate = new Promise(open => { window.release = open });
		window.fetch = async (...request) => { const reply = await send(...request); window.held = true; await gate; return reply }`)
	p.do(chromedp.KeyEvent(kb.End + " one"))
	await[bool](p, "window.held")
	p.do(chromedp.KeyEvent(" two"))
	p.see("#verdict", "Checking")

	// A step before the chosen one changes its path.
	p.run(editor + `.querySelector(".cm-content").focus()`)
	p.do(chromedp.KeyEvent(kb.Home, chromedp.KeyModifiers(chromedp.ModifierCtrl)),
		chromedp.KeyEvent(strings.Repeat(kb.ArrowDown, 5)+"  - {name: first, run: date}"))
	p.newLine()
	p.run("release()")
	p.save()
	got, err := os.ReadFile(path)
	p.must(err)
	if want := regexp.MustCompile(`(?s)- \{name: first, run: date\}\n.*Plan \{\{input\}\}\n.*Build \{\{plan\}\} one two\n$`); !want.Match(got) {
		t.Errorf("the file is\n%s", got)
	}
}

func TestSavingAsksAboutAChangeOnDisk(t *testing.T) {
	p, path := newFixture(t).edit(twoSteps)
	p.click(box("steps[1]"), "")
	p.fill(field("prompt"), "Mine")
	theirs := strings.Replace(twoSteps, "Build", "Theirs", 1)
	p.write("flow.yaml", theirs)
	p.click(".heading button", "Save")
	p.see("dialog h2", "has changed on disk")
	p.holds(path, theirs)
	p.click("dialog button", "Load the file")
	p.inEditor(".cm-line", "Theirs")

	p.click("[aria-label=Undo]", "")
	p.write("flow.yaml", "# again")
	p.click(".heading button", "Save")
	p.click("dialog button", "Overwrite")
	p.see("#saved", "Saved")
	p.holds(path, strings.Replace(twoSteps, "Build {{plan}}", "Mine", 1))
}

func TestASlowReadDoesNotUndoASave(t *testing.T) {
	p, path := newFixture(t).edit(twoSteps)
	p.click(box("steps[1]"), "")
	p.fill(field("prompt"), "Mine")
	p.run(`const send = fetch, gate = new Promise(open => { window.release = open });
		window.fetch = async (path, options) => {
			if (options.method) { window.overtaken ||= path.endsWith("file") && window.held; return send(path, options) }
			const reply = await send(path, options); window.held = true; await gate; window.held = false; return reply
		};
		dispatchEvent(new Event("focus"))`)
	await[bool](p, "window.held")
	p.press("s", chromedp.ModifierCtrl)
	p.run("release()")
	p.see("#saved", "Saved")
	p.holds(path, strings.Replace(twoSteps, "Build {{plan}}", "Mine", 1))
	if await[[]bool](p, "[Boolean(window.overtaken)]")[0] {
		t.Error("the file was saved while its older text was still on its way")
	}
}

func TestUndoingAnOpeningLosesNothing(t *testing.T) {
	p, path := newFixture(t).edit(twoSteps)
	theirs := strings.Replace(twoSteps, "Build", "Theirs", 1)
	p.write("flow.yaml", theirs)
	p.run(`dispatchEvent(new Event("focus"))`)
	p.inEditor(".cm-line", "Theirs")
	p.click("[aria-label=Undo]", "")
	p.click(".heading button", "Save")
	p.click("dialog button", "Load the file")
	p.holds(path, theirs)

	p.click(box("steps[1]"), "")
	p.fill(field("prompt"), "Mine")
	for _, button := range []string{"Baton workflow", "Restore"} {
		p.click(".heading button", "Open")
		p.click("dialog button", button)
	}
	p.click("[aria-label=Undo]", "")
	p.see("h1", "my-workflow")
	p.do(chromedp.Reload())
	p.click(".heading button", "Open")
	p.click("dialog button", "Restore")
	p.save()
	p.holds(path, strings.Replace(twoSteps, "Build {{plan}}", "Mine", 1))
}

func TestADraftIsNeverLost(t *testing.T) {
	f := newFixture(t)
	f.tolerated = regexp.MustCompile("net::ERR_")
	path := f.write("flow.yaml", twoSteps)
	server := f.command("ui", path)
	out, err := server.StdoutPipe()
	f.must(err)
	f.must(server.Start())
	var address string
	_, err = fmt.Fscanln(out, &address)
	f.must(err)

	first := f.visit(address)
	first.click(box("steps[1]"), "")
	first.fill(field("prompt"), "First tab")
	first.do(chromedp.Reload())
	first.see(box("steps[1]"), "First tab")

	second := f.visit(address)
	second.see(".report", "There is an unsaved draft of flow.yaml")
	second.click(box("steps[1]"), "Build")
	second.fill(field("prompt"), "Second tab")
	f.must(server.Process.Signal(os.Interrupt))
	_ = server.Wait() // It reports the interrupt.
	second.toEnd()
	second.press("# offline")
	second.see("#verdict", "Not checked")
	want := strings.Replace(twoSteps, "Build {{plan}}", "Second tab", 1) + "# offline"
	second.holds(second.download("flow.yaml"), want)
	second.do(chromedp.Navigate("about:blank"))

	third := f.open(path)
	third.click(".heading button", "Open")
	if drafts := third.count(".drafts li"); drafts != 2 {
		t.Fatalf("there are %d drafts, want that of each tab", drafts)
	}
	third.click("dialog[open] button", "Close")
	third.click(".report button", "Restore it")
	third.see("#verdict", "Valid")
	third.see(box("steps[1]"), "Second tab")
	third.save()
	third.holds(path, want)
}

func TestARehearsalLeavesNothingBehind(t *testing.T) {
	f := newFixture(t)
	f.refused = true
	f.flow("greet", "\nsteps: [{name: say, run: 'echo Hello | tee made.txt'}]")
	p, _ := f.edit(header + `  inputs: {times: {type: integer}}
  workspace: {git: {url: "http://127.0.0.1:1/app.git"}}
  steps:
  - {name: greet, uses: ./greet.yaml}
  - {name: plan, model: "anthropic:claude-sonnet-4-5", prompt: Saved}
  - {name: publish, approval: {}, push: {branch: new, message: Greet, pullRequest: {title: Greet}}}
  - {name: tell, comment: {body: "Said {{plan}}"}}
`)
	p.click(box("steps[1]"), "")
	p.fill(field("prompt"), "{{greet}} {{input}} ${{ inputs.times + 1 }}")
	p.click(".heading button", "Rehearse")
	p.fill("dialog [name=input]", "world")
	p.fill("dialog [name='inputs.times']", "2")
	p.fill("dialog [name=script]", "default: {ecco: true}")
	p.click("dialog button", "Start")
	p.see("dialog .notice", "script:1")
	p.look("builder-rehearse")
	p.fill("dialog [name=script]", "default: {echo: true}")
	p.click("dialog button", "Start")
	p.click("button", "Approve")
	p.see(".heading .badge", "Succeeded")
	p.click("[data-step=tell] .node-head", "")
	p.see(".inspector", "world 3")

	if runs := f.baton(0, "get", "--local"); strings.Contains(runs, "rehearsal") {
		t.Errorf("the rehearsal is among the user's runs:\n%s", runs)
	}
	for _, dir := range []string{f.dir, f.home} {
		if _, err := os.Stat(filepath.Join(dir, "made.txt")); err == nil {
			t.Errorf("the rehearsal wrote into %s", dir)
		}
	}
	p.click("nav a", "Builder")
	p.see("#saved", "Unsaved")
}

func TestTypingInALongFileRedrawsNoStep(t *testing.T) {
	text := header + "  steps:\n"
	for i := range 500 {
		text += fmt.Sprintf("  - name: s%d\n    prompt: Step %d of {{input}}\n", i, i)
	}
	p, path := newFixture(t).edit(text)
	p.click(box("steps[499]"), "")
	p.run(`window.redrawn = 0; new MutationObserver(changes => { redrawn += changes.filter(c => !c.target.parentElement?.closest('[data-step="steps[499]"]')).length })
		.observe(document.querySelector(".diagram"), {subtree: true, childList: true, characterData: true, attributes: true})`)
	const keys = " and twenty more key"
	for _, view := range []string{"form", "editor"} {
		if view == "form" {
			p.click(field("prompt"), "")
		} else {
			p.click(".rest button", "Other fields")
		}
		began, busy := time.Now(), p.busyTime()
		p.press(kb.End + keys)
		t.Logf("in the %s, 20 keys and their verdict took %v, and kept the page busy for %v", view, time.Since(began), p.busyTime()-busy)
	}
	if redrawn := await[[]int](p, "[redrawn]")[0]; redrawn > 0 {
		t.Errorf("other steps were changed %d times", redrawn)
	}
	p.save()
	p.holds(path, strings.TrimSuffix(text, "\n")+keys+keys+"\n")
}

func TestTheCorpusKeepsItsBytes(t *testing.T) {
	corpus := os.Getenv("CORPUS")
	if corpus == "" {
		t.Skip("CORPUS is not set")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "arcturn", "*", "workflows", "*.md"))
	if len(files) == 0 {
		t.Fatalf("%s has no arcturn kits", corpus)
	}
	p := newFixture(t).builder()
	for _, file := range files {
		want, err := os.ReadFile(file)
		p.must(err)
		p.upload(file)
		p.see(box("steps[0]"), "")
		downloaded := p.download(filepath.Base(file))
		p.holds(downloaded, string(want))
		p.must(os.Remove(downloaded))
	}
}
