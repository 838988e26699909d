package migrate_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/engine/enginetest"
	"baton.dev/baton/internal/run/migrate"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

func planV1(g Gomega, spec string) *records.Record {
	plan, err := yaml.YAMLToJSON([]byte("version: 1\nname: old\nrun: {name: old-1, input: hi}\nmodels: {default: {provider: p, id: m}}\nspec: " + spec))
	g.Expect(err).NotTo(HaveOccurred())
	return &records.Record{Version: 1, Program: plan}
}

func TestAStoredRunThatTheCompilerWouldRefuseGoesOn(t *testing.T) {
	g := NewWithT(t)
	spec := `{steps: [
		{name: a, retries: 999, run: "eval {{input}} # ` + strings.Repeat("long ", 20_000) + `"},
		{name: b, steps: [{name: c, steps: [{name: d, steps: [{name: e, steps: [{name: f, when: "steps.z.visits == 0", prompt: "{{a}}"}]}]}]}]},
		{name: z, prompt: "{{f}}!"}]}`
	var today v1.WorkflowSpec
	g.Expect(yaml.UnmarshalStrict([]byte(spec), &today)).To(Succeed())
	refused, _ := compile.Workflow("old", today, compile.Options{})
	g.Expect(refused).To(BeNil())

	migrated, err := migrate.Program(planV1(g, spec))
	g.Expect(err).NotTo(HaveOccurred())
	encoded, err := migrated.Encode()
	g.Expect(err).NotTo(HaveOccurred())
	stored, err := migrate.Program(&records.Record{Version: records.Version, Program: encoded})
	g.Expect(err).NotTo(HaveOccurred())

	for _, p := range []*program.Program{migrated, stored} {
		run, err := enginetest.Start(p, func(c enginetest.Call) enginetest.Reply {
			if c.Command != nil {
				return enginetest.Says(c.Command.Values["__baton_1"].String())
			}
			return enginetest.Says(c.Text)
		})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(run.Status.Phase).To(Equal(v1.PhaseSucceeded))
		g.Expect(run.Output("")).To(Equal("hi!"))
	}
}

func TestAStoredRunKeepsTheDefaultsOfItsVersion(t *testing.T) {
	g := NewWithT(t)
	p, err := migrate.Program(planV1(g, "{budget: {usd: 1, whenLow: {action: Skip}}, steps: [{name: a, prompt: a, forEach: {items: '[1]'}, next: [{goto: $end}]}]}"))
	g.Expect(err).NotTo(HaveOccurred())
	a := p.Step("a")
	g.Expect(a.Role.Tools).To(Equal([]v1.Tool{"read", "write", "edit", "bash", "grep", "glob"}))
	g.Expect(a.Role.ProjectInstructions).To(BeFalse())
	g.Expect([]int32{a.Role.MaxTurns, a.ForEach.Concurrency.Concurrency, p.Root.MaxTransitions, p.Budget.WhenLow.At}).To(Equal([]int32{200, 16, 100, 80}))
}

// Version 1 left a member out of later fingerprints unless it had succeeded.
func TestAStepAfterAFailedMemberKeepsItsFingerprint(t *testing.T) {
	g := NewWithT(t)
	fingerprintAfter := func(member string) string {
		p, err := migrate.Program(planV1(g, "{steps: [{name: p, parallel: {minSuccess: 1}, steps: [{name: a, prompt: a}, "+member+"]}, {name: z, prompt: z}]}"))
		g.Expect(err).NotTo(HaveOccurred())
		run, err := enginetest.Start(p, func(c enginetest.Call) enginetest.Reply {
			if c.Step == "b" {
				return enginetest.Fails(v1.ReasonModelError, "no")
			}
			return enginetest.Says("yes")
		})
		g.Expect(err).NotTo(HaveOccurred())
		last, err := run.Engine.Records.Read(records.AttemptRef(run.Status.State.Attempts))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(last.Attempt.Step).To(Equal("z"))
		return last.Attempt.Fingerprint
	}
	g.Expect(fingerprintAfter("{name: b, prompt: b}")).To(Equal(fingerprintAfter("{name: b, prompt: b, when: 'false'}")))
}

