package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client"
)

const (
	longestRowMessage = 200
	// archiveMonths is how far back the list looks, since each month takes a request.
	archiveMonths = 24
)

// row is a run in a list, which may have thousands.
type row struct {
	UID       types.UID         `json:"uid"`
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Workflow  string            `json:"workflow"`
	Created   time.Time         `json:"created"`
	StartedBy string            `json:"startedBy,omitempty"`
	Phase     v1.Phase          `json:"phase"`
	Message   string            `json:"message,omitempty"`
	Progress  string            `json:"progress,omitempty"`
	Started   *metav1.MicroTime `json:"started,omitempty"`
	Finished  *metav1.MicroTime `json:"finished,omitempty"`
	Spend     v1.Usage          `json:"spend,omitzero"`
	Scripted  bool              `json:"scripted,omitempty"`
	// Waits are those that this user may answer. The messageRef of a question is the whole output that asks.
	Waits []v1.Wait `json:"waits,omitempty"`
	// ArchivedAs is the name that opens a run which is only in the archive.
	ArchivedAs string `json:"archivedAs,omitempty"`
}

func rowOf(run *v1.WorkflowRun, mine []v1.Wait) row {
	status := &run.Status
	r := row{
		UID: run.OriginUID(), Namespace: cmp.Or(run.Namespace, localNamespace), Name: run.Name, Workflow: run.WorkflowName(),
		Created: run.CreationTimestamp.Time, StartedBy: run.Starter().String(),
		Phase: cmp.Or(status.Phase, v1.PhasePending), Progress: status.Progress, Started: status.StartedAt, Finished: status.FinishedAt,
		Spend: status.Spend.Usage, Scripted: status.Spend.Scripted,
	}
	if len(mine) > 0 {
		asked := client.QuestionOutputs(run)
		r.Waits = slices.Clone(mine)
		for i, wait := range mine {
			r.Waits[i].MessageRef = cmp.Or(asked[wait.ID], wait.MessageRef)
		}
	}
	if r.Phase != v1.PhaseSucceeded {
		r.Message, _ = clip(status.Message, longestRowMessage)
	}
	return r
}

func archivedRowOf(run *v1.WorkflowRun) row {
	r := rowOf(run, nil)
	r.ArchivedAs = client.ArchivedName(run)
	return r
}

type archiveView struct {
	Rows []row `json:"rows,omitempty"`
	// More is true if earlier runs are left out.
	More bool `json:"more,omitempty"`
}

// archive gives the deleted runs that were created between two times, or without a first time the latest.
func (s server) archive(r *http.Request) (view archiveView, err error) {
	from, err := timeParam(r, "from")
	if err != nil {
		return view, err
	}
	until, err := timeParam(r, "until")
	if err != nil {
		return view, err
	}
	months := []string{""}
	if !from.IsZero() {
		// The archive is ordered by when runs ended, which may be any time after they were created.
		if months = monthsSince(from, s.Now()); len(months) > archiveMonths {
			return view, fmt.Errorf("the list reaches %d months back: for earlier runs, use `baton get --archived MONTH`", archiveMonths)
		}
	}
	for _, month := range months {
		found, err := s.Client.ListArchived(r.Context(), month)
		if err != nil {
			return view, err
		}
		view.More = found.MoreArchived
		for _, run := range found.Runs {
			if created := run.Object().CreationTimestamp.Time; !created.Before(from) && (until.IsZero() || created.Before(until)) {
				view.Rows = append(view.Rows, archivedRowOf(run.Object()))
			}
		}
	}
	return view, nil
}

func monthsSince(from, now time.Time) (months []string) {
	year, month, _ := from.UTC().Date()
	for first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); !first.After(now); first = first.AddDate(0, 1, 0) {
		months = append(months, first.Format(client.MonthLayout))
	}
	return months
}

// timeParam is zero if the request does not have it.
func timeParam(r *http.Request, name string) (time.Time, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, fmt.Errorf("%w: %s: %w", errBadRequest, name, err)
	}
	return at, nil
}
