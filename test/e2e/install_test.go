//go:build e2e

package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

var _ = Describe("The installation", func() {
	var t *team
	BeforeEach(func() { t = newTeam() })

	DescribeTable("grants no more than is needed",
		func(role string, allowed, refused []string) {
			user := "system:serviceaccount:" + operatorNamespace + ":baton"
			if role != "" {
				user = "member"
				t.grant(role, user)
			}
			can := func(request string) string {
				// kubectl also gives a "no" as its exit status.
				answer, _ := t.kubectl("", append([]string{"auth", "can-i", "--as", user}, strings.Fields(request)...)...)
				return answer
			}
			for _, request := range allowed {
				Expect(can(request)).To(HavePrefix("yes"), request)
			}
			for _, request := range refused {
				Expect(can(request)).To(HavePrefix("no"), request)
			}
		},
		Entry("to viewers", "baton-view",
			[]string{"watch workflowruns", "get workflows"},
			[]string{"get runrecords", "create workflowruns", "create decisions"}),
		Entry("to those who run", "baton-run",
			[]string{"create workflowruns", "patch workflows", "get runrecords", "get pods --subresource=log"},
			[]string{"create decisions", "create runrecords", "patch workflowruns --subresource=status", "get workflowruns -n default"}),
		Entry("to approvers", "baton-approve",
			[]string{"create decisions", "get runrecords"},
			[]string{"create workflowruns", "create runrecords", "patch decisions --subresource=status"}),
		Entry("to the operator", "",
			[]string{"create pods", "get secrets -n " + operatorNamespace, "create decisions"},
			[]string{"get secrets", "list secrets", "impersonate users", "create pods --subresource=exec"}),
	)

	It("keeps a provider from the namespaces that it does not select", func() {
		other := newTeam()
		other.script(`default: {text: Hello.}`)
		r := t.start(`steps: [{name: ask, model: "` + other.name + `:model", prompt: Hello.}]`)

		r.awaits(And(HaveField("Reason", v1.ReasonInvalid), haveMessage(other.name)))
		Expect(t.pods.all()).To(BeEmpty())
	})

	It("satisfies baton doctor", func() {
		t.script(`default: {text: Hello.}`)
		Eventually(t.baton).WithArguments("doctor").Should(MatchRegexp(
			`(?s)✓ Kubernetes.*✓ CRDs.*✓ operator.*✓ versions.*✓ Service.*✓ %s.*✓ storage.*✓ namespace.*✓ rights.*0 problems`, t.name))
	})

	It("takes the samples", func() {
		must(t.kubectl("", "apply", "--dry-run=server", "-k", "../../config/samples"))
	})

	It("lets only suspend and cancel change in a run", func() {
		must(t.kubectl(`
apiVersion: baton.dev/v1alpha1
kind: WorkflowRun
metadata: {name: frozen}
spec:
  inputs: {files: [a]}
  workflow:
    budget: {usd: 2}
    inputs: {files: {type: list}}
    steps: [{name: a, approval: {}, steps: [{name: b, steps: [{name: c, steps: [{name: d, run: "true"}]}]}]}]`,
			"create", "-f", "-"))
		patch := func(spec string) error {
			_, err := t.kubectl("", "patch", "workflowrun", "frozen", "--type=merge", "-p", `{"spec": {`+spec+`}}`)
			return err
		}

		for _, change := range []string{
			`"input": "new"`, `"inputs": {"files": ["b"]}`, `"inputs": null`, `"budget": {"usd": 3}`,
			`"workflow": {"budget": {"usd": 2.5}}`, `"pod": {"image": "other"}`, `"workspace": {"type": "None"}`,
		} {
			Expect(patch(change)).To(MatchError(ContainSubstring("cannot be changed")), change)
		}
		for _, change := range []string{`"suspend": true`, `"suspend": false`, `"cancel": true`} {
			Expect(patch(change)).To(Succeed(), change)
		}
		Expect(patch(`"cancel": false`)).To(MatchError(ContainSubstring("cannot be taken back")))
	})
})
