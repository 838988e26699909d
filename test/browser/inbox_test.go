//go:build browser

package browser

import "testing"

func TestARunOnAClusterIsApproved(t *testing.T) {
	f := newFixture(t)
	team := f.namespace("shop")
	f.grant(team, "ann", "baton-view", "baton-approve")
	f.apply(team, "WorkflowRun", "release", `{workflow: {steps: [{name: build, run: built}, {name: ship, approval: {message: "Ship it?"}, run: shipped}]}}`)
	p := f.open("--kubeconfig", f.kubeconfig("ann"), "-n", team)
	p.click(".run-list a", "release")
	p.click(".wait button", "Approve")
	p.see(".heading .badge", "Succeeded")
}
