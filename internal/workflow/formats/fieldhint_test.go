package formats_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"baton.dev/baton/internal/workflow/formats"
)

func TestHintsForCommonMistakes(t *testing.T) {
	step := func(field string) string { return "steps: [{name: a, run: x, " + field + "}]" }
	for spec, want := range map[string]string{
		step("if: x"):                   "write when",
		step("working-directory: x"):    "write workdir",
		step("continue-on-error: true"): `did you mean "continueOnError"?`,
		step("until: x"):                "until belongs under loop",
		step("onReject: {goto: a}"):     "onReject belongs under approval",
		step("minSuccess: 1"):           "minSuccess belongs under forEach or parallel",
		step("maxTurns: 1"):             "maxTurns belongs in the step's role, under roles",
		step("colour: red"):             "remove it, or look the field up in the manual",
		step(`retries: "2"`):            "remove the quotes",
		step(`continueOnError: "true"`): "remove the quotes",
		step(`retries: many`):           "",
		step("skills: go"):              "put it in brackets, for a list of one",
		`budget: {usd: "2.5"}`:          "remove the quotes",
		`budget: {usd: $2.50}`:          "write only 2.50",
		"jobs: []":                      "write steps",
		"model: fast":                   "model belongs under defaults",
	} {
		t.Run(spec, func(t *testing.T) {
			g, path := NewWithT(t), filepath.Join(t.TempDir(), "w.yaml")
			g.Expect(os.WriteFile(path, []byte("apiVersion: baton.dev/v1alpha1\nkind: Workflow\nmetadata: {name: w}\nspec: {"+spec+"}\n"), 0o600)).To(Succeed())
			_, problems := formats.Load(path, formats.Options{})
			g.Expect(problems).To(ConsistOf(HaveField("Hint", want)))
		})
	}
}
