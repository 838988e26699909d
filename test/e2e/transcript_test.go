//go:build e2e

package e2e

import (
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"

	v1 "baton.dev/baton/api/v1alpha1"
)

var _ = Describe("A command's output", func() {
	It("is live and masked, and stays in the transcript of a cancelled step", func() {
		t := newTeam()
		t.create(&corev1.Secret{ObjectMeta: t.meta("token"), StringData: map[string]string{"value": "made-up-value-7c1e90ab34"}})
		r := t.start(`
steps:
- name: build
  secrets: {TOKEN: {secretRef: {name: token, key: value}}}
  run: |
    printf 'caf\351\n'
    printf %s "$TOKEN" | head -c 9 >&2; sleep 0.3; echo "$TOKEN" | tail -c +10 >&2
    sleep 2; echo compiled; sleep 600`)
		follower := must(gexec.Start(exec.CommandContext(t.ctx, batonPath, "logs", r.Name, "--follow", "-n", t.name), GinkgoWriter, GinkgoWriter))
		Eventually(follower).Should(gbytes.Say(`(?s)│ \[masked:TOKEN\].*│ compiled`))
		Expect(t.kubectl("", "logs", "-l", v1.LabelRun+"="+r.Name, "--ignore-errors")).To(ContainSubstring(`"detail":"[masked:TOKEN]","stream":"stderr"`))

		must(t.baton("cancel", r.Name))
		Eventually(follower).Should(gexec.Exit(0))
		Expect(t.baton("logs", r.Name, "build", "--transcript")).To(MatchRegexp(`(?s)\n    caf\\xe9\n.*\n    \[masked:TOKEN\]\n.*ended from outside.*╰ build Cancelled`))
	})
})
