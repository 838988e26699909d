package engine_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
)

func TestAFailureNamesItsCopy(t *testing.T) {
	long := strings.Repeat("日/", 40) + "a.go"
	for item, want := range map[string]string{
		`"src/a.go"`:         "e[1] (src/a.go)",
		`{"id": 7}`:          `e[1] ({"id":7})`,
		`"two\nlines\u001b"`: "e[1] (two lines)",
		`"` + long + `"`:     "e[1] (" + strings.Repeat("日/", 15) + "…" + strings.Repeat("日/", 13) + "a.go)",
		`1`:                  "e[1]",
		`null`:               "e[1] (null)",
	} {
		run := start(t, `steps: [{name: e, prompt: x, forEach: {items: '["ok", `+item+`]'}}]`, script{"e": {says("ok"), boom}})
		NewWithT(t).Expect(run.Status.Message).To(Equal(want + ": step 'e' failed after 1 attempt: boom"))
	}
}

func TestTheStatusNamesCopiesByTheirItems(t *testing.T) {
	g := NewWithT(t)
	run := start(t, `steps: [{name: e, prompt: x, forEach: {items: '["a", "b", "c", "d", "e"]', minSuccess: 1}},
		{name: o, forEach: {items: '["x"]'}, steps: [{name: i, forEach: {items: '["y"]'}, steps: [{name: gate, approval: {}}]}]}]`, script{"e": {says("ok"), boom}})
	g.Expect(run.Step("e").FanOut).To(Equal(&v1.FanOut{Total: 5, Succeeded: 1, Failed: 4, FailedItems: []string{"b", "c", "d"}}))
	g.Expect(run.Status.Waits).To(ConsistOf(HaveField("Item", "x, y")))
	g.Expect(run.Status.Message).To(HavePrefix("o[0]/i[0]/gate (x, y): waiting"))
}
