package compile

import (
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
)

// addDefaultEnv gives each prompt and run step the variables of defaults that it does not set itself.
func (c *compiler) addDefaultEnv() {
	env := compileEnv(c.top.In("defaults.env"), c.defaults().Env, expr.Compiler{Env: c.names, Visibility: forAllSteps{visibility{reader{c.root, beforeWork}, c}}})
	for _, step := range c.nodes {
		if step.Kind != program.KindPrompt && step.Kind != program.KindRun {
			continue
		}
		for name, value := range env {
			_, own := step.Env[name]
			_, secret := step.Secrets[name]
			_, roleSecret := step.Role.Secrets[name]
			if !own && !secret && !roleSecret {
				put(&step.Env, name, value)
			}
		}
	}
}

// forAllSteps is the visibility of a text that every step gets, the first one too.
type forAllSteps struct{ visibility }

func (forAllSteps) ReadsStep(at diag.Site, name, _ string) {
	at.Errorf("reads step '%s', which not every step can see", name).Hint("put the variable into the env of the steps after it")
}
