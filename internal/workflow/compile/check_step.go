package compile

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/program"
)

// checkStep checks the fields of a step as they were written, apart from templates and expressions.
func (c *compiler) checkStep(step *node) {
	at, spec := step.at, step.spec
	if checkWork(at, spec) {
		checkFieldsOfKind(at, step)
	}
	checkRepetition(at, spec)
	checkLimit(at.In("budget"), spec.Budget)
	checkRetries(at, spec.Retries, spec.RetryOn)
	checkSignals(at.In("signals"), spec.Signals)
	checkStepPod(at.In("pod"), spec.Pod)
	c.checkStepSecrets(step)
	c.checkServices(at, spec.Services)
	checkIsolation(at, step)
	checkPatterns(at, "artifacts", spec.Artifacts)
	checkLine(at.In("displayName"), spec.DisplayName)
	checkLine(at.In("skipWarning"), spec.SkipWarning)
	if spec.SkipWarning != "" && spec.When == "" {
		at.In("skipWarning").Errorf("needs a when")
	}
	checkReportAs(at.In("reportAs"), step)
	if spec.Approval != nil {
		for i, approver := range spec.Approval.Approvers {
			required(at.Element("approval.approvers", i), approver)
		}
	}
	if !c.flow.reachableInGroup(step) {
		at.Warnf("never runs, since every path jumps over it").Hint("jump to it, or remove it")
	}
}

// checkWork checks that a step does exactly one thing.
func checkWork(at diag.Site, spec v1.Step) bool {
	var work []string
	for name, set := range map[string]bool{
		"prompt": spec.Prompt != "", "run": spec.Run != "", "push": spec.Push != nil, "comment": spec.Comment != nil, "steps": spec.Steps != nil, "uses": spec.Uses != "",
	} {
		if set {
			work = append(work, name)
		}
	}
	slices.Sort(work)
	switch {
	case len(work) == 0 && spec.Approval != nil:
		return true
	case len(work) == 0:
		at.Errorf("has nothing to do").Hint("give it a prompt, run, push, comment, steps, uses or an approval")
	case len(work) > 1:
		at.Errorf("has %s, and may have only one of them", strings.Join(work, " and ")).Hint("split it into several steps")
	case spec.Steps != nil && len(spec.Steps) == 0:
		at.In("steps").Errorf("must not be empty")
	}
	return len(work) == 1
}

func checkFieldsOfKind(at diag.Site, step *node) {
	spec := step.spec
	only := func(whom string, allowed bool, fields map[string]bool) {
		for _, name := range sortedKeys(fields) {
			if fields[name] && !allowed {
				at.In(name).Errorf("is only for %s", whom).Hint("remove it, or move it to a step that can have it")
			}
		}
	}
	only("prompt steps", step.Kind == program.KindPrompt, map[string]bool{
		"model": spec.Model != "", "fallbackModel": spec.FallbackModel != "", "skills": len(spec.Skills) > 0,
		"followUp": spec.FollowUp != "", "retryEmpty": spec.RetryEmpty, "allowEmpty": spec.AllowEmpty,
		"signals": spec.Signals != nil, "outputSchema": spec.OutputSchema != nil, "maxIdleTurns": spec.MaxIdleTurns != 0,
	})
	only("prompt and run steps", step.Kind == program.KindPrompt || step.Kind == program.KindRun, map[string]bool{
		"role": spec.Role != "", "session": spec.Session != "", "isolation": spec.Isolation != "", "workdir": spec.Workdir != "", "services": len(spec.Services) > 0,
		"secrets": len(spec.Secrets) > 0, "env": len(spec.Env) > 0, "pod.image": step.IsLeaf() && spec.Pod != nil && spec.Pod.Image != "",
		"artifacts": len(spec.Artifacts) > 0,
	})
	only("prompt, run, push and comment steps", step.IsLeaf(), map[string]bool{
		"pod": spec.Pod != nil, "totalTimeout": spec.TotalTimeout != "", "retries": spec.Retries != nil, "retryOn": spec.RetryOn != "",
	})
	only("steps that do more than ask", step.Kind != program.KindApproval, map[string]bool{
		"forEach": spec.ForEach != nil, "loop": spec.Loop != nil, "budget": spec.Budget != nil,
	})
	if step.Kind == program.KindApproval && spec.Timeout != "" {
		at.In("timeout").Errorf("does not count the time spent waiting for a person").Hint("move it under approval")
	}
	only("groups", spec.Steps != nil, map[string]bool{"parallel": spec.Parallel != nil, "finally": spec.Finally != nil})
	only("groups that are not parallel", spec.Steps != nil && spec.Parallel == nil, map[string]bool{"maxTransitions": spec.MaxTransitions != 0})
	only("steps with parallel or forEach", spec.Parallel != nil || spec.ForEach != nil, map[string]bool{"join": spec.Join != ""})
}

