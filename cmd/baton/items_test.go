package main

import "testing"

func TestEveryDisplayNamesTheItemThatFailed(t *testing.T) {
	f := newFixture(t, "flow.yaml", flow(`
steps:
- {name: try, forEach: {items: '["a.go", "b.go"]', minSuccess: 1}, run: "test {{item}} = a.go"}
- {name: edit, forEach: {items: '["c.go", "d.go"]'}, run: "test {{item}} = c.go"}`))

	f.baton(1, "run", "flow.yaml").says("✗ try[1] (b.go)", "╭ edit[1] (d.go)", "edit[1] (d.go): step 'edit' failed")
	f.baton(0, "logs", f.run()).prints("✗ try[1] (b.go)", "✗ edit[1] (d.go)")
	f.baton(0, "get", f.run()).prints("try", "failed: b.go", "edit", "edit[1] (d.go)")
}
