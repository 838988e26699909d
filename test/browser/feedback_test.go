//go:build browser

package browser

import "testing"

const sentBack = `
steps:
- {name: work, forEach: {items: '["a.go", "b.go"]', minSuccess: 1}, run: 'test {{item}} = a.go; echo ${{ "got " + steps.gate.decision.comment }}'}
- {name: gate, approval: {onReject: {goto: work}}}`

func TestWorkIsSentBackFromTheRunsPage(t *testing.T) {
	f := newFixture(t)
	f.baton(3, "run", f.flow("sent-back", sentBack))
	p := f.open()
	p.click(".run-list a", "sent-back")
	p.see("[data-step=work]", "Failed items: b.go")
	p.see(step("gate", "Waiting"), "if rejected, goes to work")
	p.see(".wait", "A rejection goes to work")
	p.look("sent-back")
	p.fill(".wait input", "shorter")
	p.click(".wait button", "Reject")
	p.click(".choices button", "Timeline")
	await[bool](p, `document.querySelectorAll("button.row").length >= 4`)
	p.see(".row", "work[1] (b.go)")
	p.click(".wait button", "Approve")
	p.see(".heading .badge", "Succeeded")
	p.see(".inspector", "got shorter")
}