func TestAGroupThatWasTimingOutGetsItsLimit(t *testing.T) {
	const message = "step 'g' timed out after 5s"
	leaf := &v1.Frame{Stop: &v1.Cause{Reason: v1.ReasonCancelled, Message: message}}
	group := &v1.Frame{Stop: &v1.Cause{Reason: v1.ReasonTimeout, Message: message}, Children: []*v1.Frame{leaf}}
	migrate.State(&v1.State{Version: 1, Root: &v1.Frame{Children: []*v1.Frame{group}}})
	NewWithT(t).Expect([]time.Duration{group.Stop.Limit, leaf.Stop.Limit}).To(HaveEach(5 * time.Second))
}

func TestAPlanThatCannotBeBuiltIsUnreadable(t *testing.T) {
	g := NewWithT(t)
	for _, spec := range []string{"[]", "{steps: [{name: a, prompt: x, when: '1 +'}]}", "{steps: [{name: a, run: 'if'}]}", "{steps: [{name: a, prompt: x, model: other}]}"} {
		g.Expect(migrate.Program(planV1(g, spec))).Error().To(MatchError(program.ErrUnreadable), spec)
	}
}

func TestTheLimitOfATimeoutIsReadFromItsMessage(t *testing.T) {
	for _, tc := range []struct {
		version int
		cause   v1.Cause
		limit   time.Duration
	}{
		{1, v1.Cause{Reason: v1.ReasonTimeout, Message: "timed out after 1m30s"}, 90 * time.Second},
		{1, v1.Cause{Reason: v1.ReasonCancelled, Message: "step 'timed out after 1s' timed out after 2s"}, 2 * time.Second},
		{1, v1.Cause{Reason: v1.ReasonCancelled, Message: "the run was cancelled"}, 0},
		{1, v1.Cause{Reason: v1.ReasonCommandFailed, Message: "curl timed out after 5s"}, 0},
		{2, v1.Cause{Reason: v1.ReasonTimeout, Message: "timed out after 5s", Limit: time.Hour}, time.Hour},
	} {
		record := &records.Record{Version: tc.version, Attempt: &records.Attempt{Result: protocol.Result{Failure: &tc.cause}}}
		migrate.Record(record)
		NewWithT(t).Expect(record.Attempt.Failure.Limit).To(Equal(tc.limit), tc.cause.Message)
	}
}

func TestWhatAnOldRunExcludesFromAResume(t *testing.T) {
	const race = "{name: g, parallel: {minSuccess: 1, stopEarly: true}, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}"
	for name, tc := range map[string]struct {
		steps, summaries string
		// attempts are paths, with a ! before those that failed.
		attempts string
		excluded []int32
	}{
		"the failure":                       {"{name: a, prompt: a}, {name: b, prompt: b}", "[]", "a !b", []int32{2}},
		"not a tolerated one":               {"{name: a, prompt: a, continueOnError: true}, {name: b, prompt: b}", "[]", "!a !b", []int32{2}},
		"not one in a group that succeeded": {race, "[{name: g, phase: Succeeded}]", "!g/a g/b", nil},
		"the loser of a race":               {race, "[{name: g, phase: Succeeded}, {name: a, phase: Cancelled, runs: 1}]", "g/a g/b", []int32{1}},
		"not one in a pass that another followed": {
			"{name: l, loop: {max: 2}, steps: [" + race + "]}", "[]", "!l#1/g/a l#1/g/b !l#2/g/a !l#2/g/b", []int32{3, 4},
		},
		"one in a copy that did not go on": {
			"{name: e, forEach: {items: '[1, 2]'}, steps: [" + race + ", {name: c, prompt: c}]}", "[{name: g, phase: Succeeded}]",
			"!e[0]/g/a !e[0]/g/b !e[1]/g/a e[1]/g/b e[1]/c", []int32{1, 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, p := NewWithT(t), enginetest.Compile(t, "steps: ["+tc.steps+"]")
			ended := &v1.WorkflowRunStatus{State: v1.State{Version: 1}}
			g.Expect(yaml.Unmarshal([]byte(tc.summaries), &ended.Steps)).To(Succeed())
			var attempts []*records.Attempt
			for i, text := range strings.Fields(tc.attempts) {
				path, failed := strings.CutPrefix(text, "!")
				attempts = append(attempts, &records.Attempt{ID: int32(i + 1), Path: v1.Path(path), Step: v1.Path(path).Step()})
				if failed {
					attempts[i].Failure = &v1.Cause{Reason: v1.ReasonModelError}
				}
			}
			g.Expect(sets.List(migrate.Excluded(p, ended, attempts))).To(ConsistOf(tc.excluded))

			ended.State.Version = v1.StateVersion
			g.Expect(migrate.Excluded(p, ended, attempts)).To(BeEmpty())
		})
	}
}
