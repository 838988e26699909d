//go:build conformance

package conformance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/ui/draft"
)

func prompted(step *draft.Step) (steps []*draft.Step) {
	for _, field := range step.Editable {
		if field == "prompt" {
			steps = append(steps, step)
		}
	}
	for _, member := range step.Steps {
		steps = append(steps, prompted(member)...)
	}
	return steps
}

var _ = Describe("The builder", func() {
	for _, f := range readFacts() {
		It("keeps "+f.file+" byte for byte, and changes one line of it for each prompt", func() {
			data, err := os.ReadFile(filepath.Join(corpus, f.file))
			Expect(err).NotTo(HaveOccurred())
			original := string(data)
			setPrompt := func(text, step, prompt string) string {
				value, _ := json.Marshal(prompt)
				result := draft.Editor{}.Edit(draft.Request{Name: f.file, Text: text, Change: &draft.Change{Op: draft.Set, Step: step, Field: "prompt", Value: value}})
				Expect(result.Refused).To(BeEmpty())
				return result.Text
			}

			read := draft.Editor{}.Edit(draft.Request{Name: f.file, Text: original})
			Expect(read.Text).To(Equal(original))
			Expect(read.Format).To(Equal(f.format))
			steps := prompted(read.Outline)
			Expect(steps).To(HaveLen(f.leaves))
			for _, step := range steps {
				const added = "Zebra "
				prompt := step.Fields["prompt"].(string)
				edited := setPrompt(original, step.Path, added+prompt)
				Expect(edited).NotTo(Equal(original))
				Expect(strings.Replace(edited, added, "", 1)).To(Equal(original))
				Expect(setPrompt(edited, step.Path, prompt)).To(Equal(original))
			}
		})
	}
})
