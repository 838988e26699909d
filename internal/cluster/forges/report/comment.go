package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/cluster/notify"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/forge"
)

// postTimeout is how long one run can hold up the others on its Forge.
const postTimeout = 30 * time.Second

// comment is what this process knows of a run's status comment. Its id is not kept on the run, where
// a tenant could replace it with that of another comment. A new leader finds it by its key.
type comment struct {
	timing
	run types.UID
	id  int64
	// digest stands for the text, and is empty if that is not known.
	digest string
	// shown is to be written to the run, unless it is stored.
	shown  subject.Shown
	stored bool
	// stage is that of the commit status.
	stage   v1.Phase
	failing bool
}

func (q *queue) commentOf(run *v1.WorkflowRun) *comment {
	key := client.ObjectKeyFromObject(run)
	if known := q.comments[key]; known == nil || known.run != run.UID {
		shown := subject.ShownOf(run)
		q.comments[key] = &comment{run: run.UID, digest: shown.Digest, shown: shown, stored: true}
	}
	return q.comments[key]
}

// update edits a comment if it is outdated and that is due, and otherwise says when it will be.
func (q *queue) update(ctx context.Context, c *comment, run *v1.WorkflowRun, event *v1.Event) (delay time.Duration, err error) {
	text := page{run: run, link: notify.Link(q.Link, run)}
	digest, waits := fmt.Sprintf("%.8x", sha256.Sum256([]byte(text.String()))), text.waitIDs()
	now, waitsChanged := time.Now(), !slices.Equal(waits, c.shown.Waits)
	switch {
	case digest == c.digest && !waitsChanged && (subject.IsLive(run) || c.stage != ""):
		c.noticed = time.Time{}
		return 0, q.storeShown(ctx, c, run)
	case c.digest == "" || waitsChanged || !subject.IsLive(run):
		delay = c.delayOfNews(now)
	default:
		delay = q.pace.delayOfProgress(c.timing, now.Sub(run.CreationTimestamp.Time), now)
	}
	if delay > 0 {
		return delay, q.storeShown(ctx, c, run)
	}
	if err := q.post(ctx, c, text, event); err != nil {
		if !c.failing && ctx.Err() == nil {
			q.Events.Record(run, corev1.EventTypeWarning, "CommentFailed", "Comment", err.Error())
		}
		// The edit may have been made all the same.
		c.failing, c.digest = true, ""
		return 0, err
	}
	if waitsChanged {
		c.shown, c.stored = subject.Shown{Waits: waits, Since: metav1.NewTime(c.edited), Digest: digest}, false
	}
	c.digest, c.noticed, c.failing, q.pause = digest, time.Time{}, false, 0
	return 0, q.storeShown(ctx, c, run)
}

func (q *queue) post(ctx context.Context, c *comment, text page, event *v1.Event) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	run := text.run
	connection, err := q.Forges.OpenFor(ctx, event.Forge, run.Namespace, event.Repository)
	if err != nil {
		return err
	}
	if text.details, err = readDetails(ctx, runrecords.Store{Client: q.Live, Run: run}, connection.Forge, event); err != nil {
		return err
	}
	if err := q.pace.calls.Wait(ctx); err != nil {
		return err
	}
	began := time.Now()
	// A step's key begins with another word, and no run can choose its UID.
	key := "status." + run.Namespace + "." + string(run.UID)
	posted, err := connection.PutComment(ctx, forge.Comment{Subject: event.Subject(), Key: key, ID: c.id, Body: text.String()})
	if err != nil {
		return err
	}
	// The forge made the edit a little before it answered.
	c.id, c.edited = posted.ID, time.Now().Add(-min(time.Since(began), time.Second))
	return q.setCommitStatus(ctx, c, connection, text, event, cmp.Or(text.link, posted.URL))
}

// setCommitStatus makes a call when a run begins to wait for its turn, starts or ends.
func (q *queue) setCommitStatus(ctx context.Context, c *comment, connection forges.Connection, text page, event *v1.Event, link string) error {
	run, stage := text.run, text.stage()
	if stage == c.stage || !event.PullRequest || event.SHA == "" {
		c.stage = stage
		return nil
	}
	if err := q.pace.calls.Wait(ctx); err != nil {
		return err
	}
	err := connection.SetCommitStatus(ctx, forge.CommitStatus{
		Repository: event.Repository, SHA: event.SHA, Name: "baton/" + run.Namespace + "/" + run.WorkflowName(),
		Phase: stage, Description: fmt.Sprintf("Run %s %s", run.Name, predicates[stage]), URL: link,
	})
	if errors.Is(err, forge.ErrUnavailable) || ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	} else if err != nil {
		// Another try would not bring back a commit, or give the account a permission.
		q.Events.Record(run, corev1.EventTypeWarning, "CommitStatusFailed", "Comment", err.Error())
	}
	c.stage = stage
	return nil
}

func (q *queue) storeShown(ctx context.Context, c *comment, run *v1.WorkflowRun) error {
	if c.stored {
		return nil
	}
	// With the UID in the patch, it fails on another run of the same name.
	before := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name}}
	after := before.DeepCopy()
	after.UID = run.UID
	subject.SetShown(after, c.shown)
	err := client.IgnoreNotFound(q.Live.Patch(ctx, after, client.MergeFrom(before)))
	c.stored = err == nil
	return err
}
