package display

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/compile"
)

var began = time.Unix(0, 0)

// onTerminal is a display of 40 columns and 8 rows, 2.4 s into a run of a step and a forEach.
func onTerminal(t *testing.T) (*Progress, *strings.Builder) {
	t.Helper()
	p, problems := compile.Workflow("flow", v1.WorkflowSpec{Steps: []v1.Step{
		{Name: "alone", Run: "true"},
		{Name: "each", Run: "true", ForEach: &v1.ForEach{Items: "[1]"}},
	}}, compile.Options{})
	if p == nil {
		t.Fatal(problems)
	}
	screen := &strings.Builder{}
	out := term.Output{Writer: screen, Terminal: true, Live: true, Size: func() (int, int) { return 40, 8 }}
	progress := NewProgress(out, func() time.Time { return began.Add(2400 * time.Millisecond) })
	run := &v1.WorkflowRun{Status: v1.WorkflowRunStatus{Progress: "0/2", StartedAt: new(metav1.NewMicroTime(began))}}
	progress.Loaded(run, p)
	progress.Changed(run)
	progress.Clear()
	screen.Reset()
	return progress, screen
}

func expectDrawn(t *testing.T, screen *strings.Builder, want string) {
	t.Helper()
	if screen.String() != want {
		t.Errorf("drew\n%q, want\n%q", screen, want)
	}
	screen.Reset()
}

func TestALoneAttemptFillsItsBoxAboveTheLiveLines(t *testing.T) {
	progress, screen := onTerminal(t)
	progress.Started(follow.Start{ID: 1, Step: "alone", Path: "alone", Since: began})
	progress.Acted(protocol.Activity{Attempt: 1, Tool: "bash", Detail: "ls"})
	progress.Flush()
	expectDrawn(t, screen, "\n╭ alone\n│ ▸ bash · ls\n╰ ⠋ alone  2.4s\n\n0/2 steps  · 2.4s  · $0.00\n")

	progress.Ended(&records.Attempt{ID: 1, Started: began, Finished: began.Add(time.Second), Result: protocol.Result{Output: "done\n"}})
	progress.Clear()
	expectDrawn(t, screen, "\r\x1b[3A\x1b[J│ done\n╰ ✓ alone  1.0s\n")
}

func TestAFailureDoesNotRepeatTheLineAboveIt(t *testing.T) {
	for output, want := range map[string]string{
		"first\nno  such file\n": "│ exit status 1\n",
		"no such file\nlast\n":   "│ exit status 1: no such file\n",
	} {
		progress, screen := onTerminal(t)
		progress.Started(follow.Start{ID: 1, Step: "alone", Path: "alone"})
		progress.Ended(&records.Attempt{ID: 1, Result: protocol.Result{Output: output, Failure: &v1.Cause{Message: "exit status 1: no such file"}}})
		progress.Clear()
		if !strings.Contains(screen.String(), want) {
			t.Errorf("after %q, the box is %q", output, screen)
		}
	}
}

func TestAFailedToolCallIsMarked(t *testing.T) {
	progress, screen := onTerminal(t)
	progress.Started(follow.Start{ID: 1, Step: "alone", Path: "alone", Since: began})
	progress.Acted(protocol.Activity{Attempt: 1, Tool: "bash", Detail: "ls", Error: "exit\x1b"})
	progress.Clear()
	expectDrawn(t, screen, "\n╭ alone\n│ ✗ bash · ls · exit\\u001b\n")
}

func TestLiveLinesFitTheWindow(t *testing.T) {
	progress, screen := onTerminal(t)
	for id := range int32(100) {
		progress.Started(follow.Start{ID: id, Step: "each", Path: v1.Path("each").Copy(id), Since: began})
	}
	progress.Acted(protocol.Activity{Attempt: 1, Tool: "read", Detail: strings.Repeat("長", 50)})
	progress.Flush()
	expectDrawn(t, screen, `⠋ each[0]  2.4s
⠋ each[1]  2.4s  ▸ read · 長長長長長長…
⠋ each[2]  2.4s
⠋ each[3]  2.4s
  and 96 more

0/2 steps  · 2.4s  · $0.00
`)
}

func TestALongOutputSaysWhatWasLeftOut(t *testing.T) {
	progress, screen := onTerminal(t)
	progress.Started(follow.Start{ID: 1, Step: "alone", Path: "alone"})
	progress.Ended(&records.Attempt{ID: 1, Result: protocol.Result{Output: strings.Repeat("early\n", 7) + strings.Repeat("late\n", commandLines)}})
	progress.Clear()
	if shown := screen.String(); !strings.Contains(shown, "… cut short") || strings.Contains(shown, "early") {
		t.Errorf("drew\n%s", shown)
	}
}

func TestCostIsNeverShownAsMoreCertainThanItIs(t *testing.T) {
	cent := v1.Amount{USD: v1.Dollar / 100}
	for want, usage := range map[string]v1.Usage{
		"$0.01":           {Amount: cent},
		"≤$0.01":          {Amount: cent, Estimated: true},
		"$0.01 + unknown": {Amount: cent, Unpriced: true},
		"cost unknown":    {Unpriced: true},
	} {
		if got := Cost(usage); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheTotalSaysThatABudgetWasPassed(t *testing.T) {
	for spent, want := range map[v1.USD]string{v1.Dollar: "⚒0", 3 * v1.Dollar: "⚒0  · $2.00 over the budget"} {
		status := &v1.WorkflowRunStatus{}
		status.Spend.USD, status.Spend.Limit.USD = spent, new(v1.Dollar)
		if got := total(term.Output{}, status, began); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
