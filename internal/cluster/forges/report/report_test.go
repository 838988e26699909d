package report

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
)

func waitingPage(waits int, message string, review *protocol.Reviewed) page {
	p := page{run: &v1.WorkflowRun{}, details: details{messages: map[int32]string{}, reviews: map[int32]*protocol.Reviewed{}}}
	p.run.Spec.Event, p.run.Status.State.Version = &v1.Event{Forge: "git", Number: 1}, v1.StateVersion
	for id := range int32(waits) {
		p.run.Status.Waits = append(p.run.Status.Waits, v1.Wait{ID: id, Reason: v1.ReasonApproval, Path: "gate", Item: message})
		p.run.Status.Steps = append(p.run.Status.Steps, v1.StepStatus{Name: strings.Repeat("s", 128), Phase: v1.PhaseWaiting})
		p.messages[id], p.reviews[id] = message, review
	}
	return p
}

func TestACommentIsNeverCutByItsClient(t *testing.T) {
	for _, piece := range []string{"`", "@a", "/a\n", "я"} {
		review := &protocol.Reviewed{Push: &protocol.PushPreview{Branch: strings.Repeat(piece, 1000)}}
		for i := range 1000 {
			review.Files = append(review.Files, protocol.ReviewedFile{Path: fmt.Sprint(piece, i), Diff: protocol.Diff{Text: strings.Repeat(piece, 100)}})
		}
		for _, waits := range []int{1, 200} {
			g, posted := NewWithT(t), forge.Inert(waitingPage(waits, strings.Repeat(piece, 100_000), review).String())
			g.Expect(utf8.RuneCountInString(posted)).To(BeNumerically("<", 65_000))
			g.Expect(posted).To(ContainSubstring("This is not the whole change"))
		}
	}
}

func TestAReviewSaysWhatItLeavesOut(t *testing.T) {
	for name, review := range map[string]protocol.Reviewed{
		"too large": {Files: []protocol.ReviewedFile{{Diff: protocol.Diff{TooLarge: true}}}},
		"binary":    {Files: []protocol.ReviewedFile{{Diff: protocol.Diff{Text: "diff\nGIT binary patch\nliteral 3\n"}}}},
		"unlisted":  {Unlisted: 1},
		"missing":   {Missing: "no snapshot"},
	} {
		NewWithT(t).Expect(waitingPage(1, "Go on?", &review).String()).To(And(ContainSubstring("not the whole change"), Not(ContainSubstring("No file"))), name)
	}
}

func TestARunThatWasStoppedDoesNotSeemComplete(t *testing.T) {
	for phase, counted := range map[v1.Phase]bool{v1.PhaseRunning: true, v1.PhaseSucceeded: true, v1.PhaseFailed: false, v1.PhaseCancelled: false} {
		p := waitingPage(0, "", nil)
		p.run.Status.Phase, p.run.Status.Progress = phase, "4/4"
		NewWithT(t).Expect(strings.Contains(p.String(), "4/4")).To(Equal(counted), string(phase))
	}
}

func TestProgressStaysWithinAForgesLimit(t *testing.T) {
	edits := func(runs int) (count int) {
		pace, comments, start := newPace(), make([]timing, runs), time.Now()
		for age := time.Duration(0); age < time.Hour; age += time.Second {
			for i := range comments {
				if now := start.Add(age); pace.delayOfProgress(comments[i], age, now) <= 0 {
					comments[i].edited, count = now, count+1
				}
			}
		}
		return count
	}
	g := NewWithT(t)
	g.Expect(edits(1)).To(BeNumerically("~", 45, 5))
	g.Expect(edits(200)).To(BeNumerically("~", 245, 5))
}