func checkRepetition(at diag.Site, spec v1.Step) {
	oneOf(at.In("join"), spec.Join, v1.JoinHeadings, v1.JoinPlain)
	atLeast(at.In("maxTransitions"), unlessZero(spec.MaxTransitions), 1)
	if loop := spec.Loop; loop != nil {
		between(at.In("loop.max"), &loop.Max, 1, MaxPasses)
		oneOf(at.In("loop.onExhausted"), loop.OnExhausted, v1.ExhaustedFail, v1.ExhaustedContinue)
	}
	if spec.ForEach != nil {
		checkConcurrency(at.In("forEach"), spec.ForEach.Concurrency, program.MaxItems)
		checkAgreement(at.In("forEach.agreeOn"), spec)
	}
	if spec.Parallel != nil {
		var branches int32
		for _, member := range spec.Steps {
			branches++
			if member.ForEach != nil {
				branches += program.MaxItems - 1
			}
		}
		checkConcurrency(at.In("parallel"), *spec.Parallel, branches)
	}
}

func checkAgreement(at diag.Site, spec v1.Step) {
	field := spec.ForEach.AgreeOn
	if field == "" {
		return
	}
	var schema struct{ Properties map[string]any }
	if spec.OutputSchema != nil {
		_ = json.Unmarshal(spec.OutputSchema.Raw, &schema) // Its faults are reported where it is compiled.
	}
	if _, found := schema.Properties[field]; !found {
		at.Errorf("names %q, which is not among the properties of the step's outputSchema", diag.Brief(field)).Suggest(field, sortedKeys(schema.Properties))
	}
}

func checkConcurrency(at diag.Site, rules v1.Concurrency, branches int32) {
	atLeast(at.In("concurrency"), unlessZero(rules.Concurrency), 1)
	between(at.In("minSuccess"), rules.MinSuccess, 0, branches)
}

func checkRetries(at diag.Site, retries *int32, on v1.RetryOn) {
	between(at.In("retries"), retries, 0, maxRetries)
	oneOf(at.In("retryOn"), on, v1.RetryAny, v1.RetryTransient)
}

func checkSignals(at diag.Site, signals *v1.Signals) {
	if signals == nil {
		return
	}
	check := func(at diag.Site, prefix string) {
		if strings.TrimLeftFunc(prefix, unicode.IsSpace) != prefix || strings.Contains(prefix, "\n") {
			at.Errorf("can never start a line").Hint("remove the leading space or the line break")
		}
	}
	check(at.In("ask"), signals.Ask)
	check(at.In("halt"), signals.Halt)
	check(at.In("patch"), signals.Patch)
	for _, other := range []string{signals.Ask, signals.Halt} {
		if other != "" && signals.Patch != "" && (strings.HasPrefix(other, signals.Patch) || strings.HasPrefix(signals.Patch, other)) {
			at.In("patch").Errorf("would remove lines that start with %q", diag.Brief(other)).Hint("use prefixes of which none starts another")
		}
	}
}

func checkLine(at diag.Site, text string) {
	const longest = 200
	if utf8.RuneCountInString(text) > longest || strings.ContainsFunc(text, unicode.IsControl) {
		at.Errorf("must be one line of at most %d characters", longest)
	}
}

func checkReportAs(at diag.Site, step *node) {
	name, around := step.spec.ReportAs, step.Parent.Reported()
	switch {
	case name == "":
	case len(name) > maxNameLength || strings.ContainsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }):
		at.Errorf("must be one word of at most %d characters", maxNameLength)
	case around.ReportAs != "":
		at.Errorf("is inside step '%s', which is reported as a whole", around.Name).Hint("keep only one of the two")
	}
}

func checkIsolation(at diag.Site, step *node) {
	isolation, workdir := step.spec.Isolation, step.spec.Workdir
	oneOf(at.In("isolation"), isolation, v1.IsolationShared, v1.IsolationReadOnly, v1.IsolationScratch, v1.IsolationMerge)
	if isolation == v1.IsolationReadOnly && step.Kind == program.KindRun {
		at.In("isolation").Errorf("ReadOnly allows no shell, so a run step cannot have it").Hint("use Scratch to throw its changes away")
	}
	if workdir == "" || !required(at.In("workdir"), workdir) {
		return
	}
	if (isolation == v1.IsolationScratch || isolation == v1.IsolationMerge) && !filepath.IsLocal(workdir) {
		at.In("workdir").Errorf("leads out of the step's copy of the workspace").Hint("with Scratch or Merge, use a relative path inside the workspace")
	}
}
