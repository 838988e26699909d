package engine_test

import (
	"maps"
	"unicode/utf8"

	v1 "baton.dev/baton/api/v1alpha1"
)

// scope is what a step of the reference can see.
type scope struct {
	prev string
	// input is that of a used workflow.
	input string
	steps map[string]known
	// sessions holds the prompts of each conversation, one to a line.
	sessions map[string]string
	// phase is what a finally step is told.
	phase v1.Phase
}

type known struct {
	state  state
	output string
	visits int
	// results has the output of each copy or member, after a + or a - for whether it succeeded.
	results string
	// decision is what the person said to the latest approval.
	decision decision
	// answered is set once an attempt of the step has succeeded.
	answered bool
}

func newScope() *scope { return &scope{steps: map[string]known{}, sessions: map[string]string{}} }

func (s *scope) fork() *scope {
	return &scope{s.prev, s.input, maps.Clone(s.steps), maps.Clone(s.sessions), s.phase}
}

// merge takes over what a fork has changed since it was like before.
func (s *scope) merge(before, fork *scope) {
	copyChanges(s.steps, before.steps, fork.steps)
	copyChanges(s.sessions, before.sessions, fork.sessions)
}

func copyChanges[V comparable](into, before, after map[string]V) {
	for name, value := range after {
		if value != before[name] {
			into[name] = value
		}
	}
}

func (s *scope) change(step string, change func(*known)) {
	entry := s.steps[step]
	change(&entry)
	s.steps[step] = entry
}

func (s *scope) remember(session, prompt string) {
	if session != "" {
		s.sessions[session] += prompt + "\n"
	}
}

// learn makes an ending the latest of its step.
func (s *scope) learn(step string, e ending) {
	s.change(step, func(k *known) {
		k.state = e.state
		if e.state != skipped {
			k.output = e.output
		}
	})
	if e.ran {
		s.prev = e.output
	}
}

// condition is written out as CEL for the engine, and evaluated directly here. The zero one is absent.
type condition struct{ kind, step string }

func (c condition) isSet() bool { return c.kind != "" }

func (c condition) cel() string {
	return map[string]string{
		"even":      "size(prev) % 2 == 0",
		"succeeded": "steps." + c.step + ".succeeded",
		"failed":    "steps." + c.step + ".failed",
		"skipped":   "!steps." + c.step + ".skipped",
		"fresh":     "steps." + c.step + ".visits < 2",
	}[c.kind]
}

// holdsOr evaluates the condition, or returns what its absence means.
func (c condition) holdsOr(absent bool, in *scope) bool {
	switch step := in.steps[c.step]; c.kind {
	case "even":
		return utf8.RuneCountInString(in.prev)%2 == 0
	case "succeeded":
		return step.state == succeeded
	case "failed":
		return step.state == failed
	case "skipped":
		return step.state != skipped
	case "fresh":
		return step.visits < 2
	}
	return absent
}
