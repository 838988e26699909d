package arcturn

import (
	"cmp"
	"fmt"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/program"
)

// What can become of a patch.
const (
	patchApplied   = "applied"
	patchEmpty     = "empty"
	patchRefused   = "refused"
	patchCaptured  = "captured"
	patchDiscarded = "discarded"
)

// patchStatus is "" for a step that does not work in a copy.
func patchStatus(step *program.Step, attempt *records.Attempt) string {
	switch isolation := step.Isolation; {
	case isolation == v1.IsolationScratch:
		return patchDiscarded
	case isolation != v1.IsolationMerge:
		return ""
	case attempt.Patch == "":
		return patchEmpty
	case attempt.Withheld:
		return patchCaptured
	case attempt.Failure == nil:
		return patchApplied
	case attempt.Failure.Reason == v1.ReasonMergeConflict:
		return patchRefused
	}
	return patchCaptured
}

// WithPatchLine ends a text with what became of an attempt's patch, if the step's signals ask for that.
func WithPatchLine(text string, step *program.Step, attempt *records.Attempt) string {
	prefix, status := step.Signals.Patch, patchStatus(step, attempt)
	if prefix == "" || status == "" {
		return text
	}
	words := []string{prefix, "status=" + status}
	if step.RoleName != "" {
		words = append(words, "role="+step.RoleName)
	}
	words = append(words, "step="+reportedName(step), fmt.Sprint("files=", attempt.PatchFiles))
	if attempt.PatchKept {
		words = append(words, "patch="+protocol.PatchPath(attempt.Patch))
	}
	return strings.TrimSpace(strings.TrimSpace(text) + "\n\n" + strings.Join(words, " "))
}

func reportedName(step *program.Step) string {
	return cmp.Or(step.Reported().ReportAs, step.LocalName())
}
