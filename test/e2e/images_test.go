//go:build e2e

package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

var _ = Describe("A user's own image", func() {
	It("works although it is built for root and has neither bash nor git", func() {
		t := newTeam()
		r := t.start(`
defaults: {pod: {image: "` + busyboxImage + `"}}
steps:
- {name: who, run: 'touch file "$HOME/file" /tmp/file; id -u'}
- {name: install, run: touch /bin/tool, continueOnError: true}
- {name: copy, run: "ls; rm file", isolation: Scratch}
- {name: after, run: ls}`)

		r.succeeds()
		Expect(r.attempts()).To(HaveExactElements(
			HaveField("Output", "65532\n"), HaveField("Output", ContainSubstring("Permission denied")),
			HaveField("Output", "file\n"), HaveField("Output", "file\n")))
	})

	It("gets the agent once for a run, where no step can change it", func() {
		t := newTeam()
		r := t.start(`
defaults: {pod: {image: "` + busyboxImage + `"}}
steps:
- {name: try, run: "! rm /baton/*/baton-agent 2>&1; ! touch /baton/other 2>&1; ls -i /baton/*/baton-agent", loop: {max: 2}}`)

		r.succeeds()
		first := r.attempts()[0].Output
		Expect(strings.Count(first, "Read-only file system")).To(Equal(2))
		Expect(r.attempts()[1].Output).To(Equal(first), "the same file")
	})

	It("needs no program at all for the file tools, and a command names the shell that it lacks", func() {
		t := newTeam()
		bare := must(command{program: "kubectl"}.run(t.ctx,
			"get", "deployment/baton", "-n", operatorNamespace, "-o", "jsonpath={.spec.template.spec.containers[0].image}"))
		t.script(`
default:
  turns:
  - tools: [{name: write, args: {path: note, content: written without a shell}}]
  - echo: true`)
		r := t.start(`
defaults: {pod: {image: "` + bare + `"}}
steps:
- {name: write, prompt: Write.}
- {name: read, prompt: "<context>note</context>"}
- {name: command, run: "true"}`)

		r.failsWith(v1.ReasonSetupFailed)
		Expect(r.Status).To(haveMessage("needs sh"))
		Expect(r.attempts()[1].Output).To(ContainSubstring("written without a shell"))
	})
})
