//go:build e2e

package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	v1 "baton.dev/baton/api/v1alpha1"
)

// grant gives a user one of the chart's roles in the team's namespace.
func (t *team) grant(role, user string) {
	GinkgoHelper()
	must(t.kubectl("", "create", "rolebinding", user, "--clusterrole", role, "--user", user))
	Eventually(t.kubectl).WithArguments("", "auth", "can-i", "list", "workflowruns", "--as", user).Should(HavePrefix("yes"))
}

// question waits until the run asks something later than the given wait, and returns its id.
func (r *run) question(after int32) int32 {
	GinkgoHelper()
	r.awaits(HaveField("Waits", HaveExactElements(HaveField("ID", BeNumerically(">", after)))))
	return r.Status.Waits[0].ID
}

// decide creates a Decision with kubectl alone, as a user who is in the group "reviewers".
func (r *run) decide(as string, wait int32, fields string) (*v1.Decision, error) {
	manifest := fmt.Sprintf(`
apiVersion: baton.dev/v1alpha1
kind: Decision
metadata: {generateName: decision-}
spec: {run: %s, runUID: %s, wait: %d, %s}`, r.Name, r.UID, wait, fields)
	name, err := r.team.kubectl(manifest, "create", "-f", "-", "--as", as, "--as-group", "reviewers", "-o", "jsonpath={.metadata.name}")
	if err != nil {
		return nil, err
	}
	return &v1.Decision{ObjectMeta: r.team.meta(name)}, nil
}

var _ = Describe("A Decision", func() {
	var t *team
	BeforeEach(func() {
		t = newTeam()
		t.grant("baton-approve", "owner")
		t.grant("baton-approve", "colleague")
	})

	gated := func(approver string) *run {
		return t.start(`
steps:
- {name: first, approval: {approvers: [` + approver + `]}, run: "true"}
- {name: second, approval: {approvers: [` + approver + `]}, run: "true"}`)
	}
	beAccepted := HaveField("Status.Outcome", v1.DecisionAccepted)
	beIgnored := func(why string) types.GomegaMatcher {
		return HaveField("Status", And(HaveField("Outcome", v1.DecisionIgnored), haveMessage(why)))
	}

	It("is made with plain kubectl, and counts for one wait only", func() {
		r := gated("owner")
		first := r.question(0)
		Expect(t.pods.all()).To(BeEmpty())
		Eventually(latest(t, must(r.decide("owner", first, "action: Approve, user: owner")))).Should(beAccepted)

		second := r.question(first)
		Eventually(t.livePods).Should(BeEmpty())
		Eventually(latest(t, must(r.decide("owner", first, "action: Approve, user: owner")))).Should(beIgnored("is over"))
		Expect(r.question(first)).To(Equal(second))

		must(r.decide("owner", second, "action: Reject, user: owner, message: not today"))
		r.failsWith(v1.ReasonRejected)
		Expect(r.Status).To(haveMessage("not today"))
		Expect(r.attempts()).To(HaveLen(1))
	})

	It("has no effect from someone who is no approver, or in another's name", func() {
		r := gated("owner")
		wait := r.question(0)

		Expect(r.decide("colleague", wait, "action: Approve, user: owner")).Error().To(
			MatchError(ContainSubstring("must be your own name, colleague")))
		Expect(r.decide("colleague", wait, "action: Approve, user: colleague, groups: [owner]")).Error().To(
			MatchError(ContainSubstring("you are not in owner")))
		Eventually(latest(t, must(r.decide("colleague", wait, "action: Approve, user: colleague")))).Should(
			beIgnored("not among the approvers"))
		Expect(r.question(0)).To(Equal(wait))
	})

	It("counts from a member of an approving group", func() {
		r := gated("reviewers")
		decision := must(r.decide("colleague", r.question(0), "action: Approve, user: colleague, groups: [reviewers]"))
		Eventually(latest(t, decision)).Should(beAccepted)
	})

	It("is made by baton approve and baton answer", func() {
		t.script(`default: {text: "ASK: Which colour?"}`)
		r := t.start(`steps: [{name: ask, approval: {}, signals: {ask: "ASK:"}, prompt: Choose.}]`)
		approval := r.question(0)
		must(t.baton("approve", r.Name))
		r.question(approval)
		must(t.baton("answer", r.Name, "Green."))

		r.succeeds()
		Expect(r.output()).To(Equal("Green."))
	})
})
