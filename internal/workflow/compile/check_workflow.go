package compile

import (
	"path/filepath"
	"regexp"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/trigger"
)

// checkWorkflow checks all but the steps and the inputs.
func (c *compiler) checkWorkflow() {
	spec := c.spec
	if len(spec.Steps) == 0 {
		c.top.In("steps").Errorf("must not be empty").Hint("a workflow needs at least one step")
	}
	atLeast(c.top.In("maxTransitions"), unlessZero(spec.MaxTransitions), 1)
	checkParallelWorkflow(c.top, spec)
	oneOf(c.top.In("inputWhitespace"), spec.InputWhitespace, v1.WhitespaceTrim, v1.WhitespaceCollapse)
	trigger.Check(c.top, spec)
	if c.call == nil {
		checkBudget(c.top.In("budget"), c.program.Budget)
		checkWorkspace(c.top.In("workspace"), c.program.Workspace)
	}
	for _, name := range sortedKeys(spec.Skills) {
		checkSkill(c.top.In("skills").In(name).About("skill", name), name, spec.Skills[name])
	}
	for _, name := range sortedKeys(spec.Roles) {
		c.roleSites[name] = c.top.In("roles").In(name).About("role", name)
		c.checkRole(c.roleSites[name], spec.Roles[name])
	}
	c.checkDefaults(c.top.In("defaults"), c.defaults())
}

func (c *compiler) checkDefaults(at diag.Site, defaults v1.Defaults) {
	duration(at.In("timeout"), defaults.Timeout)
	duration(at.In("totalTimeout"), defaults.TotalTimeout)
	checkRetries(at, defaults.Retries, defaults.RetryOn)
	atLeast(at.In("maxIdleTurns"), unlessZero(defaults.MaxIdleTurns), 1)
	checkSignals(at.In("signals"), defaults.Signals)
	checkPod(at.In("pod"), &c.program.Pod, c.program)
	c.includeRole(at.In("role"), defaults.Role)
}

func checkBudget(at diag.Site, budget v1.Budget) {
	checkLimit(at, &budget.Limit)
	atLeast(at.In("characters"), budget.Characters, 1)
	if budget.WhenLow == nil {
		return
	}
	at = at.In("whenLow")
	between(at.In("at"), unlessZero(budget.WhenLow.At), 1, 100)
	if required(at.In("action"), string(budget.WhenLow.Action)) {
		oneOf(at.In("action"), budget.WhenLow.Action, v1.LowDowngrade, v1.LowSkip, v1.LowAsk)
	}
	if budget.USD == nil && budget.Tokens == nil && budget.Characters == nil {
		at.Errorf("has no limit to watch").Hint("set usd, tokens or characters in the same budget")
	}
}

func lowAction(budget v1.Budget) v1.LowAction {
	if budget.WhenLow == nil {
		return ""
	}
	return budget.WhenLow.Action
}

func checkLimit(at diag.Site, limit *v1.Limit) {
	if limit != nil {
		between(at.In("usd"), limit.USD, 0, v1.MaxUSD)
		atLeast(at.In("tokens"), limit.Tokens, 0)
	}
}

// skillName is safe as the name of a directory.
var skillName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:-]*$`)

func checkSkill(at diag.Site, name string, skill v1.Skill) {
	if !skillName.MatchString(name) || len(name) > maxNameLength {
		at.Errorf("has no valid name").Hint(`use up to 128 letters, digits, "_", ".", ":" and "-"`)
	}
	required(at.In("instructions"), skill.Instructions)
	for _, path := range sortedKeys(skill.Files) {
		if !filepath.IsLocal(path) {
			at.In("files").Near(path).Errorf("names %q, which is not a relative path inside the skill", diag.Brief(path))
		}
	}
}

// checkSkillNames warns of skills that are named but not there. The step can run without them.
func (c *compiler) checkSkillNames(at diag.Site, names []string) {
	var known []string
	for i, name := range names {
		if _, found := c.spec.Skills[name]; found {
			continue
		}
		if known == nil {
			known = sortedKeys(c.spec.Skills)
		}
		at.Element("skills", i).Warnf("names %q, which the workflow does not have", diag.Brief(name)).
			Suggest(name, known).Hint("put it in skills/" + diag.Brief(name) + "/SKILL.md beside the file, or in a Workflow's spec.skills")
	}
}
