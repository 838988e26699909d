//go:build browser

package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/tracing"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sclient "sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// These tests print figures, take minutes, and run only with `make bench-pages`. Tasks are timed in the
// processor time of the page's main thread, which other processes do not stretch.

func measuring(t *testing.T) (folder string) {
	t.Helper()
	if folder = os.Getenv("MEASURE"); folder == "" {
		t.Skip("MEASURE is not set")
	}
	return folder
}

// load is what a page's main thread has done.
type load struct {
	longest, busy time.Duration
	// beforePaint is the part of busy before a new page's first paint.
	beforePaint time.Duration
	elements    int
}

func (l load) String() string {
	return fmt.Sprintf("longest task %v, all tasks %v, %d elements", l.longest.Round(time.Millisecond), l.busy.Round(time.Millisecond), l.elements)
}

type traceEvent struct {
	Name     string
	PID, TID int
	// TS is when it began, and TDur its processor time, both in microseconds.
	TS, TDur float64
	Args     struct{ Name string }
}

// trace adds what the page does meanwhile to a load.
func (p *page) trace(sum load, meanwhile func()) load {
	p.Helper()
	ctx, stop := context.WithCancel(p.tab)
	defer stop()
	var events []traceEvent
	complete := make(chan bool, 1)
	p.must(chromedp.Listen(ctx, func(message any) {
		switch message := message.(type) {
		case *tracing.EventDataCollected:
			for _, raw := range message.Value {
				var event traceEvent
				if json.Unmarshal(raw, &event) == nil && slices.Contains([]string{"RunTask", "thread_name", "firstContentfulPaint"}, event.Name) {
					events = append(events, event)
				}
			}
		case *tracing.EventTracingComplete:
			complete <- !message.DataLossOccurred
		}
	}))
	_, err := chromedp.Call(p.tab, tracing.Start, tracing.StartParams{TraceConfig: &tracing.TraceConfig{
		IncludedCategories: []string{"disabled-by-default-devtools.timeline", "loading"}, ExcludedCategories: []string{"*"},
	}})
	p.must(err)
	meanwhile()
	_, err = chromedp.Call(p.tab, tracing.End, cdp.Empty{})
	p.must(err)
	select {
	case whole := <-complete:
		if !whole {
			p.Fatal("the trace has lost events")
		}
	case <-time.After(patience):
		p.Fatal("the trace does not end")
	}

	sum.elements = max(sum.elements, p.count("*"))
	return sum.with(events)
}

func (l load) with(events []traceEvent) load {
	isMain, painted := map[[2]int]bool{}, 0.0
	for _, event := range events {
		if event.Name == "firstContentfulPaint" {
			painted = event.TS
		}
		if event.Args.Name == "CrRendererMain" {
			isMain[[2]int{event.PID, event.TID}] = true
		}
	}
	for _, event := range events {
		if took := time.Duration(event.TDur * float64(time.Microsecond)); isMain[[2]int{event.PID, event.TID}] {
			l.longest, l.busy = max(l.longest, took), l.busy+took
			if event.TS < painted {
				l.beforePaint += took
			}
		}
	}
	return l
}

// measureOpening loads a page, and says when it has painted, and when each selector was first matched.
func (p *page) measureOpening(open chromedp.Action[chromedp.Void], selectors ...string) string {
	p.Helper()
	var times []string
	busy := p.trace(load{}, func() {
		p.do(open)
		for _, selector := range selectors {
			at := await[float64](p, "document.querySelector(%q) && performance.now()", selector)
			times = append(times, fmt.Sprintf("%s by %.0fms", selector, at))
		}
		p.settle()
	})
	painted := await[float64](p, `performance.getEntriesByName("first-contentful-paint")[0]?.startTime`)
	return fmt.Sprintf("first paint at %.0fms after tasks of %v, %s, %v", painted, busy.beforePaint.Round(time.Millisecond), strings.Join(times, ", "), busy)
}

// TestMeasureARun makes each run once. It stays in the folder, where a later measurement opens it again.
func TestMeasureARun(t *testing.T) {
	folder := measuring(t)
	for _, items := range []int{100, 10_000} {
		t.Run(fmt.Sprint(items, " items"), func(t *testing.T) {
			f := newFixture(t)
			f.home = filepath.Join(folder, fmt.Sprint(items))
			_, err := os.Stat(filepath.Join(f.home, "ended"))
			var p *page
			if err == nil {
				p, _ = f.openRun("wide")
			} else {
				p = f.measureLiveRun(items)
			}
			p.click("[data-step=each] .node-head", "")
			// The last attempt's id is one more than the items, since a step comes before them.
			p.run(fmt.Sprintf(`location.hash = location.hash.replace(/\?.*/, "?attempt=%d")`, items+1))
			t.Log("opening:", p.measureOpening(chromedp.Reload(), "[data-step=each]", ".cell.chosen"))
			t.Log("the timeline and 10 keys:", p.trace(load{}, func() {
				p.click(".choices button", "Timeline")
				p.click(".row[aria-pressed=true]", "")
				for _, key := range strings.Repeat(kb.ArrowUp, 8) + kb.Home + kb.End {
					p.press(string(key))
				}
				p.see(".verbatim", fmt.Sprint("item ", items-1))
			}))
		})
	}
}

