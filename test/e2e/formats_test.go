//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
)

// verdicts ends each loop of these files in its second pass.
const verdicts = `
replies:
- {step: audit, pass: 2, text: AUDIT-PASS, usage: &usage {input: 100, output: 10}}
- {step: audit, text: AUDIT-FAIL, usage: *usage}
- {step: tester, pass: 2, text: READY, usage: *usage}
- {step: tester, text: Something is missing., usage: *usage}
default: {text: Done., usage: *usage}`

var _ = Describe("Another tool's file runs unchanged, and the same in both modes", Label("corpus"), func() {
	var t *team
	BeforeEach(func() { t = newTeam() })

	expectCalls := func(got outcome, calls int) {
		GinkgoHelper()
		Expect(got.Phase).To(Equal(v1.PhaseSucceeded))
		Expect(got.Usage.Calls).To(BeEquivalentTo(calls))
		Expect(got.Events).To(ContainSubstring(`"type":"cost"`))
	}

	DescribeTable("from the corpus",
		func(file string, calls int) {
			expectCalls(t.inBothModes(filepath.Join(corpus, file), t.provider(verdicts)), calls)
		},
		Entry(nil, "octomind/workflows/content.toml", 5),
		Entry(nil, "octomind/workflows/seo.toml", 2),
		Entry(nil, "pikit/workflows/tri-debug.yml", 4),
		Entry(nil, "arcturn/enterprise-org/workflows/bug-fix.md", 4),
	)

	It("from octomind's introduction, with a loop", func() {
		expectCalls(t.inBothModes(introduction(`name   = "validated_dev"`, "How the loop"), t.provider(verdicts)), 6)
	})

	It("from octomind's introduction, with three providers", func() {
		var providers []*v1.ModelProvider
		for name, model := range map[string]string{
			"openai": "gpt-5-mini", "openrouter": "google/gemini-2.5-flash-preview", "anthropic": "claude-sonnet-4-6",
		} {
			if k8s.Get(t.ctx, client.ObjectKey{Name: name}, &v1.ModelProvider{}) == nil {
				Skip("the cluster has its own provider " + name)
			}
			provider := t.provider(verdicts)
			provider.Name, provider.Spec.Models[0].ID, provider.Spec.Aliases = name, model, nil
			providers = append(providers, provider)
		}
		expectCalls(t.inBothModes(introduction(`name   = "dev"`, "Each sequential step"), providers...), 3)
	})
})

// introduction cuts an example out of octomind's introductory page, and returns it as a file.
func introduction(firstLine, textAfter string) string {
	GinkgoHelper()
	page := must(os.ReadFile(filepath.Join(corpus, "..", "origins", "octomind.txt")))
	example := regexp.MustCompile(`(?s)(` + regexp.QuoteMeta(firstLine) + `.*?)` + textAfter).FindSubmatch(page)
	Expect(example).NotTo(BeNil())
	file := filepath.Join(GinkgoT().TempDir(), "example.toml")
	Expect(os.WriteFile(file, example[1], 0o600)).To(Succeed())
	return file
}
