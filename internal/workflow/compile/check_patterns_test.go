package compile_test

import (
	"testing"

	"baton.dev/baton/internal/workflow/compile"
)

func TestFaultsOfArtifacts(t *testing.T) {
	for step, problem := range map[string]string{
		`run: make, artifacts: [dist, "**/*.{xml,out}", "!**/*.tmp", a..b]`: "",
		`run: make, artifacts: [out, out/../../x]`:                          `artifacts[1] is "out/../../x", and must be a relative path`,
		`run: make, artifacts: [/etc/passwd]`:                               "must be a relative path",
		`run: make, artifacts: ["~/.cache"]`:                                "must be a relative path",
		`run: make, artifacts: ["out-{{index}}"]`:                           "not a template",
		`run: make, artifacts: ["out[1"]`:                                   "not a valid pattern",
		`run: make, artifacts: ["!out"]`:                                    "only leaves files out",
		`steps: [{name: b, run: make}], artifacts: [out]`:                   "is only for prompt and run steps",
	} {
		t.Run(step, func(t *testing.T) {
			wantProblem(t, problemsOf(t, "steps: [{name: a, "+step+"}]", compile.Options{}), problem)
		})
	}
}
