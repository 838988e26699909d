package main

import "testing"

func TestAConvertedSubstringTestKeepsItsMeaningAndIsPointedOut(t *testing.T) {
	d := newDesk(t, "script.yaml", "default: {text: NOT READY}", "flow.toml", `
name = "flow"

[[steps]]
name = "again"
loop = true
max_iterations = 3
exit_when = {output = "check", contains = "READY"}

[[steps.run]]
name = "check"
role = "developer:general"
prompt = "Is {{input}} ready?"`)

	said := d.baton(0, "validate", "flow.toml")
	d.inOrder(said.stdout.String()+said.stderr.String(), "flow.toml:8: warning: step 'again' looks for", `"NOT READY" satisfies it too`, `"VERDICT: READY"`)
	d.baton(0, "run", "flow.toml", "--script", "script.yaml", "it")
	d.baton(0, "get", d.run(), "-o", "yaml").prints(" calls: 1\n")
}
