//go:build browser

package browser

import (
	"os"
	"testing"
)

func TestAUsedWorkflowIsNamedInTheBuilderAndDrawnInItsRun(t *testing.T) {
	p := newFixture(t).builder()
	p.flow("greet", "\ninputs: {who: {}}\nsteps: [{name: say, run: 'echo Hello {{inputs.who}}'}]")
	p.upload(p.flow("caller", "\nsteps: [{name: first, uses: ./other.yaml, with: {who: Ada}}]"))
	p.click(box("steps[0]"), "")
	p.fill(field("uses"), "./greet.yaml")
	p.fill(field("with.who"), "Grace")
	p.see("#verdict", "Valid")
	text, err := os.ReadFile(p.download("caller.yaml"))
	p.must(err)

	p.baton(0, "run", p.write("caller.yaml", string(text)))
	p.click("nav a", "Runs")
	p.click(".run-list a", "caller")
	p.see(step("first", "Succeeded")+" .tag", "uses ./greet.yaml")
	p.click(step(`"first.say"`, "Succeeded")+" .node-head", "")
	p.see(".inspector", "Hello Grace")
	p.look("uses")
}
