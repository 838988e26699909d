package resume

import (
	"context"
	"errors"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
)

// A run's records say which run has resumed it. Since a record never changes, each change of that is
// a further mark, and the first to write one wins. An empty mark takes back the one before.
func markRef(position int) v1.Ref {
	if position == 0 {
		return "heir"
	}
	return v1.Ref(fmt.Sprint("successor", position))
}

// lastMark also returns the position of the next one.
func (p *Predecessor) lastMark(ctx context.Context) (successor string, next int, err error) {
	for ; ; next++ {
		mark, err := records.ReaderOf(ctx, p.store).Output(markRef(next))
		if errors.Is(err, records.ErrNotFound) {
			return successor, next, nil
		} else if err != nil {
			return "", 0, err
		}
		successor = mark
	}
}

// replaceMark writes a mark if the last one is the given one.
func (p *Predecessor) replaceMark(ctx context.Context, from, to string) error {
	last, next, err := p.lastMark(ctx)
	if err != nil || last != from {
		return err
	}
	mark, err := records.Encode(&records.Record{Text: &records.Text{Value: to}})
	if err != nil {
		return err
	}
	return records.PutOnce(ctx, p.store, markRef(next), mark.Data)
}

// Successor is the run that has resumed this one, as HandOver was told, or empty.
func (p *Predecessor) Successor(ctx context.Context) (string, error) {
	successor, _, err := p.lastMark(ctx)
	return successor, err
}

// SuccessorName is the name of the run that has resumed the one with these records, or empty.
func SuccessorName(ctx context.Context, store records.Store) (string, error) {
	mark, err := (&Predecessor{store: store}).Successor(ctx)
	name, _, _ := strings.Cut(mark, " ") // On a cluster, the UID follows.
	return name, err
}

// ForgetSuccessor lets the run be resumed again. The named successor must be unable to run.
func (p *Predecessor) ForgetSuccessor(ctx context.Context, successor string) error {
	return p.replaceMark(ctx, successor, "")
}

// CheckNotResumed returns an error if a run other than the named one has resumed this one.
func (p *Predecessor) CheckNotResumed(ctx context.Context, successor string) error {
	marked, err := p.Successor(ctx)
	if err == nil && marked != "" && marked != successor {
		return fmt.Errorf("%w: it has been resumed already, by %s", ErrCannotResume, marked)
	}
	return err
}

func (p *Predecessor) markResumed(ctx context.Context, successor string) error {
	if err := p.replaceMark(ctx, "", successor); err != nil {
		return err
	}
	return p.CheckNotResumed(ctx, successor)
}
