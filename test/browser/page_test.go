//go:build browser

// Package browser uses the pages of `baton ui` in Chromium, as a person would. $BATON is the
// command. $CORPUS is a folder of other tools' files, and $SCREENSHOTS one to put pictures in.
package browser

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience only ends a test that has failed.
const patience = 60 * time.Second

var chromium context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil || os.Getenv("BATON") == "" {
		log.Fatal("put chromium on the PATH and set BATON, or use make test-browser")
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	defer stop()
	var closeBrowser context.CancelFunc
	chromium, closeBrowser = chromedp.NewContext(allocator) //nolint:fatcontext // It is set once, for all tests.
	defer closeBrowser()
	if err := chromedp.Do(chromium); err != nil {
		log.Panic(err)
	}
	defer func() { stopCluster() }()
	m.Run()
}

// page is a tab with the pages of one `baton ui`.
type page struct {
	*fixture
	tab       context.Context
	downloads string
}

// open serves the fixture's runs, and opens the printed address.
func (f *fixture) open(flags ...string) *page {
	f.Helper()
	address, err := f.start(append([]string{"ui"}, flags...)...).ReadString('\n')
	f.must(err)
	return f.visit(strings.TrimSpace(address))
}

// visit fails the test on any error in the browser's console, which is also where the content
// policy reports what it has blocked.
func (f *fixture) visit(address string) *page {
	f.Helper()
	tab, closeTab := chromedp.NewContext(chromium)
	p := &page{fixture: f, tab: tab, downloads: f.TempDir()}
	f.must(chromedp.Do(tab))
	console, done := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			if f.refused && err == nil && strings.Contains(message.Text, "status of 422") {
				continue
			}
			if f.tolerated != nil && err == nil && f.tolerated.MatchString(message.Text) {
				continue
			}
			if err == nil && f.Context().Err() == nil && (message.Type == "error" || message.Type == chromedp.ConsoleException) {
				f.Errorf("in the console: %s", message.Text)
			}
		}
	}()
	f.Cleanup(func() { closeTab(); <-done })
	_, err := chromedp.CallBrowser(tab, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: p.downloads})
	f.must(err)
	p.do(chromedp.EmulateViewport(1280, 860), chromedp.Navigate(address))
	return p
}

func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.tab, patience)
	defer cancel()
	p.must(chromedp.Do(ctx, actions...))
}

// await returns a JavaScript expression's value, once that is truthy.
func await[T any](p *page, format string, args ...any) T {
	p.Helper()
	expression := fmt.Sprintf(format, args...)
	value, err := chromedp.Run(p.tab, chromedp.Poll[T](expression, chromedp.WithPollingTimeout(patience)))
	if err != nil {
		text, _ := chromedp.Run(p.tab, chromedp.Evaluate[string]("document.body.innerText"))
		p.Fatalf("%s: %v\nThe page says:\n%.3000s", expression, err, text)
	}
	return value
}

func find(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && !e.disabled && e.textContent.includes(%q))", selector, text)
}

// see waits for an element with a text, and returns all of its text.
func (p *page) see(selector, text string) string {
	p.Helper()
	return await[[]string](p, "[%s].map(e => e && [e.textContent])[0]", find(selector, text))[0]
}

func (p *page) count(selector string) int {
	p.Helper()
	return await[[]int](p, "[document.querySelectorAll(%q).length]", selector)[0]
}

// settle lets the page draw what it has been asked to.
func (p *page) settle() {
	p.Helper()
	await[bool](p, `!document.querySelector("[aria-busy=true]") && new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(!document.querySelector("[aria-busy=true]")))))`)
}

// click uses the mouse, so it fails on what is covered.
func (p *page) click(selector, text string) {
	p.Helper()
	p.see(selector, text)
	p.settle()
	at := await[[]float64](p, `[%s].map(e => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] })[0]`, find(selector, text))
	p.do(chromedp.MouseClickXY(at[0], at[1]))
	p.settle()
}

// press presses keys, and waits for what they change.
func (p *page) press(keys string, modifiers ...chromedp.Modifier) {
	p.Helper()
	p.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
	p.settle()
}

// reach presses Tab, or with a modifier goes back, until an element has the focus.
func (p *page) reach(selector, text string, modifiers ...chromedp.Modifier) {
	p.Helper()
	p.see(selector, text)
	for range 60 {
		if await[[]bool](p, "[document.activeElement].map(e => e.matches(%q) && e.textContent.includes(%q))", selector, text)[0] {
			return
		}
		p.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(modifiers...)))
	}
	p.Fatalf("Tab does not lead to %s %s", selector, text)
}

// fill replaces the text of an input.
func (p *page) fill(selector, text string) {
	p.Helper()
	await[bool](p, `[%s].every(e => e && (e.focus(), e.select(), true))`, find(selector, ""))
	_, err := chromedp.Call(p.tab, input.InsertText, input.InsertTextParams{Text: text})
	p.must(err)
	p.settle()
}

func (p *page) choose(selector, option string) {
	p.Helper()
	await[bool](p, `[%s].every(e => e && (e.value = %q, ["input", "change"].every(name => e.dispatchEvent(new Event(name)))))`, find(selector, option), option)
	p.settle()
}

// download presses the builder's button, and returns the path of the file.
func (p *page) download(name string) string {
	p.Helper()
	p.click("#download", "")
	return p.downloaded(name)
}

// downloaded waits for a file, and returns its path.
func (p *page) downloaded(name string) string {
	p.Helper()
	path := filepath.Join(p.downloads, name)
	for deadline, ticks := time.Now().Add(patience), time.Tick(20*time.Millisecond); (<-ticks).Before(deadline); {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	p.Fatalf("%s was not downloaded", name)
	return ""
}

// look checks that the page fits a narrow window, and takes its pictures if they are asked for.
func (p *page) look(name string) {
	p.Helper()
	for _, view := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		_, err := chromedp.Call(p.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}},
		})
		p.must(err)
		p.do(chromedp.EmulateViewport(view.width, 860))
		p.settle()
		if over := await[[]int](p, "(scrollTo(0, 0), [document.documentElement.scrollWidth - document.documentElement.clientWidth])")[0]; over > 0 {
			p.Errorf("%s is %d pixels too wide for a window of %d", name, over, view.width)
		}
		if dir := os.Getenv("SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(p.tab, chromedp.FullScreenshot(100))
			p.must(err)
			p.must(os.WriteFile(filepath.Join(dir, name+"-"+view.name+".png"), picture, 0o600))
		}
	}
}
