package records

import (
	"fmt"

	v1 "baton.dev/baton/api/v1alpha1"
)

// Scratch reads a run's records, and keeps new ones only in memory. It is for working out what would happen.
type Scratch struct {
	read  Reader
	added map[v1.Ref]*Record
}

// NewScratch returns a Scratch over the given records.
func NewScratch(read Reader) *Scratch { return &Scratch{read: read, added: map[v1.Ref]*Record{}} }

// Read is a Reader.
func (s *Scratch) Read(ref v1.Ref) (*Record, error) {
	if record, found := s.added[ref]; found {
		return record, nil
	}
	return s.read(ref)
}

// Add names a record, and never fails. The name differs from those of a Scratch that this one reads.
func (s *Scratch) Add(record *Record) (v1.Ref, error) {
	ref := v1.Ref(fmt.Sprintf("scratch-%p-%d", s, len(s.added)))
	s.added[ref] = record
	return ref, nil
}

// AddAttempt gives an attempt the name that it would be stored under.
func (s *Scratch) AddAttempt(attempt *Attempt) {
	s.added[AttemptRef(attempt.ID)] = &Record{Attempt: attempt}
}

// Full is always false.
func (*Scratch) Full() bool { return false }
