package engine

import (
	"regexp"
	"strings"
	"time"
	"unicode"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/workflow/program"
)

// Lengths, in characters, of the texts in a status. The whole text is always in a record.
const (
	messageLength = 1024
	summaryLength = 240
	previewLength = 60
)

// summaries keeps status.Steps.
type summaries struct {
	status *v1.WorkflowRunStatus
	// positions is made on first use.
	positions map[string]int
}

// of is a step's entry in status.Steps, which is added on first use. The pointer is good
// until the next call.
func (s *summaries) of(step *program.Step) *v1.StepStatus {
	if step.Parent == nil || step.IsUsedRoot() {
		return &v1.StepStatus{}
	}
	i, known := s.position(step)
	if !known {
		i = len(s.status.Steps)
		s.positions[step.Name] = i
		s.status.Steps = append(s.status.Steps, v1.StepStatus{Name: step.Name, Phase: v1.PhasePending})
	}
	return &s.status.Steps[i]
}

func (s *summaries) position(step *program.Step) (i int, known bool) {
	if s.positions == nil {
		s.positions = make(map[string]int, len(s.status.Steps))
		for i := range s.status.Steps {
			s.positions[s.status.Steps[i].Name] = i
		}
	}
	i, known = s.positions[step.Name]
	return i, known
}

func (s *summaries) countEnded(steps []*program.Step) (ended int) {
	for _, step := range steps {
		if i, started := s.position(step); started && s.status.Steps[i].Phase.Final() {
			ended++
		}
	}
	return ended
}

// addCost counts a leaf's spend for it and for the groups around it.
func (s *summaries) addCost(leaf *program.Step, cost v1.Amount) {
	for step := range leaf.Outward {
		summary := s.of(step)
		summary.Cost = summary.Cost.Plus(cost)
	}
}

func (s *summaries) noteEntry(n *node) {
	summary := s.of(n.step)
	explain(summary, v1.Cause{})
	if !n.step.IsLeaf() {
		summary.Runs++
	}
}

func (s *summaries) noteExit(n *node, ended result, now time.Time) {
	summary := s.of(n.step)
	summary.Phase = ended.phase
	if ended.phase == v1.PhaseFailed {
		summary.Reason = "" // A failure outweighs any warning.
	}
	if ended.phase != v1.PhaseSucceeded || isTemporary(summary.Reason) {
		explain(summary, ended.cause)
	}
	if ended.latest.Ran {
		summary.Output = ended.latest.Output
	}
	if since := n.Visit.Since; since != nil {
		summary.Milliseconds += now.Sub(since.Time).Milliseconds()
	}
}

// explain keeps the warning of a push that nobody approved, which no later copy or pass makes good.
func explain(summary *v1.StepStatus, cause v1.Cause) {
	if summary.Reason != v1.ReasonUnapproved {
		summary.Reason, summary.Message = cause.Reason, oneLine(cause.Message, summaryLength)
	}
}

// isTemporary is false of what a step goes on saying after it has succeeded: a warning, or who decided.
func isTemporary(reason v1.Reason) bool {
	return reason != "" && reason != v1.ReasonLoopExhausted && reason != v1.ReasonUnapproved && reason != v1.ReasonFellBack &&
		reason != v1.ReasonArtifactsMissing
}

var colorCodes = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

func preview(output string) string {
	return oneLine(colorCodes.ReplaceAllLiteralString(clip(strings.TrimSpace(output), 4*previewLength), " "), previewLength)
}

// oneLine makes text fit for a table cell, where kubectl prints it as it is.
func oneLine(text string, length int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	return clip(strings.Join(words, " "), length)
}

func clip(text string, length int) string {
	for i := range text {
		length--
		if length < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
