package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"
	"k8s.io/utils/ptr"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/forge"
)

// reviewGap is the longest time between two notes of one review. GitLab publishes those in a row,
// with the summary last, and neither its hooks nor its API say that they belong together.
const reviewGap = 3 * time.Second

func (a *api) Complete(ctx context.Context, event *v1.Event) error {
	isNote := event.PullRequest && (event.Type == v1.EventComment || event.Type == v1.EventReview)
	if !isNote && event.Type != v1.EventCheckFailed {
		return nil
	}
	p, err := parse([]byte(cmp.Or(event.Payload, "{}")))
	if err != nil {
		return err
	}
	if !isNote {
		return named(a.completePipeline(ctx, event, p), "commit "+event.SHA+" of "+event.Repository)
	}
	if err := a.joinReview(ctx, event, p.Object.ID); err != nil || !event.Fork {
		return named(err, a.page(event.Subject()))
	}
	// The payload has the head as of its delivery, which comes some time after the note.
	seen, err := a.newestVersion(ctx, event.Subject(), func(v *gl.MergeRequestDiffVersion) bool {
		return v.CreatedAt != nil && v.CreatedAt.Before(p.Object.Created.Time)
	})
	if seen == nil {
		return cmp.Or(err, forge.ErrMoved)
	}
	event.SHA = seen.HeadCommitSHA
	return nil
}

// joinReview has a review's last note on the diff stand for all of it. The others are redundant.
func (a *api) joinReview(ctx context.Context, event *v1.Event, id int64) error {
	for waited := false; ; waited = true {
		notes, now, err := a.publishedWith(ctx, event, id)
		last := slices.IndexFunc(notes, func(note *gl.Note) bool { return note.Type == gl.DiffNote })
		switch {
		case err != nil || last < 0:
			return err
		case notes[last].ID != id:
			return forge.ErrRedundant
		}
		// More may follow, unless the summary is there. The forge's time is in whole seconds, and so never ahead.
		if wait := min(reviewGap-now.Sub(timeOf(notes[last].CreatedAt)), reviewGap); wait > 0 && last == 0 && !waited {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(wait):
				continue
			}
		}
		event.Body, event.Comments = "", nil
		for _, note := range slices.Backward(notes[last:]) {
			event.Comments = append(event.Comments, lineComment(note.Position, note.Body))
		}
		// A single comment is its own summary.
		if last > 0 || len(notes) == 1 {
			event.Body = notes[0].Body
		}
		return nil
	}
}

// publishedWith lists the notes that were published along with one, the newest first: those on the
// diff, and before them at most one summary. It also tells the forge's time.
func (a *api) publishedWith(ctx context.Context, event *v1.Event, id int64) (notes []*gl.Note, now time.Time, _ error) {
	found := false
	for note, err := range gl.Scan2(func(page gl.PaginationOptionFunc) ([]*gl.Note, *gl.Response, error) {
		listed, response, err := a.listNotes(ctx, event.Subject(), page)
		if err == nil && now.IsZero() {
			now, _ = http.ParseTime(response.Header.Get("Date"))
		}
		return listed, response, err
	}) {
		if err != nil {
			return nil, now, err
		}
		// A reply in a thread that is not on the diff is a comment of its own.
		counts := !note.System && note.Author.Username == event.Author && (note.Type == gl.DiffNote || note.Type == "")
		if len(notes) > 0 && (counts && note.Type == "" || timeOf(notes[len(notes)-1].CreatedAt).Sub(timeOf(note.CreatedAt)) > reviewGap) {
			if found {
				break
			}
			notes = nil
		}
		if counts {
			notes, found = append(notes, note), found || note.ID == id
		} else if note.ID == id {
			break
		}
	}
	if !found {
		return nil, now, nil
	}
	return notes, now, nil
}

func timeOf(t *time.Time) time.Time { return ptr.Deref(t, time.Time{}) }
