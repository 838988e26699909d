//go:build browser

package browser

import "testing"

const graph = `
parallel: {}
steps:
- {name: docs, needs: [plan, checks], run: "true"}
- {name: plan, run: "true"}
- {name: build, run: "true"}
- name: checks
  needs: [build]
  parallel: {}
  steps: [{name: vet, run: "true"}, {name: unit, run: "false"}]
  finally: [{name: teardown, run: "true"}]
finally: [{name: report, run: "echo It has ${{ run.phase }}"}]`

func TestAGraphIsDrawnInLayers(t *testing.T) {
	f := newFixture(t)
	file := f.flow("graph", graph)
	f.baton(1, "run", file)
	p := f.open()
	p.click(".run-list a", "graph")
	p.see(step("docs", "Skipped"), "needs plan, checks")
	await[bool](p, `["build", "checks", "docs", "report"].map(name => document.querySelector("[data-step=" + name + "]").getBoundingClientRect())
		.every((box, i, all) => !i || box.top > all[i - 1].bottom) && document.querySelector(".tips").getAttribute("d").split("M").length == 4`)
	p.click(step("report", "Succeeded")+" .node-head", "")
	p.see(".verbatim", "It has Failed")
	p.look("graph")
}
