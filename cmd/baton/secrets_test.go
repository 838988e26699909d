package main

import (
	"fmt"
	"testing"
)

func TestALocalRunTakesASecretFromTheCaller(t *testing.T) {
	f := newFixture(t, "w.yaml", flow(`
steps:
- {name: use, secrets: {LICENCE: {}}, run: 'echo "$LICENCE" >seen; printf %s "$LICENCE"'}
- {name: other, run: 'echo {{use}}; cat seen'}`))
	f.baton(1, "run", "w.yaml", "go").says("step use needs the secret LICENCE", "export it")

	f.env = append(f.env, "LICENCE=a-made-up-licence")
	f.baton(0, "run", "w.yaml", "--format=text", "go").printsExactly("[masked:LICENCE]\n[masked:LICENCE]\n")
	f.equal(f.read("seen"), "a-made-up-licence\n")
}

func TestAProvidersKeyIsNoStepsSecret(t *testing.T) {
	f := newFixture(t, "w.yaml", flow("\nsteps: [{name: use, secrets: {OPENAI_API_KEY: {}}, run: env}]"))
	f.env = append(f.env, "OPENAI_API_KEY=a-made-up-key")
	f.baton(1, "run", "w.yaml", "go").says("OPENAI_API_KEY", "a provider's key")
}

func TestAPushGoesThroughOnceItsSecretIsGone(t *testing.T) {
	const steps = "\nsteps:\n- {name: write, run: 'echo %s >config'}\n- {name: publish, push: {branch: out, message: Change}}"
	f := newFixture(t, "w.yaml", flow(fmt.Sprintf(steps, "$GITHUB_TOKEN")), "fixed.yaml", flow(fmt.Sprintf(steps, "none")))
	f.env = append(f.env, "GITHUB_TOKEN=a-made-up-token")
	f.commitAll()
	f.baton(1, "run", "w.yaml", "go").says("GITHUB_TOKEN in config", "baton resume --file")
	f.baton(1, "diff", f.run()).prints("+[masked:GITHUB_TOKEN]").says("git apply would write that", "config")
	f.baton(1, "diff", f.run(), "--apply").says("nothing was applied")

	f.baton(0, "resume", f.run(), "--file", "fixed.yaml")
	f.equal(f.sh("git -C ~/remote.git show out:config"), "none\n")
}
