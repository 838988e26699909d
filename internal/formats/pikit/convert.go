package pikit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/diag"
	"baton.dev/baton/internal/formats/foreign"
	"baton.dev/baton/internal/formats/source"
	"baton.dev/baton/internal/plan"
)

const (
	defaultCharacters = 500_000
	// conversation is the one session that all steps share.
	conversation = "main"
)

var placeholder = regexp.MustCompile(`\{\{([^{}]+)\}\}`)

// Convert reads the document of a pikit workflow. The result is nil when there are errors.
func Convert(root *source.Node, opts foreign.Options) (*foreign.Workflow, diag.List) {
	c := converter{Report: &foreign.Report{}, ids: map[string]bool{}}
	f := read(root, c.Report)
	c.models = readProfile(root, opts, c.Report)
	w := &foreign.Workflow{Name: foreign.ObjectName(f.Name, root.File.Path), Origin: root}
	w.Spec = v1.WorkflowSpec{
		Description: f.Description,
		Budget:      c.budget(f.Budget, root.Get("budget")),
		Defaults:    &v1.Defaults{Session: conversation, AllowEmpty: true},
	}
	if c.Problems.HasErrors() {
		return nil, c.Problems
	}
	if c.flow = newFlow(f.Steps, c.Report); len(c.stops) == 0 {
		c.Errorf(root.At("steps"), "the workflow has no step that runs a prompt or a command")
	}
	if c.Problems.HasErrors() {
		return nil, c.Problems
	}
	c.name(f.Steps)
	w.SetSteps(c.steps())
	for _, s := range w.Spec.Steps {
		if len(s.Next) > 0 {
			// Each step has a limit of its own, so the run's must not come first.
			w.Spec.MaxTransitions = visitLimit*int32(len(c.stops)) + 1
		}
	}
	c.Add(w.AddSkills(opts.SkillDirs(root.File.Path, ".pi/skills", ".pi/agent/skills"))...)
	return w, c.Problems
}

type converter struct {
	*foreign.Report
	*flow
	ids    map[string]bool
	models map[string]string
}

func (c *converter) budget(b *budget, n *source.Node) *v1.Budget {
	if b == nil {
		return nil
	}
	native := &v1.Budget{Characters: cmp.Or(b.Limit, new(int64(defaultCharacters)))}
	switch b.Downgrade {
	case "", "fast":
		native.WhenLow = &v1.WhenLow{Action: v1.LowDowngrade}
	case "skip":
		native.WhenLow = &v1.WhenLow{Action: v1.LowSkip}
	case "stop":
	default:
		c.Errorf(n.Get("downgrade"), "downgrade must be fast, skip or stop, not %s", source.Quote(b.Downgrade))
	}
	if *native.Characters < 1 {
		c.Errorf(n.Get("limit"), "limit must be at least 1")
	}
	return native
}

func (c *converter) name(steps []step) {
	var written []string
	for _, s := range steps {
		written, c.ids[s.ID] = append(written, s.ID), true
	}
	names := foreign.NewStepNames(written)
	for i, s := range c.stops {
		if s.name = names.Keep(s.ID); c.needsGuard(i) {
			s.guard = names.New(s.name + "-limit")
		}
	}
}

func (c *converter) steps() (steps []foreign.Step) {
	for i, s := range c.stops {
		if s.guard != "" {
			steps = append(steps, foreign.Step{Origin: s.node, Step: v1.Step{
				Name: s.guard,
				When: fmt.Sprintf("%s >= %d", foreign.StepField(s.name, "visits"), visitLimit),
				Run:  fmt.Sprintf(`echo "step %s has run %d times" >&2; exit 1`, s.name, visitLimit),
			}})
		}
		native := c.work(i)
		c.control(i, &native)
		origin := s.node.With("run", s.node.Get("command")).With("env", s.node.Get("args")).With("next", s.node.Get("branch"))
		steps = append(steps, foreign.Step{Step: native, Origin: origin})
	}
	return steps
}

func (c *converter) work(i int) v1.Step {
	s := c.stops[i]
	native := v1.Step{Name: s.name}
	switch {
	case s.Command != "":
		native.Run, native.Env = plan.Escape(s.Command), c.environment(s.node.Get("args"))
		// A command whose output is tested is expected to fail at times, as a test suite does.
		native.ContinueOnError = s.repeats() || len(s.jumps) > 0
		c.warnUnfilled(s.node.Get("command"))
	case s.Prompt != "":
		native.Model, native.Skills = c.model(s.Model), foreign.Distinct(s.Skills)
		native.Prompt = plan.Escape("[Workflow step: "+s.ID+"]\n\n") + foreign.Template(s.Prompt, placeholder, c.placeholderAt(i))
	default:
		native.Run = "true" // an approval and nothing else
	}
	if s.Approval {
		native.Approval = &v1.Approval{Message: plan.Escape(fmt.Sprintf("Run step %q?", s.ID))}
	}
	return native
}

// model writes a word that is neither one of pikit's aliases nor like a model's id as a tier,
// which falls back to the default model with a warning, as pikit does.
func (c *converter) model(name string) string {
	switch {
	case c.models[name] != "":
		return c.models[name]
	case slices.Contains([]string{"", "smart", "general", "fast"}, name) || strings.ContainsAny(name, ":/0123456789"):
		return name
	}
	return "tier:" + name
}

func (c *converter) placeholderAt(i int) func(key string) (string, bool) {
	return func(key string) (string, bool) {
		if key == "input" {
			return "{{input}}", true
		}
		if !c.ids[key] {
			c.warnAbout(c.stops[i].node.Get("prompt"), key, "names no step, and is sent as it is")
			return "", false
		}
		if from := c.latest(key, i); from != nil {
			return "{{" + from.name + "}}", true
		}
		c.warnAbout(c.stops[i].node.Get("prompt"), key, "is always empty, since that step gives no output before this one")
		return "", true
	}
}

func (c *converter) warnAbout(at *source.Node, key, what string) {
	if len(c.Problems) <= source.MaxProblems {
		written := "{{" + key + "}}"
		c.Add(at.Place(diag.Problem{Warning: true, Near: written, Message: source.Quote(written) + " " + what}))
	}
}

func (c *converter) warnUnfilled(n *source.Node) {
	for _, match := range placeholder.FindAllStringSubmatch(n.Value(), -1) {
		if key := match[1]; key == "input" || c.ids[key] {
			c.warnAbout(n, key, "is not filled in: only prompts have placeholders")
		}
	}
}

// environment makes a variable of each argument. A list or a map is written as JSON.
func (c *converter) environment(args *source.Node) map[string]string {
	if len(args.Members()) == 0 {
		return nil
	}
	env := map[string]string{}
	for _, arg := range args.Children {
		text := arg.Value()
		if arg.Kind == source.List || arg.Kind == source.Map {
			var value json.RawMessage
			c.Add(lenient.Decode(arg, &value)...)
			text = string(value)
		}
		c.warnUnfilled(arg)
		env[arg.Key] = plan.Escape(text)
	}
	return env
}
