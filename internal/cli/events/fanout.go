package events

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// fanOut collects the outputs of one visit of a parallel group or a forEach.
type fanOut struct {
	step *program.Step
	// leaves has the latest output of each copy of each leaf, by the copy's indexes as text.
	leaves map[string]map[string]copyOutput
}

type copyOutput struct {
	// indexes are those of the forEach copies around the leaf, outermost first.
	indexes []int32
	// output is empty for a copy that failed.
	output string
}

func newFanOut(step *program.Step) *fanOut {
	return &fanOut{step: step, leaves: map[string]map[string]copyOutput{}}
}

func (f *fanOut) add(attempt *records.Attempt) {
	var ended copyOutput
	if attempt.Failure == nil {
		ended.output = attempt.Output
	}
	for _, segment := range attempt.Path.Segments() {
		if segment.Copy != v1.NoCopy {
			ended.indexes = append(ended.indexes, segment.Copy)
		}
	}
	if f.leaves[attempt.Step] == nil {
		f.leaves[attempt.Step] = map[string]copyOutput{}
	}
	f.leaves[attempt.Step][fmt.Sprint(ended.indexes)] = ended
}

// outputs yields the name and the output of every leaf that ran, in written order.
func (f *fanOut) outputs() iter.Seq2[string, string] {
	return func(yield func(leaf, output string) bool) { f.walk(f.step, yield) }
}

func (f *fanOut) walk(step *program.Step, yield func(leaf, output string) bool) bool {
	if copies := f.leaves[step.Name]; copies != nil {
		return yield(step.DisplayName(), join(step, copies))
	}
	for _, child := range step.Members() {
		if !f.walk(child, yield) {
			return false
		}
	}
	return true
}

// join is a leaf's own output, or the outputs of its copies under their headings.
func join(leaf *program.Step, copies map[string]copyOutput) string {
	inOrder := slices.SortedFunc(maps.Values(copies), func(a, b copyOutput) int { return slices.Compare(a.indexes, b.indexes) })
	if len(inOrder[0].indexes) == 0 {
		return inOrder[0].output
	}
	var text strings.Builder
	joiner := records.Joiner{To: &text}
	for at := range leaf.Enclosing {
		if at.ForEach != nil {
			joiner.Style = cmp.Or(joiner.Style, at.Join)
		}
	}
	for _, ended := range inOrder {
		_ = joiner.Add(records.CopyHeading(leaf.DisplayName(), int(ended.indexes[len(ended.indexes)-1])), ended.output) // A Builder never fails.
	}
	return text.String()
}