func (f *fixture) measureLiveRun(items int) *page {
	f.must(os.RemoveAll(f.home))
	f.must(os.MkdirAll(f.home, 0o700))
	driver := f.command("run", f.flow("wide", fmt.Sprintf(`
steps:
- {name: gate, run: 'until test -e ~/watched; do sleep 0.1; done'}
- {name: each, forEach: {items: lists.range(%d), concurrency: 8}, run: 'echo item {{item}}'}`, items)))
	f.must(driver.Start())
	ended := make(chan error, 1)
	go func() { ended <- driver.Wait() }()
	p, _ := f.openRun("wide")
	p.see("[data-step=each]", "")

	var busy load
	began, running := time.Now(), true
	for running { // One trace of it all would not fit Chromium's buffer.
		busy = p.trace(busy, func() {
			f.write("watched", "")
			select {
			case err := <-ended:
				f.must(err)
				f.write("ended", "")
				p.see(".heading .badge", "Succeeded")
				running = false
			case <-time.After(20 * time.Second):
			}
		})
	}
	f.Logf("while it ran, for %v: %v", time.Since(began).Round(time.Second), busy)
	return p
}

// TestMeasureAList lists copies of a run that the operator has finished, in ten namespaces.
func TestMeasureAList(t *testing.T) {
	measuring(t)
	f := newFixture(t)
	f.tolerated = signInErrors
	s, admin := f.site(), f.cluster().admin
	namespaces := make([]string, 10)
	for i := range namespaces {
		namespaces[i] = f.namespace("team")
		f.grant(namespaces[i], "oidc:ann@example.com", "baton-view")
	}
	f.apply(namespaces[0], "WorkflowRun", "original", `{startedBy: admin, workflow: {steps: [{name: plan, run: a}, {name: build, run: b}, {name: test, run: c}, {name: ship, run: d}]}}`)
	original := f.awaitRun(namespaces[0], "original", func(run *v1.WorkflowRun) bool { return run.Status.Phase == v1.PhaseSucceeded })
	f.cluster().stopOperator() // It would copy each run to the archive.
	f.must(admin.Delete(t.Context(), f.cluster().archiveAPI))

	p := f.visit(s.url)
	p.loginAs("ann")
	p.arriveAt(".run-list")
	made := 1
	for _, runs := range []int{50, 5000} {
		p.click("nav a", "Builder")
		var creating errgroup.Group
		creating.SetLimit(4)
		for ; made < runs; made++ {
			run := &v1.WorkflowRun{Spec: *original.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{Namespace: namespaces[made%10], Name: fmt.Sprintf("release-%04d", made)}}
			creating.Go(func() error { return createWithStatus(t.Context(), admin, run, &original.Status) })
		}
		f.must(creating.Wait())
		p.click("nav a", "Runs")
		p.see(".filters", strings.Replace(fmt.Sprint("All", runs), "5000", "5,000", 1))
		for i, which := range []string{"the server's first list", "a later list"} {
			p.do(chromedp.Navigate("about:blank"))
			if i == 0 {
				s.restart()
			}
			before := s.processorTime()
			opening := p.measureOpening(chromedp.Navigate(s.url), ".run-list")
			t.Logf("%d runs, %s: %s; the server used %v", runs, which, opening, s.processorTime()-before)
		}
		t.Logf("%d runs, 10 keys in the filter: %v", runs, p.trace(load{}, func() {
			p.click(".search", "")
			for _, key := range "release-00" {
				p.press(string(key))
			}
		}))
		p.click("button", "Clear filters")
		t.Logf("%d runs, 20 changes: %v", runs, p.trace(load{}, func() {
			for i := range 20 {
				run := f.awaitRun(namespaces[0], "original", func(*v1.WorkflowRun) bool { return true })
				run.Status.Phase = []v1.Phase{v1.PhaseFailed, v1.PhaseSucceeded}[i%2]
				f.must(admin.Status().Update(t.Context(), run))
				p.see(".filters", fmt.Sprint("Failed", 1-i%2))
			}
		}))
	}
}

func createWithStatus(ctx context.Context, c k8sclient.Client, run *v1.WorkflowRun, status *v1.WorkflowRunStatus) error {
	if err := c.Create(ctx, run); err != nil {
		return err
	}
	status.DeepCopyInto(&run.Status)
	return c.Status().Update(ctx, run)
}

func (s *site) restart() {
	s.Helper()
	s.must(s.server.Process.Kill())
	_ = s.server.Wait() // It reports the signal.
	s.replica(s.port)
}

// processorTime is what the server has used so far. It needs Linux.
func (s *site) processorTime() (sum time.Duration) {
	s.Helper()
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.server.Process.Pid))
	for _, thread := range threads {
		text, _ := os.ReadFile(thread) // It may have ended.
		first, _, _ := strings.Cut(string(text), " ")
		nanoseconds, _ := strconv.ParseInt(first, 10, 64)
		sum += time.Duration(nanoseconds)
	}
	return sum.Round(time.Millisecond)
}
