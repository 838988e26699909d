//go:build browser

package browser

import (
	"context"
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/ui"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

// archive is a ui.Client with one run that never changes. Making its attempts for real would take minutes.
type archive struct {
	ui.Client
	client.Run
	object *v1.WorkflowRun
	stored map[v1.Ref][]byte
}

func (a *archive) WatchList(ctx context.Context, place client.Place, report func(client.ListChange)) error {
	if place == client.Local {
		report(wholeList(a.object))
	}
	<-ctx.Done()
	return ctx.Err()
}

func (a *archive) Open(context.Context, string, string) (client.Run, error) { return a, nil }
func (a *archive) Object() *v1.WorkflowRun                                  { return a.object }
func (a *archive) Records() records.Store                                   { return a }
func (a *archive) Put(context.Context, v1.Ref, []byte) error                { return records.ErrExists }

func (a *archive) Get(_ context.Context, ref v1.Ref) ([]byte, error) {
	if data, ok := a.stored[ref]; ok {
		return data, nil
	}
	return nil, records.ErrNotFound
}

func (a *archive) Watch(_ context.Context, changed func(*v1.WorkflowRun), _ func(protocol.Activity)) error {
	changed(a.object)
	return nil
}

func (f *fixture) store(a *archive, record *records.Record) v1.Ref {
	encoded, err := records.Encode(record)
	f.must(err)
	a.stored[encoded.Ref] = encoded.Data
	return encoded.Ref
}

func (f *fixture) serve(a *archive) *page {
	server := httptest.NewServer(ui.Handler(ui.Config{Client: a, Token: "token", Now: time.Now}))
	f.Cleanup(server.Close)
	return f.visit(server.URL + "/#token=token")
}

func (f *fixture) largestFanOut(failing int32) *archive {
	a := &archive{stored: map[v1.Ref][]byte{}}
	spec := v1.WorkflowSpec{Steps: []v1.Step{{Name: "each", Run: "echo {{item}}", ForEach: &v1.ForEach{Items: "lists.range(10000)"}}}}
	p, problems := compile.Workflow("wide", spec, compile.Options{Run: &compile.RunRequest{Name: "wide"}})
	if p == nil {
		f.Fatal(problems)
	}
	encoded, err := p.Encode()
	f.must(err)

	start := time.Now().Add(-time.Hour)
	second := func(n int32) time.Time { return start.Add(time.Duration(n) * time.Second) }
	for i := range int32(program.MaxItems) {
		attempt := &records.Attempt{ID: i + 1, Step: "each", Path: v1.Path("each").Copy(i), Try: 1, Started: second(i / 16), Finished: second(i/16 + 1)}
		attempt.Output = fmt.Sprint("item ", i)
		if i == failing {
			attempt.Failure = &v1.Cause{Reason: v1.ReasonCommandFailed, Message: "exit status 1"}
		}
		f.store(a, &records.Record{Attempt: attempt})
	}
	a.object = &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Name: "wide", CreationTimestamp: metav1.NewTime(start)}, Status: v1.WorkflowRunStatus{
		Phase: v1.PhaseFailed, StartedAt: new(metav1.NewMicroTime(start)), FinishedAt: new(metav1.NewMicroTime(second(program.MaxItems / 16))),
		Steps: []v1.StepStatus{{Name: "each", Phase: v1.PhaseFailed, FanOut: &v1.FanOut{Total: program.MaxItems, Succeeded: program.MaxItems - 1, Failed: 1}}},
		State: v1.State{Program: f.store(a, &records.Record{Program: encoded}), Attempts: program.MaxItems},
	}}
	return a
}

func TestThePageDoesNotGrowWithAFanOut(t *testing.T) {
	f := newFixture(t)
	p := f.serve(f.largestFanOut(4321))
	p.see(".run-list a", "wide")
	began := time.Now()
	p.click(".run-list a", "wide")
	p.see(".pager", "4,322 of 10,000")
	t.Logf("all attempts were shown after %v", time.Since(began))
	p.see(".fan", "9,999 of 10,000 succeeded, 1 failed")
	p.see(".verbatim", "item 4321")
	p.look("fan-out")
	inDiagram := p.count("*")

	p.click(".choices button", "Timeline")
	p.click(".row[aria-pressed=true]", "each[4321]")
	p.do(chromedp.KeyEvent(kb.End))
	p.see(".row", "each[9999]")
	p.see(".verbatim", "item 9999")
	p.click(".pager button", "Next failure")
	p.see(".verbatim", "item 4321")
	if most := max(inDiagram, p.count("*")); most > 1000 {
		t.Errorf("the page has %d elements", most)
	}
}
