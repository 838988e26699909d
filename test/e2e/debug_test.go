//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

var _ = Describe("baton debug", func() {
	It("opens a shell like the failed step's, whose edits a resume keeps", func() {
		t := newTeam()
		must(t.kubectl("", "create", "secret", "generic", "database", "--from-literal=password=made-up-password"))
		r := t.start(`
steps:
- {name: prepare, run: mkdir sub && echo made > sub/file}
- name: tests
  pod: {image: ` + busyboxImage + `}
  workdir: sub
  env: {MODE: strict}
  secrets: {PASSWORD: {secretRef: {name: database, key: password}}}
  run: cat fixed`)
		r.failsWith(v1.ReasonCommandFailed)

		shell := command{program: batonPath, stdin: `cat file; echo $MODE ${#PASSWORD}; command -v busybox >/dev/null && echo mended > fixed; ls ../.baton/snapshots | wc -l; exit 7`}
		printed, err := shell.run(t.ctx, "debug", r.Name, "-n", t.name)
		Expect(err).To(MatchError(ContainSubstring("exit status 7")))
		Expect(printed).To(Equal("made\nstrict 16\n1\n"))
		Eventually(t.livePods).Should(BeEmpty())
		Expect(t.kubectl("", "get", "workflowruns", "-o", "name")).To(HaveSuffix("/" + r.Name + "\n"))

		must(t.baton("resume", r.Name))
		successor := t.named(must(t.kubectl("", "get", "workflowruns", "-o", "jsonpath={.items[?(@.spec.resumeFrom)].metadata.name}")))
		successor.succeeds()
		Expect(successor.output()).To(Equal("mended\n"))

		By("keeping the files until the last run that has had them is deleted")
		owners := func() (string, error) {
			return t.kubectl("", "get", "persistentvolumeclaims", "-o", "jsonpath={..ownerReferences[*].name}{..deletionTimestamp}")
		}
		Expect(owners()).To(Equal(r.Name + " " + successor.Name))
		must(t.baton("delete", successor.Name))
		Eventually(owners).Should(Equal(r.Name))
		must(t.baton("delete", r.Name))
		Eventually(t.leftovers).Should(BeEmpty())
	})
})
