//go:build browser

package browser

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/run/runlist"
	"baton.dev/baton/internal/ui"
)

func wholeList(runs ...*v1.WorkflowRun) client.ListChange {
	return client.ListChange{Change: runlist.Change{Whole: true, Runs: runs}, Mine: make([][]v1.Wait, len(runs))}
}

// busyCluster is a ui.Client whose list a test controls. Starting its runs for real would take minutes.
type busyCluster struct {
	ui.Client
	runs     atomic.Pointer[[]*v1.WorkflowRun]
	archived []*v1.WorkflowRun
	changes  chan runlist.Change
	down     atomic.Bool
}

func (c *busyCluster) WatchList(ctx context.Context, place client.Place, report func(client.ListChange)) error {
	if place == client.Local {
		report(wholeList())
		<-ctx.Done()
		return ctx.Err()
	}
	if !c.down.Load() {
		report(wholeList(*c.runs.Load()...))
	}
	for !c.down.Load() {
		select {
		case change := <-c.changes:
			report(client.ListChange{Change: change, Mine: make([][]v1.Wait, len(change.Runs))})
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("the cluster cannot be reached")
}

// ListArchived has only the first run among the latest.
func (c *busyCluster) ListArchived(_ context.Context, ended string) (client.List, error) {
	list := client.List{MoreArchived: ended == ""}
	for i, run := range c.archived {
		if ended == run.Status.FinishedAt.UTC().Format(client.MonthLayout) || ended == "" && i == 0 {
			list.Runs = append(list.Runs, &archive{object: run})
		}
	}
	return list, nil
}

// numberedRun was created n hours ago.
func numberedRun(n int) *v1.WorkflowRun {
	workflow, created := []string{"fix-bug", "release-notes", "triage"}[n%3], time.Now().Add(-time.Duration(n)*time.Hour)
	run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{
		Namespace: []string{"shop", "bank"}[n%2], Name: fmt.Sprintf("%s-%04d", workflow, n), UID: types.UID(fmt.Sprint(n)), CreationTimestamp: metav1.NewTime(created),
	}, Spec: v1.WorkflowRunSpec{StartedBy: "ann"}, Status: v1.WorkflowRunStatus{
		Workflow: workflow, Phase: []v1.Phase{v1.PhaseSucceeded, v1.PhaseFailed, v1.PhaseSucceeded, v1.PhaseCancelled, v1.PhaseSucceeded}[n%5], Progress: "4/4",
		StartedAt: new(metav1.NewMicroTime(created)), FinishedAt: new(metav1.NewMicroTime(created)),
	}}
	run.Status.Spend.USD = v1.Dollars(0.42)
	return run
}

func TestAListOfManyRunsIsFilteredAndRecovers(t *testing.T) {
	const many = 5000
	f := newFixture(t)
	f.refused = true
	runs := make([]*v1.WorkflowRun, many)
	for n := range runs {
		runs[n] = numberedRun(n)
	}
	c := &busyCluster{changes: make(chan runlist.Change), archived: []*v1.WorkflowRun{numberedRun(5100), numberedRun(6000)}}
	c.runs.Store(&runs)
	var streams atomic.Int32
	var refusing atomic.Bool
	pages := ui.Handler(ui.Config{Client: c, Token: "token", Now: time.Now})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/runs" {
			streams.Add(1)
		}
		if refusing.Load() {
			http.Error(w, "the server is restarting", http.StatusUnprocessableEntity)
		} else {
			pages.ServeHTTP(w, r)
		}
	}))
	f.Cleanup(server.Close)
	began := time.Now()
	p := f.visit(server.URL + "/#token=token")
	p.see(".filters", "All5,001Running0Waiting0Succeeded3,001Failed1,000Cancelled1,000")
	t.Logf("the list was shown after %v", time.Since(began))
	if n := p.count("*"); n > 3000 {
		t.Errorf("the page has %d elements", n)
	}

	changed, moved := numberedRun(0), numberedRun(2)
	changed.Status.Phase, changed.Status.FinishedAt, moved.Status.Records.Archived = v1.PhaseRunning, nil, true
	c.changes <- runlist.Change{Runs: []*v1.WorkflowRun{changed}, Removed: []*v1.WorkflowRun{runs[1], moved}}
	p.see(".filters", "All5,000Running1")
	p.see(".run-list tr:has(a[href$='triage-0002_2'])", "archived")
	if n := streams.Load(); n != 1 {
		t.Errorf("the list was asked for %d times", n)
	}

	p.reach(".choices button", "Failed")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.reach(".search", "")
	began = time.Now()
	p.do(chromedp.KeyEvent("TRIAGE 49" + kb.Tab + "b" + kb.Tab + "t"))
	p.see(".filters", "Failed6Cancelled")
	t.Logf("13 keys took %v", time.Since(began))
	before := p.see(".run-list", "triage-4991")
	p.do(chromedp.Reload())
	if after := p.see(".run-list", "triage-4991"); after != before || strings.Contains(after, "shop") {
		t.Errorf("a reload turned\n%s\ninto\n%s", before, after)
	}
	p.look("filters")

	p.click("button", "Clear filters")
	p.see(".footnote", "The archive has earlier runs")
	day := c.archived[1].CreationTimestamp.Format(time.DateOnly)
	await[bool](p, `[...document.querySelectorAll("[type=date]")].every(e => (e.value = %q) && e.dispatchEvent(new Event("input")))`, day)
	p.see(".run-list", "fix-bug-6000")
	p.see(".filters", "All1Running")
	p.click("button", "Clear filters")

	c.down.Store(true)
	c.changes <- runlist.Change{}
	p.see(".notice", "the cluster cannot be reached")
	p.see(".filters", "All5,001")
	c.runs.Store(new(runs[:10]))
	c.down.Store(false)
	p.see(".filters", "All11Running")
	await[bool](p, `!document.querySelector(".notice")`)

	refusing.Store(true)
	await[bool](p, `dispatchEvent(new Event("offline"))`)
	p.see(".notice", "the server is restarting")
	c.runs.Store(new(runs[:20]))
	refusing.Store(false)
	p.see(".filters", "All21Running")
	await[bool](p, `!document.querySelector(".notice")`)
}

