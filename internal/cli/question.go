package cli

import (
	"context"
	"slices"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cli/display"
	"baton.dev/baton/internal/cli/term"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/run/records"
)

// summaryEntries is how many files or commits a summary lists.
const summaryEntries = 20

// question is a wait, with what the records have of it. It can be shown even if they cannot be read.
type question struct {
	v1.Wait
	// text is all of the wait's message, or else its start.
	text   string
	review client.Review
	// unread says why the review cannot be shown.
	unread error
	// rejected is set once the user has said no, and is being asked for a comment.
	rejected bool
}

func readQuestion(ctx context.Context, store records.Store, wait v1.Wait) *question {
	q := &question{Wait: wait, text: wait.Message}
	if whole, err := records.ReaderOf(ctx, store).Output(wait.MessageRef); err == nil && whole != "" {
		q.text = whole
	}
	q.review, q.unread = client.ReadReview(ctx, store, wait.Review)
	return q
}

func (q *question) hasDiff() bool { return len(q.review.Files) > 0 }

// summary is the question without its diff.
func (q *question) summary(out term.Output, now time.Time) []string {
	return slices.Concat(q.head(out, now, summaryEntries), q.unseen(out, summaryEntries))
}

// whole is the question with its diff, and no list cut short.
func (q *question) whole(out term.Output, now time.Time) []string {
	lines := q.head(out, now, display.All)
	if q.hasDiff() {
		lines = append(append(lines, ""), display.Diff(out, q.review.Diff)...)
	}
	return append(lines, q.unseen(out, display.All)...)
}

func (q *question) head(out term.Output, now time.Time, limit int) []string {
	lines := display.Question(out, q.Wait, q.text, now)
	if q.Review == "" || q.unread != nil {
		return lines
	}
	return append(append(lines, ""), display.Review(out, q.review, limit)...)
}

// unseen comes last, so that it is beside the prompt. It also sets a review apart from what follows.
func (q *question) unseen(out term.Output, limit int) []string {
	omissions := q.review.Unseen()
	switch {
	case q.Review == "":
		return nil
	case q.unread != nil:
		omissions = []client.Omission{{Text: "the changes that this approval is about cannot be shown: " + client.Plain(q.unread).Error()}}
	case len(omissions) == 0:
		return []string{""}
	}
	return append([]string{""}, display.Omissions(out, omissions, limit)...)
}
