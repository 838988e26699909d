package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/cluster/runrecords"
	"baton.dev/baton/internal/cluster/runstatus"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// maxEarlierRuns is how many runs on a pull request are searched for a session, and how many that opened it.
const maxEarlierRuns = 50

// continueSessions copies into a run's records the latest conversation of each of its sessions. The
// listed runs are those of its subject that the cluster still has.
func (a Admitter) continueSessions(ctx context.Context, run *v1.WorkflowRun, compiled *program.Program, listed []*v1.WorkflowRun) (*engine.Inheritance, error) {
	search := sessionSearch{Admitter: a, run: run, listed: listed, wanted: sessionsOf(compiled), found: map[string]v1.ContinuedSession{}}
	if event := subject.EventOf(run); event != nil && event.PullRequest && !event.Fork {
		for _, key := range []string{v1.LabelSubject, v1.LabelOpened} {
			if err := search.among(ctx, key, subject.Label(event)); errors.Is(err, archive.ErrUnavailable) {
				return nil, waiting(v1.ReasonRecordUnavailable, "looking for the sessions of earlier runs: "+err.Error(), resumeRecheck)
			} else if err != nil {
				return nil, err
			}
		}
	}
	run.Status.Records.Bytes = search.bytes
	if len(search.found) == 0 {
		a.Events.Record(run, corev1.EventTypeNormal, "NoEarlierSessions", "Start", "no earlier run has a conversation that this one may go on with, so it starts anew")
	}
	for name, session := range search.found {
		a.Events.Record(run, corev1.EventTypeNormal, "SessionContinued", "Start", fmt.Sprintf("the session %s goes on from run %s", name, session.Run))
	}
	return &engine.Inheritance{Continued: search.found}, nil
}

// sessionsOf leaves out those of used workflows, which end with each call.
func sessionsOf(p *program.Program) sets.Set[string] {
	names := sets.New[string]()
	for _, step := range p.Steps {
		if step.Session != "" && !slices.ContainsFunc(slices.Collect(step.Outward), (*program.Step).IsUsedRoot) {
			names.Insert(step.Session)
		}
	}
	return names
}

type sessionSearch struct {
	Admitter
	run    *v1.WorkflowRun
	listed []*v1.WorkflowRun
	// wanted has the sessions that have not been found yet, and bytes the size of the copies.
	wanted sets.Set[string]
	found  map[string]v1.ContinuedSession
	bytes  int64
}

// among searches the ended runs that have a label, the latest first.
func (s *sessionSearch) among(ctx context.Context, key, label string) (err error) {
	ended, whole := map[archive.ID]time.Time{}, map[archive.ID]*v1.WorkflowRun{}
	if s.Archive != nil && len(s.wanted) > 0 {
		if ended, err = s.Archive.Ended(ctx, s.run.Namespace, key, label); err != nil {
			return err
		}
	}
	for _, run := range s.listed {
		if run.Labels[key] == label && run.Status.FinishedAt != nil && run.Status.Records.Removed == "" {
			ended[archive.IDOf(run)], whole[archive.IDOf(run)] = run.Status.FinishedAt.Time, run
		}
	}
	ids := slices.SortedFunc(maps.Keys(ended), func(a, b archive.ID) int {
		return cmp.Or(ended[b].Compare(ended[a]), strings.Compare(a.Name, b.Name))
	})
	for _, id := range ids[:min(len(ids), maxEarlierRuns)] {
		if len(s.wanted) == 0 {
			break
		}
		if err := s.in(ctx, id, whole[id]); err != nil && !errors.Is(err, archive.ErrNotFound) {
			return err
		}
	}
	return nil
}

// in takes what one run has. That run is nil if only the archive has the whole of it.
func (s *sessionSearch) in(ctx context.Context, id archive.ID, earlier *v1.WorkflowRun) error {
	if earlier == nil {
		archived, err := s.Archive.Run(ctx, id)
		if err != nil {
			return err
		}
		earlier = &archived.WorkflowRun
	}
	if event := subject.EventOf(earlier); event != nil && event.Fork {
		return nil
	}
	var store records.Store = runrecords.Store{Client: s.Live, Run: earlier}
	if s.Archive != nil && earlier.Status.Records.Archived {
		store = archive.Records{Archive: s.Archive, ID: id, Left: store}
	}
	for name, ref := range earlier.Status.State.Sessions {
		if !s.wanted.Has(name) {
			continue
		}
		conversation, err := records.ReaderOf(ctx, store).Conversation(ref)
		if records.IsLost(err) {
			continue // The earlier run is being removed. That must not fail this one.
		} else if err != nil {
			return err
		}
		copied, err := records.Encode(&records.Record{Conversation: conversation})
		if err == nil {
			err = records.PutOnce(ctx, runrecords.Store{Client: s.Live, Run: s.run}, copied.Ref, copied.Data)
		}
		if err != nil {
			return err
		}
		s.wanted.Delete(name)
		s.found[name] = v1.ContinuedSession{Run: earlier.Name, Record: copied.Ref}
		s.bytes += runstatus.StoredSize(len(copied.Data))
	}
	return nil
}
