package resume

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// maxPreviewLine keeps a preview small enough for a status.
const maxPreviewLine = 200

// Preview says in a few lines what a successor would do with its predecessor's work, if it got every approval.
func (p *Plan) Preview(ctx context.Context) (string, error) {
	if err := p.predecessor.CheckNotResumed(ctx, ""); err != nil {
		return "", err
	}
	replayed, err := p.replay(p.predecessor.records.with(ctx))
	if err != nil {
		return "", asCannotResume(err)
	}
	var reused, continued, dropped, undone stepCounts
	// A leaf's attempts have one fingerprint, and are counted once.
	seen := sets.New[string]()
	for _, attempt := range p.attempts {
		if !replayed.Has(attempt.ID) || program.IsInternal(attempt.Step) {
			continue
		}
		seen.Insert(attempt.Fingerprint)
		if p.reusable.Unfinished[attempt.Fingerprint] == attempt.ID {
			continued.add(attempt.Step)
		} else {
			reused.add(attempt.Step)
		}
	}
	takenOut, err := p.newlyUndone(ctx)
	if err != nil {
		return "", asCannotResume(err)
	}
	latest := map[v1.Path]int32{}
	for _, attempt := range p.attempts {
		latest[attempt.Path] = attempt.ID
	}
	for _, attempt := range p.attempts {
		if takenOut.Has(attempt.ID) && p.mayHaveChanged(attempt) && !slices.Contains(undone.names, attempt.Step) {
			undone.add(attempt.Step)
		}
		// An earlier resume has made this leaf anew.
		superseded := attempt.ID <= p.predecessor.status.State.Inherited && latest[attempt.Path] != attempt.ID
		if !seen.Has(attempt.Fingerprint) && !program.IsInternal(attempt.Step) && !superseded {
			seen.Insert(attempt.Fingerprint)
			dropped.add(attempt.Step)
		}
	}
	if len(reused.names) == 0 {
		reused.add("nothing")
	}
	return strings.TrimSpace(reused.line("Would be used again") + continued.line("Would go on from its last turn") +
		dropped.line("Would run again if it is reached") + undone.line("Would have its changes taken out of the files")), nil
}

// newlyUndone is Undone without the attempts whose changes an earlier resume has taken out.
func (p *Plan) newlyUndone(ctx context.Context) (sets.Set[int32], error) {
	undone := sets.New(p.Undone()...)
	ref := p.predecessor.status.State.Reusable
	if ref == "" {
		return undone, nil
	}
	earlier, err := p.predecessor.records.with(ctx)(ref)
	if err != nil {
		return nil, err
	}
	return undone.Delete(earlier.Reusable.Undone...), nil
}

// stepCounts lists steps in the order in which they were first added.
type stepCounts struct {
	names  []string
	counts map[string]int
}

func (s *stepCounts) add(name string) {
	if s.counts == nil {
		s.counts = map[string]int{}
	}
	if s.counts[name]++; s.counts[name] == 1 {
		s.names = append(s.names, name)
	}
}

func (s *stepCounts) line(title string) string {
	if len(s.names) == 0 {
		return ""
	}
	var listed []string
	length := 0
	for i, name := range s.names {
		if count := s.counts[name]; count > 1 {
			name = fmt.Sprintf("%s ×%d", name, count)
		}
		if length += len(name); length > maxPreviewLine {
			listed = append(listed, fmt.Sprintf("and %d more", len(s.names)-i))
			break
		}
		listed = append(listed, name)
	}
	return fmt.Sprintf("%s: %s.\n", title, strings.Join(listed, ", "))
}
