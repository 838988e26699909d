package forge

import (
	"context"
	"errors"
	"iter"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

// API is the part of a Client that differs between types of forge. Each method makes one try, and
// posts text as it is given. NewClient adds the rest. An API is safe for concurrent use, and keeps
// out of its errors any token that is not in its Config.
type API interface {
	Calls

	// Comments yields the comments on a subject, from all pages.
	Comments(ctx context.Context, subject v1.Subject) iter.Seq2[Note, error]
	CreateComment(ctx context.Context, subject v1.Subject, body string) (Posted, error)
	// EditComment wraps ErrNotFound if the comment has been deleted.
	EditComment(ctx context.Context, subject v1.Subject, id int64, body string) (Posted, error)
	// LineComments yields the line comments of a pull request, or at least those of one account.
	LineComments(ctx context.Context, subject v1.Subject, login string) iter.Seq2[Note, error]
	// CreateLineComments posts those that the forge takes, and returns the others, such as those on
	// a line outside the diff. An empty sha stands for the head.
	CreateLineComments(ctx context.Context, subject v1.Subject, sha string, lines []v1.LineComment) (refused []v1.LineComment, err error)

	// RetryAfter reports whether a refusal by the forge may go away, and how long the forge has asked
	// to wait. It need not know the errors of the network.
	RetryAfter(err error) (wait time.Duration, transient bool)
}

// Note is a comment that a forge lists.
type Note struct {
	Posted
	Author, Body string
}

var (
	// ErrNotFound is for what a forge does not have, or does not show to Baton's account.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable matches an error of a Client that may go away, but has outlasted the call.
	ErrUnavailable = errors.New("the forge is unavailable")
)
