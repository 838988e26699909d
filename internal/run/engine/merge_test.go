package engine_test

import (
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/engine/enginetest"
)

func patches(output string) reply {
	return reply{Result: protocol.Result{Output: output, Patch: "diff", PatchFiles: 1, Change: &protocol.Change{Seq: 1, Changed: true}}}
}

func merger(fields string) string {
	return "steps: [{name: a, prompt: a, isolation: Merge, " + fields + "}]"
}

func TestAResultThatWouldFailItsStepMayNotMerge(t *testing.T) {
	for name, tc := range map[string]struct {
		fields, output string
		refused        bool
	}{
		"a good result":        {`failWhen: "steps.a.output == 'bad'"`, "good", false},
		"a bad one":            {`failWhen: "steps.a.output == 'bad'"`, "bad", true},
		"the new output":       {`output: "{{a}}!", failWhen: "steps.a.output == 'bad!'"`, "bad", true},
		"the patch":            {`failWhen: "steps.a.patch.contains('diff')"`, "good", true},
		"an output that fails": {`output: "${{ steps.a.json.x }}"`, "no JSON", true},
		"a question":           {`signals: {ask: "ASK:"}, failWhen: "steps.a.output != 'yes'"`, "ASK: well?", false},
		"a pass of several":    {`loop: {max: 2}, failWhen: "steps.a.output == 'bad'"`, "bad", false},
		"the line of a merge":  {`signals: {patch: "P:"}, failWhen: "!steps.a.output.contains('applied')"`, "good", false},
	} {
		t.Run(name, func(t *testing.T) {
			g, run := NewWithT(t), underWay(t, merger(tc.fields), nil)
			before := run.Status.DeepCopy()
			err := run.Apply(engine.Merging{Attempt: 1, Result: new(patches(tc.output).Result)})
			if !tc.refused {
				g.Expect(err).NotTo(HaveOccurred())
				return
			}
			g.Expect(run.Calls[0].AskToMerge).To(BeTrue())
			g.Expect(err).To(BeAssignableToTypeOf(&engine.Refusal{}))
			g.Expect(&run.Status).To(Equal(before))
		})
	}
}

func TestAStepWhosePatchWasWithheldFailsAndSaysSo(t *testing.T) {
	for _, failWhen := range []string{"true", "steps.a.output.contains('applied')"} {
		g, run := NewWithT(t), start(t, merger(`signals: {patch: "P:"}, failWhen: "`+failWhen+`"`), script{"a": {patches("x")}})
		g.Expect(run.Status.Reason).To(Equal(v1.ReasonFailWhen))
		g.Expect(run.Output("a")).To(HavePrefix("x\n\nP: status=captured"))
	}
}

func TestAResumeRunsAStepAgainIfItsMergeWouldBeDecidedOtherwise(t *testing.T) {
	for name, tc := range map[string]struct {
		failWhen, corrected string
		again               []string
	}{
		"withheld as before": {"true", "true", nil},
		"merged as before":   {"false", "false", nil},
		"now allowed":        {"true", "false", []string{"a"}},
		"now withheld":       {"false", "true", []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			g, replies := NewWithT(t), script{"a": {patches("x")}}
			ended := start(t, merger("failWhen: '"+tc.failWhen+"'"), replies)
			run, err := ended.Resume(enginetest.Compile(t, merger("failWhen: '"+tc.corrected+"'")), "", replies.answerer())
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(paths(run)).To(Equal(tc.again))
		})
	}
}
