package pikit

import (
	"cmp"
	"fmt"
	"regexp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/formats/foreign"
)

// control gives a step its loop and its jumps. pikit counts a step's visits over the whole run
// and asks for approval on each, so a native loop fits only a step that is entered once.
func (c *converter) control(i int, native *v1.Step) {
	s := c.stops[i]
	for _, j := range s.jumps {
		native.Next = append(native.Next, v1.Jump{When: s.says(j.when), Goto: c.entrance(j.to)})
	}
	if s.Loop == nil {
		return
	}
	once := c.revisits(i) == 0
	switch limit := s.Loop.visits(); {
	case once && !s.repeats():
	case once && s.isCapped() && !s.Approval && len(s.jumps) == 0:
		native.Loop = &v1.Loop{Max: limit, Until: s.says(s.Loop.Until), OnExhausted: v1.ExhaustedContinue}
	default:
		native.When = fmt.Sprintf("%s < %d", foreign.StepField(s.name, "visits"), limit)
		if s.repeats() {
			native.Next = append(native.Next, v1.Jump{When: "!" + s.says(s.Loop.Until), Goto: c.entrance(i)})
		}
	}
}

// says is CEL for whether the step's output has the text, in any letter case.
func (s *stop) says(text string) string {
	return fmt.Sprintf("%s.matches(%s)", foreign.StepField(s.name, "output"), foreign.Literal("(?i)"+regexp.QuoteMeta(text)))
}

// entrance is the native step that a jump to a position goes to.
func (f *flow) entrance(i int) string {
	if i == len(f.stops) {
		return v1.End
	}
	return cmp.Or(f.stops[i].guard, f.stops[i].name)
}
