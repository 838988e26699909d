package ui

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
	"baton.dev/baton/internal/client/follow"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// event is one line of a run's stream. Exactly one field is set.
type event struct {
	Run      *runView           `json:"run,omitempty"`
	Program  *programView       `json:"program,omitempty"`
	Attempt  *attemptView       `json:"attempt,omitempty"`
	Activity *protocol.Activity `json:"activity,omitempty"`
	Remark   *follow.Remark     `json:"remark,omitempty"`
	// Notice says why the program or the attempts cannot be read. The run's own events go on.
	Notice string `json:"notice,omitempty"`
	// FileNotices say what became of a local run's files. They replace those sent before.
	FileNotices []string `json:"fileNotices,omitempty"`
	// Error ends the stream.
	Error string `json:"error,omitempty"`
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
// reconnects says with "after" up to which attempt it has seen them all end.
func streamEvents(w http.ResponseWriter, r *http.Request, run client.Run) error {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	w.Header().Set("Content-Type", "application/x-ndjson")
	out := &eventWriter{to: json.NewEncoder(w), flush: http.NewResponseController(w).Flush}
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
				out.send(event{Error: err.Error()})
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
	to       *json.Encoder
	flush    func() error
	follower *follow.Follower
	// statusOnly is set once the records have proved unreadable.
	statusOnly bool
	// notices counts the file notices that have been sent.
	notices int
}

func (w *eventWriter) send(e event) { _ = w.to.Encode(e) }

// snapshot sends the status before the attempts, so that a long history does not hold up the diagram.
func (w *eventWriter) snapshot(ctx context.Context, run *v1.WorkflowRun) {
	w.send(event{Run: new(viewOf(run))})
	if w.statusOnly {
		return
	}
	if err := w.follower.Status(ctx, run); err != nil {
		w.statusOnly = true
		w.send(event{Notice: err.Error()})
	}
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
