package engine

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Event is something that has happened to a run.
type Event interface{ apply(t *transition) error }

// ErrNoSuchWork is returned, with the status unchanged, for an event about work that is not live.
var ErrNoSuchWork = errors.New("no such work is live")

// Started begins the run.
type Started struct {
	// Program names the record of the program.
	Program v1.Ref
	// DefaultBudget fills in the limits that the workflow does not set.
	DefaultBudget v1.Amount
	// Inheritance is nil unless the run resumes another, or goes on with the sessions of others.
	Inheritance *Inheritance
}

func (e Started) apply(t *transition) error {
	limit := v1.Limit{USD: &e.DefaultBudget.USD, Tokens: &e.DefaultBudget.Tokens}
	if e.Inheritance != nil {
		e.Inheritance.applyTo(t.status)
	}
	t.status.Spend.Limit = t.program.Budget.Over(limit)
	t.status.StartedAt = new(metav1.NewMicroTime(t.now))
	t.state.Version, t.state.Program = v1.StateVersion, e.Program
	t.state.Root = &v1.Frame{Visit: &v1.VisitFrame{}, Scope: &v1.Scope{}}
	for name, session := range t.state.Continued {
		put(&t.state.Root.Scope.Sessions, name, session.Record)
	}
	return nil
}

// Bound gives a ready task to a worker, which makes it an attempt.
type Bound struct {
	Path                     v1.Path
	Worker, Key, Fingerprint string
}

func (e Bound) apply(t *transition) error {
	n := t.tree.readyLeaf(e.Path)
	if n == nil {
		return ErrNoSuchWork
	}
	t.state.Attempts++
	n.Leaf.Blocked = ""
	n.noteNewWork()
	if n.step.Kind == program.KindPush {
		_, shown := t.files.approval(n, t.store.read)
		n.Leaf.Unapproved = !shown
	}
	n.Leaf.Attempt = &v1.Attempt{
		ID: t.state.Attempts, Worker: e.Worker, Key: e.Key, Fingerprint: e.Fingerprint, Since: metav1.NewMicroTime(t.now),
	}
	return nil
}

// Blocked says why no worker has come for a ready task. An empty Why takes that back.
type Blocked struct {
	Path v1.Path
	Why  string
}

func (e Blocked) apply(t *transition) error {
	n := t.tree.readyLeaf(e.Path)
	if n == nil {
		return ErrNoSuchWork
	}
	n.Leaf.Blocked = clip(e.Why, messageLength)
	return nil
}

// OutOfReach says why a live attempt's worker cannot be reached. An empty Why takes that back.
type OutOfReach struct {
	Attempt int32
	Why     string
}

func (e OutOfReach) apply(t *transition) error {
	n := t.tree.runningLeaf(e.Attempt)
	if n == nil {
		return ErrNoSuchWork
	}
	n.Leaf.Blocked = clip(e.Why, messageLength)
	return nil
}

// Unstartable fails an attempt that no worker was given.
type Unstartable struct {
	Path  v1.Path
	Cause v1.Cause
}

func (e Unstartable) apply(t *transition) error {
	n := t.tree.readyLeaf(e.Path)
	if n == nil {
		return ErrNoSuchWork
	}
	t.countAttempt(n)
	t.retryOrFail(n, n.giveUpLooking(e.Cause), nil)
	return nil
}

// Metered brings a live attempt's spend up to date.
type Metered struct {
	Attempt int32
	Usage   v1.Usage
	// Count is nil until a provider has given one.
	Count *v1.InputCount
}

func (e Metered) apply(t *transition) error {
	n := t.tree.runningLeaf(e.Attempt)
	if n == nil {
		return ErrNoSuchWork
	}
	t.charge(n, e.Usage)
	n.Leaf.Count = e.Count
	return nil
}

// Finished reports an attempt whose record has been stored.
type Finished struct{ *records.Attempt }

func (e Finished) apply(t *transition) error {
	n := t.tree.runningLeaf(e.ID)
	if n == nil {
		return ErrNoSuchWork
	}
	t.endAttempt(n, e.Attempt)
	return nil
}

// Recovered says that the writer before this one is gone. Whatever it was allowed to spend and
// did not account for counts as spent.
type Recovered struct {
	// Serial is that of the state which it stored. It can have spent under no later budget.
	Serial int32
}

func (e Recovered) apply(t *transition) error {
	t.budget.forfeitGrant(t.tree, e.Serial)
	t.files.notePause()
	return nil
}

// Held keeps new attempts from starting, or with a nil Cause lets them start again.
type Held struct{ Cause *v1.Cause }

func (e Held) apply(t *transition) error {
	if t.state.Root != nil {
		t.state.Hold = e.Cause
	}
	return nil
}

// Stopped ends the run: as cancelled if that is the cause's reason, and otherwise as failed.
type Stopped struct {
	Cause v1.Cause
	// Discard also stops the finally steps, or keeps them from starting.
	Discard bool
}

func (e Stopped) apply(t *transition) error {
	if t.state.Root != nil {
		stop(t.state.Root, e.Cause)
		t.state.Discarded = t.state.Discarded || e.Discard
	}
	return nil
}
