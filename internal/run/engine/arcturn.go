package engine

import (
	"fmt"
	"strings"

	"baton.dev/baton/internal/run/engine/arcturn"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"

	v1 "baton.dev/baton/api/v1alpha1"
)

// This file is where the engine meets package arcturn.

// journal is the rows to which a leaf adds. There are none unless the workflow reads the journal.
func (n *node) journal() arcturn.Rows {
	rows := arcturn.Rows{Leaf: n.step}
	for at := range n.outward() {
		if at.Visit != nil && n.program.ReadsJournal && at.step.InJournal() && !program.IsInternal(n.step.Name) {
			rows.Tallies = append(rows.Tallies, &at.Visit.Tally)
		}
	}
	return rows
}

// updateJournal moves what the visit n has summed up into its step's row, when it or a pass has ended.
func (n *node) updateJournal(ended result) {
	sums := !n.program.JournalOfLatestVisits
	if !n.program.ReadsJournal || !n.step.InJournal() || !sums && ended.phase != v1.PhaseSucceeded && ended.phase != v1.PhaseFailed {
		return
	}
	tally := n.Visit.Tally
	n.Visit.Tally.Attempts, n.Visit.Tally.Cost = 0, v1.Amount{}
	var notes []string
	if copies := ended.copies; sums && copies != nil && copies.Failed > 0 {
		notes = append(notes, fmt.Sprintf("%d of %d copies failed", copies.Failed, copies.Total))
	}
	if ended.phase == v1.PhaseFailed {
		// The journal is part of prompts, so the fingerprints of stored runs depend on this plural.
		message := strings.Replace(ended.cause.Message, "' failed after 1 attempt: ", "' failed after 1 attempts: ", 1)
		notes = append(notes, "error: "+oneLine(message, arcturn.NoteLength))
	} else if tally.Note != "" {
		notes = append(notes, tally.Note)
	}
	tally.Note = strings.Join(notes, " · ")
	n.update(func(outcome *v1.Outcome) {
		if sums {
			tally.Attempts, tally.Cost = tally.Attempts+outcome.Tally.Attempts, tally.Cost.Plus(outcome.Tally.Cost)
		}
		outcome.Tally = tally
	})
}

// inheritTally counts what an earlier run spent on a leaf that this one makes no attempt at. The
// journal then reads as it did, and the steps that quote it are not made again.
func (t *transition) inheritTally(n *node) {
	if !t.program.ReadsJournal || t.state.Reusable == "" {
		return
	}
	if index, err := t.store.read(t.state.Reusable); err == nil {
		tally, journal := index.Reusable.Tallies[render(t.view(n)).Fingerprint], n.journal()
		journal.AddAttempts(tally.Attempts, tally.Attempts)
		journal.AddCost(tally.Cost)
	}
}

// Tallies sums up the latest tries at each leaf by their fingerprint, given all attempts in order.
func Tallies(attempts []*records.Attempt) map[string]v1.Tally {
	tallies := map[string]v1.Tally{}
	for _, attempt := range attempts {
		tally := v1.Tally{Attempts: attempt.Try, Cost: attempt.Usage.Amount}
		if attempt.Try > 1 {
			tally.Cost = tally.Cost.Plus(tallies[attempt.Fingerprint].Cost)
		}
		tallies[attempt.Fingerprint] = tally
	}
	delete(tallies, "")
	return tallies
}

// outputOf is the output of a leaf that ends with an attempt: the attempt's own, unless it gets a patch line.
func (n *node) outputOf(store *store, attempt *records.Attempt) v1.Ref {
	ref := records.AttemptRef(attempt.ID)
	if text := arcturn.WithPatchLine(attempt.Output, n.step, attempt); text != attempt.Output {
		return store.addText(records.Text{Value: text, From: ref})
	}
	return ref
}

// vote is the result of copies that must agree. If they do not, the output is that of them all.
func (n *node) vote(store *store, join *records.Join, all v1.Latest) *result {
	winner, err := arcturn.Vote(store.read, join, n.step.ForEach.AgreeOn, n.title())
	if err != nil {
		return failuref(v1.ReasonDisagreement, "%v", err).with(all)
	}
	return success(winner)
}
