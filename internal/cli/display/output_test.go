package display

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// inPipe is a display that cannot redraw, with a clock that the test moves.
func inPipe(t *testing.T) (*Progress, *strings.Builder, *time.Time) {
	progress, screen := onTerminal(t)
	now := began
	progress.out, progress.now = term.Plain(screen), func() time.Time { return now }
	progress.screen.out = progress.out
	return progress, screen, &now
}

func printLines(progress *Progress, attempt int32, count int) {
	for n := 1; n <= count; n++ {
		progress.Acted(protocol.Activity{Attempt: attempt, N: n, Stream: protocol.EntryStdout, Detail: fmt.Sprint("line ", n)})
	}
}

func TestASlowCommandIsShownAsItPrintsAndNothingTwice(t *testing.T) {
	progress, screen, now := inPipe(t)
	progress.Started(follow.Start{ID: 1, Step: "alone", Path: "alone"})
	printLines(progress, 1, 2)
	progress.Flush()
	expectDrawn(t, screen, "\n╭ alone\n")
	*now = now.Add(time.Second)
	progress.Flush()
	expectDrawn(t, screen, "│ line 1\n│ line 2\n")

	progress.Acted(protocol.Activity{Attempt: 1, N: 9, Stream: protocol.EntryStderr, Detail: "\x1b[2J"})
	progress.Ended(&records.Attempt{ID: 1, Result: protocol.Result{Output: "line 1\nline 2\n"}})
	progress.Clear()
	expectDrawn(t, screen, "│ … 6 lines left out; see `baton logs --transcript`\n│ \\u001b[2J\n╰ ✓ alone  0.0s\n")
}

func TestAQuickCommandShowsOnlyItsLastLines(t *testing.T) {
	progress, screen, _ := inPipe(t)
	progress.Started(follow.Start{ID: 1, Step: "alone", Path: "alone"})
	printLines(progress, 1, 100)
	progress.Ended(&records.Attempt{ID: 1})
	progress.Clear()
	if shown := screen.String(); !strings.HasPrefix(shown, "\n╭ alone\n│ … 80 lines left out; see `baton logs --transcript`\n│ line 81\n") {
		t.Errorf("drew\n%s", shown)
	}
}

func TestSiblingsNameTheirLinesInAPipe(t *testing.T) {
	progress, screen, now := inPipe(t)
	progress.Started(follow.Start{ID: 1, Step: "each", Path: "each[0]"})
	progress.Started(follow.Start{ID: 2, Step: "each", Path: "each[1]"})
	printLines(progress, 1, 1)
	printLines(progress, 2, 1)
	*now = now.Add(time.Second)
	progress.Flush()
	expectDrawn(t, screen, "\neach[0] │ line 1\neach[1] │ line 1\n")
}
