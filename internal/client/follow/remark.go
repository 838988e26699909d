package follow

import (
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// Remark is what a person should know of an internal attempt, which is not reported as a step.
type Remark struct {
	Attempt int32  `json:"attempt"`
	Text    string `json:"text"`
	Failed  bool   `json:"failed,omitempty"`
}

// remarkOn has no text for an attempt that needs no remark.
func remarkOn(attempt *records.Attempt) Remark {
	remark := Remark{Attempt: attempt.ID, Failed: PhaseOf(attempt) == v1.PhaseFailed}
	switch {
	case attempt.Step == program.RestoreStep && remark.Failed:
		remark.Text = "restoring the files failed: " + attempt.Failure.Message
	case attempt.Step == program.CachesStep && attempt.Failure != nil:
		remark.Text = "saving the caches failed: " + attempt.Failure.Message
	case attempt.Step == program.RestoreStep || attempt.Step == program.CachesStep:
		remark.Text = strings.TrimSpace(attempt.Output)
	case remark.Failed:
		gate := strings.TrimSuffix(string(attempt.Path), "/"+program.ReviewStep)
		remark.Text = fmt.Sprintf("the review before %s failed: %s", gate, attempt.Failure.Message)
	}
	return remark
}
