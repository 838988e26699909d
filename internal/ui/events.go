package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// event is one line of a run's stream. One field is set, but that Asked and Denied come with Run, and Gone with Error.
type event struct {
	Run *runView `json:"run,omitempty"`
	// Asked names, for each open question, the output in which it is asked.
	Asked    map[int32]v1.Ref   `json:"asked,omitempty"`
	Denied   client.Denials     `json:"denied,omitzero"`
	Program  *programView       `json:"program,omitempty"`
	Attempt  *attemptView       `json:"attempt,omitempty"`
	Activity *protocol.Activity `json:"activity,omitempty"`
	Remark   *follow.Remark     `json:"remark,omitempty"`
	Answer   *client.Answer     `json:"answer,omitempty"`
	Ending   *endingView        `json:"ending,omitempty"`
	// Notice says why the program or the attempts cannot be read, and is empty once they can.
	Notice *string `json:"notice,omitempty"`
	// FileNotices say what became of a local run's files. They replace those sent before.
	FileNotices []string `json:"fileNotices,omitempty"`
	// Error ends the stream.
	Error string `json:"error,omitempty"`
	// Gone says that there is no such run, or not any more.
	Gone bool `json:"gone,omitempty"`
}

// endingView is what only the records know of a run that has ended.
type endingView struct {
	// Failures has the attempts whose failure ended the run.
	Failures  []int32 `json:"failures,omitempty"`
	Successor string  `json:"successor,omitempty"`
}

// attemptView is small, since a run may have 100,000. Its texts are fetched when it is looked at.
type attemptView struct {
	ID       int32     `json:"id"`
	Step     string    `json:"step"`
	Path     string    `json:"path"`
	Item     string    `json:"item,omitempty"`
	Phase    v1.Phase  `json:"phase"`
	Try      int32     `json:"try,omitempty"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
}

// streamEvents sends a run's history as lines of JSON, until the run has ended. A page that
// reconnects says with "uid" which run it shows, and with "after" up to which attempt it has seen them all end.
func (s server) streamEvents(w http.ResponseWriter, r *http.Request) error {
	run, err := s.openRun(r)
	if client.IsNotFound(err) {
		return writeJSON(w, event{Error: err.Error(), Gone: true})
	} else if err != nil {
		return err
	}
	if err := requireShown(run, types.UID(r.URL.Query().Get("uid"))); err != nil {
		return writeJSON(w, event{Error: err.Error(), Gone: true})
	}
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	w.Header().Set("Content-Type", "application/x-ndjson")
	out := &eventWriter{runs: s.Client, store: run.Records(), denials: client.DenialsOn(run), to: json.NewEncoder(w), flush: http.NewResponseController(w).Flush}
	out.follower = follow.New(run.Records(), out)
	if after, err := strconv.ParseInt(r.URL.Query().Get("after"), 10, 32); err == nil && after > 0 {
		out.follower.Skip(&v1.WorkflowRunStatus{State: v1.State{Attempts: int32(after)}})
	}

	for updates := client.WatchToEnd(ctx, run); ; {
		select {
		case snapshot := <-updates.Runs:
			out.snapshot(ctx, snapshot)
			out.fileNotices(client.Notices(run))
		case line := <-updates.Activity:
			out.follower.Activity(line)
		case err := <-updates.Done:
			out.fileNotices(client.Notices(run))
			if err != nil {
				out.send(event{Error: err.Error(), Gone: client.IsDeleted(err)})
			}
			return nil
		}
		_ = out.flush()
	}
}

// eventWriter is the Observer that writes events. A write fails only when the page has gone, which
// also ends the request's context.
type eventWriter struct {
	follow.NopObserver
	runs     Client
	store    records.Store
	denials  func(context.Context, *v1.WorkflowRun) client.Denials
	to       *json.Encoder
	flush    func() error
	follower *follow.Follower
	// answered is the latest answer that has been sent.
	answered v1.Ref
	// read is set once the records have been read, and problem is why they could not be the last time.
	read    bool
	problem error
	// notices counts the file notices that have been sent.
	notices int
}

func (w *eventWriter) send(e event) { _ = w.to.Encode(e) }

// snapshot sends the status before the attempts, so that a long history does not hold up the diagram.
func (w *eventWriter) snapshot(ctx context.Context, run *v1.WorkflowRun) {
	if run.Status.Phase.Final() {
		w.send(event{Ending: w.ending(ctx, run)})
	}
	w.send(event{Run: new(viewOf(run)), Asked: client.QuestionOutputs(run), Denied: w.denials(ctx, run)})
	if client.IsWithheld(w.problem) {
		return
	}
	err := cmp.Or(w.answers(ctx, run), w.follower.Status(ctx, run))
	switch {
	case err != nil:
		w.send(event{Notice: new(client.Plain(err).Error())})
	case w.problem != nil || !w.read: // An earlier connection may have left a notice.
		w.send(event{Notice: new("")})
	}
	w.read, w.problem = true, err
}

func (w *eventWriter) answers(ctx context.Context, run *v1.WorkflowRun) error {
	answers, err := client.AnswersSince(ctx, w.store, run, w.answered)
	if err != nil {
		return err
	}
	for _, answer := range answers {
		w.send(event{Answer: &answer})
	}
	w.answered = run.Status.State.Answered
	return nil
}

// ending leaves out what cannot be read, since the follower says why.
func (w *eventWriter) ending(ctx context.Context, run *v1.WorkflowRun) *endingView {
	var view endingView
	if run.Status.Phase == v1.PhaseFailed {
		view.Failures, _ = records.ReaderOf(ctx, w.store).Attempts(run.Status.State.Excluded)
	}
	// A successor that is gone, or never started, leaves the run free to be resumed again.
	if name, _ := client.SuccessorName(ctx, w.store); name != "" {
		if successor, err := w.runs.Open(ctx, run.Namespace, name); err == nil && !successor.Object().EndedUnstarted() {
			view.Successor = name
		}
	}
	return &view
}

func (w *eventWriter) fileNotices(all []string) {
	if len(all) > w.notices {
		w.notices = len(all)
		w.send(event{FileNotices: all})
	}
}

func (w *eventWriter) Loaded(_ *v1.WorkflowRun, p *program.Program) {
	w.send(event{Program: programViewOf(p)})
	_ = w.flush()
}

func (w *eventWriter) Started(a follow.Start) {
	w.send(event{Attempt: &attemptView{ID: a.ID, Step: a.Step, Path: string(a.Path), Item: a.Item, Phase: v1.PhaseRunning, Started: a.Since}})
}

func (w *eventWriter) Acted(line protocol.Activity) { w.send(event{Activity: &line}) }

func (w *eventWriter) Remarked(remark follow.Remark) { w.send(event{Remark: &remark}) }

func (w *eventWriter) Ended(a *records.Attempt) {
	w.send(event{Attempt: &attemptView{ID: a.ID, Step: a.Step, Path: string(a.Path), Item: a.Item, Phase: follow.PhaseOf(a), Try: a.Try, Started: a.Started, Finished: a.Finished}})
}
