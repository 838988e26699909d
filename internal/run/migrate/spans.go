package migrate

import (
	"maps"
	"slices"

	"baton.dev/baton/internal/workflow/program"
)

// dropTextOfSpans gives each <context> span the meaning that it had in version 1, so that the work
// which such a run has stored renders as it did.
func dropTextOfSpans(p *program.Program) {
	for _, step := range p.Steps {
		parts := slices.Concat(append(slices.Collect(maps.Values(step.Env)), step.Prompt, step.FollowUp)...)
		if step.Script != nil {
			for _, value := range step.Script.Values {
				parts = append(parts, value.Placeholder)
			}
		}
		if push := step.Push; push != nil {
			parts = slices.Concat(parts, push.Branch, push.Message)
			if request := push.PullRequest; request != nil {
				parts = slices.Concat(parts, request.Title, request.Body)
			}
		}
		for _, part := range parts {
			if part.Span != nil {
				part.Span.FilesOnly = true
			}
		}
	}
}