// spender is a ui.Client with a rehearsal of two weeks ago, and real spend of today.
type spender struct{ ui.Client }

func (spender) WatchList(context.Context, client.Place, func(client.ListChange)) error {
	return errors.New("it has only sums")
}

func (spender) Quotas(context.Context, client.Place, string) ([]v1.SpendQuota, error) {
	return nil, nil
}

func (spender) CostsIn(_ context.Context, place client.Place, _ client.CostQuery) (costs client.Costs, _ error) {
	for namespace, age := range map[string]int{"shop": 0, "bank": 2, "lab": 14} {
		row := client.CostRow{CostKey: client.CostKey{
			Day: time.Now().UTC().AddDate(0, 0, -age).Format(time.DateOnly), Namespace: namespace, Workflow: "triage", Model: "small", Scripted: namespace == "lab",
		}}
		if row.USD = v1.Dollars(1.5); place == client.Cluster {
			costs.Rows = append(costs.Rows, row)
		}
	}
	return costs, nil
}

func TestSpendIsTrueOfEachPeriod(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(ui.Handler(ui.Config{Client: spender{}, Token: "token", Now: time.Now}))
	f.Cleanup(server.Close)
	p := f.visit(server.URL + "/#token=token")
	p.click("nav a", "Spend")
	p.see(".stat", "Total$3.00")
	p.see(".ranking", "bank")
	p.look("teams")
	p.click(".choices button", "Scripted")
	p.see(".stat", "Total$1.50")
	p.click(".choices button", "7 days")
	p.do(chromedp.Reload())
	p.see(".empty", "No run of this period has called a scripted model. Real models cost $3.00.")
	p.see(".period", ", 00:00 UTC, until now")
	p.click(".choices button", "Real")
	p.see(".stat", "Total$3.00")
}
