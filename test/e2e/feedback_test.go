//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

var _ = Describe("A rejection with onReject", Label("callback"), func() {
	It("sends work back, and the pull request has the pass that was approved", func() {
		t := newTeam()
		origin := t.repository("")
		r := t.start(`
workspace: {git: {url: "` + origin.url + `", secretRef: {name: git}}}
steps:
- {name: fix, run: 'echo ${{ steps.gate.decision.comment }} >>notes'}
- {name: gate, approval: {onReject: {goto: fix}}}
- name: publish
  push: {branch: out, message: Notes, pullRequest: {forge: GitHub, title: "Approved: ${{ steps.gate.decision.approved }}"}}`)

		first := r.question(0)
		must(t.baton("reject", r.Name, "say more"))
		r.question(first)
		Expect(t.baton("diff", r.Name)).To(ContainSubstring("+say more"))
		must(t.baton("approve", r.Name))

		r.succeeds()
		Expect(r.Status).To(haveStep("publish", HaveField("Reason", Not(Equal(v1.ReasonUnapproved)))))
		Expect(origin.git("show", "out:notes")).To(Equal("\nsay more\n"))
		Expect(origin.Pulls()).To(HaveExactElements(HaveKeyWithValue("title", "Approved: true")))
	})
})
