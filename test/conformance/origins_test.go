//go:build conformance

package conformance

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// example is the part of a tool's page from one text up to another.
type example struct{ page, file, from, before string }

func (e example) text() string {
	GinkgoHelper()
	page, err := os.ReadFile(filepath.Join(corpus, "..", "origins", e.page+".txt"))
	Expect(err).NotTo(HaveOccurred())
	_, rest, found := strings.Cut(string(page), e.from)
	Expect(found).To(BeTrue(), "the page has no %q", e.from)
	body, _, found := strings.Cut(rest, e.before)
	Expect(found).To(BeTrue(), "the page has no %q", e.before)
	return e.from + body
}

// sends is a step, and a pattern for the prompt that it is sent.
type sends struct{ step, prompt string }

// Every step that a script does not name echoes its prompt, so its event shows what it was sent.
var _ = DescribeTable("An example on a tool's own page",
	func(e example, replies string, want ...sends) {
		u := newUser()
		path := u.write(e.file, e.text())
		manifest, _ := u.baton(0, "convert", path)
		expectAccepted(manifest)

		answers := u.run(path, "default: {echo: true}\nreplies: ["+replies+"]")
		Expect(answers).To(HaveLen(len(want)), "the steps that ran: %v", stepsOf(answers))
		for i, a := range answers {
			Expect(a.Step).To(Equal(want[i].step))
			Expect(a.Content).To(MatchRegexp("(?s)" + want[i].prompt))
		}
	},
	Entry("octomind's chain", example{"octomind", "dev.toml", `name   = "dev"`, "Each sequential step"},
		"{step: refine, match: 'Request:\\n"+input+"\\n$', text: TASK}",
		sends{"refine", "^TASK$"},
		sends{"research", "^Gather .*Task:\nTASK\n$"},
		sends{"execute", "^Implement .*Task:\nTASK\n\nContext:\nGather .*TASK\n\n$"}),
	Entry("octomind's loop", example{"octomind", "loop.toml", `name   = "validated_dev"`, "How the loop"},
		"{step: tester, pass: 1, match: 'Context:\\nGather', text: MORE}, {step: tester, match: '^MORE$', text: READY}",
		sends{"refine", "^Refine: " + input + "$"},
		sends{"research", "^Gather context for: Refine: " + input + "$"},
		sends{"tester", "^MORE$"},
		sends{"research", "^MORE$"},
		sends{"tester", "^READY$"},
		sends{"execute", "^Implement: Refine: " + input + "\n\nContext:\nMORE$"}),
	Entry("arcturn's two stages", example{"arcturn", "two.md", "---\nname: my-workflow", "\n\n"}, "",
		sends{"stage1", "^Plan .*: " + input + "$"},
		sends{"stage2", "^Implement .*: Plan .*: " + input}),
	Entry("arcturn's branches", example{"arcturn", "branches.md", "---\nname: review-and-fix", "Frontmatter keys"},
		// An echo would lose its patch line, so the script looks for that in the prompt.
		`{step: stage2, match: 'Repro: Reproduce', text: FIXED},
  {match: ': FIXED\n\nARCTURN-PATCH: status=empty role=developer step=2 files=0', text: 'With the line: ', echo: true}`,
		sends{"stage1", "^Reproduce .*: " + input + "$"},
		sends{"stage2", "^FIXED$"},
		sends{"stage3_1", "^With the line:\\s*Run .*: FIXED"},
		sends{"stage3_2", "^With the line:\\s*Try .*: FIXED"}),
	Entry("pikit's two steps", example{"pikit", "two.yml", "name: summarize-and-review", "Loop Example"}, "",
		sends{"summarize", `^\[Workflow step: summarize\]\n\nSummarize .*` + input + "\n$"},
		sends{"review", `^\[Workflow step: review\]\n\nReview .*Summary: \[Workflow step: summarize\].*Original: ` + input + "\n$"}),
	Entry("pikit's loop", example{"pikit", "loop.yml", "steps:\n  - id: implement", "Branch Example"},
		"{pass: 1, text: one left}, {pass: 2, text: all_done}",
		sends{"implement", "^one left$"},
		sends{"implement", "^all_done$"}),
	Entry("pikit's branch, whose targets are not shown", example{"pikit", "branch.yml", "steps:\n  - id: check", "Running"},
		"{match: 'step: check', text: All passing}",
		sends{"check", "^All passing$"}),
)
