package arcturn

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/formats/foreign"
)

// Write exports a native workflow as arcturn Markdown. It drafts the file, converts
// that again, and reports each field that did not come out as the workflow has it. The
// text is nil when there are errors. Their fields are paths from the spec.
func Write(w *v1.Workflow) ([]byte, diag.List) {
	e := &exporter{workflow: w.DeepCopy(), file: &file{contracts: map[string]*contract{}}, leaves: map[*step]v1.Step{}}
	e.readSettings()
	if defaults := e.workflow.Spec.Defaults; defaults != nil {
		e.rewriteModel("defaults.model", &defaults.Model)
	}
	e.rewriteModels("steps", e.workflow.Spec.Steps)
	for i, native := range e.workflow.Spec.Steps {
		e.readStage(fmt.Sprintf("steps[%d]", i), native)
	}
	if e.problems.HasErrors() {
		return nil, e.problems
	}
	e.orderContracts()
	text := e.markdown()
	if again := e.reread(text); again != nil {
		e.compare(again)
	}
	if e.problems.HasErrors() {
		return nil, e.problems
	}
	return []byte(text), e.problems
}

type exporter struct {
	*file
	workflow *v1.Workflow
	// leaves has the native leaf that each step was made from.
	leaves   map[*step]v1.Step
	problems diag.List
}

func (e *exporter) unsupported(path, what, hint string) {
	e.problems = source.Add(e.problems, diag.Problem{Field: path, Message: "arcturn cannot say " + what, Hint: hint})
}

func (e *exporter) warn(path, message string) {
	e.problems = source.Add(e.problems, diag.Problem{Warning: true, Field: path, Message: message})
}

func (e *exporter) defaults() v1.Defaults { return *cmp.Or(e.workflow.Spec.Defaults, &v1.Defaults{}) }

func (e *exporter) readSettings() {
	spec, defaults := e.workflow.Spec, e.defaults()
	e.name, e.preamble = strings.ReplaceAll(e.workflow.Name, ".", "-"), e.workflow.Annotations[preambleAnnotation]
	e.description = strings.Join(strings.Fields(spec.Description), " ")
	e.continueOnError = spec.KeepGoing || slices.ContainsFunc(foreign.AllSteps(spec.Steps), func(s *v1.Step) bool {
		return s.ContinueOnError && s.ForEach == nil // Judges have it in any case.
	})
	if e.continueOnError && !spec.KeepGoing {
		e.warn("steps", "in arcturn, a run that goes on after a failed step still ends as failed")
	}
	e.retries = *cmp.Or(defaults.Retries, new(int32(0)))
	e.stepTimeout, _ = defaults.TotalTimeout.Parse()
	if e.stepTimeout == 0 {
		e.stepTimeout = defaultTimeout
		e.warn("defaults", "arcturn gives each step 10 minutes; set defaults.totalTimeout for another limit")
	}
	if budget := spec.Budget; budget != nil {
		e.usd, e.tokens = *cmp.Or(budget.USD, new(v1.USD(0))), *cmp.Or(budget.Tokens, new(int64(0)))
	}
}

// rewriteModel turns a model's name into one of the two forms that arcturn has.
func (e *exporter) rewriteModel(path string, model *string) {
	switch provider, id, hasColon := strings.Cut(*model, ":"); {
	case *model == "" || provider == "tier" || strings.Contains(provider, "/"):
	case hasColon:
		*model = provider + "/" + id
	default:
		e.warn(path, fmt.Sprintf("the model %q names no provider, so it is written as a tier, for arcturn's route.tiers to define", *model))
		*model = "tier:" + *model
	}
}

func (e *exporter) rewriteModels(path string, steps []v1.Step) {
	for i := range steps {
		e.rewriteModel(fmt.Sprintf("%s[%d].model", path, i), &steps[i].Model)
		e.rewriteModels(fmt.Sprintf("%s[%d].steps", path, i), steps[i].Steps)
	}
}

func isRace(s v1.Step) bool { return s.Parallel != nil && s.Parallel.StopEarly }

func isBranching(s v1.Step) bool { return s.Parallel != nil && !isRace(s) }

func (e *exporter) readStage(path string, native v1.Step) {
	s := &stage{number: len(e.stages) + 1, parallel: isBranching(native)}
	if s.parallel {
		s.label = e.workflow.Annotations[labelAnnotation+strconv.Itoa(s.number)]
		for i, branch := range native.Steps {
			e.readStep(fmt.Sprintf("%s.steps[%d]", path, i), branch, s)
		}
		if native.Join != v1.JoinPlain {
			e.warn(path, "arcturn joins the outputs of branches without headings")
		}
	} else {
		e.readStep(path, native, s)
	}
	e.stages = append(e.stages, s)
}

func (e *exporter) readStep(path string, native v1.Step, in *stage) {
	s, leaf := &step{}, native
	in.add(s)
	switch {
	case isRace(native) && len(native.Steps) > 0:
		leaf = native.Steps[0]
		for _, racer := range native.Steps {
			s.race = append(s.race, racer.Model)
		}
	case len(native.Steps) == 2 && native.Steps[0].ForEach != nil && strings.HasSuffix(native.Steps[1].Name, arbiterSuffix):
		leaf = native.Steps[0]
		_, _ = fmt.Sscanf(leaf.ForEach.Items, "lists.range(%d)", &s.judges) // Anything else fails the comparison.
	}
	if leaf.Prompt == "" {
		e.unsupported(path, fmt.Sprintf("the step %q", native.Name), "it has only prompts, in stages and parallel branches: no commands, loops or nested groups")
		return
	}
	e.leaves[s] = leaf
	s.role = cmp.Or(leaf.Role, e.defaults().Role)
	if s.role == "" && leaf.Isolation != v1.IsolationReadOnly {
		e.warn(path, fmt.Sprintf("in arcturn, the step %q can only read files, since it has no role", native.Name))
	}
	if s.race == nil {
		s.model = leaf.Model
		if s.model == "" && e.workflow.Spec.Roles[s.role].Model == "" {
			s.model = e.defaults().Model
		}
	}
	if leaf.OutputSchema != nil {
		e.readContract(path, s, leaf)
	}
	s.prompt = e.readPrompt(path+".prompt", leaf.Prompt, in)
}

func (e *exporter) readContract(path string, s *step, leaf v1.Step) {
	ownName := "result-" + strings.ReplaceAll(s.id, ".", "-")
	c, err := contractOf(leaf.OutputSchema.Raw, ownName)
	if err != nil {
		e.unsupported(path+".outputSchema", "this outputSchema", err.Error())
		return
	}
	if other := e.contracts[c.name]; other != nil && other.block() != c.block() {
		c.name = ownName
	}
	s.contract, e.contracts[c.name] = c.name, c
}

// orderContracts puts first the field that judges compare, since a schema's properties have no order.
func (e *exporter) orderContracts() {
	for s, leaf := range e.leaves {
		if c := e.contracts[s.contract]; c != nil && s.judges > 0 && c.compared() != leaf.ForEach.AgreeOn {
			if i := slices.Index(c.names(), leaf.ForEach.AgreeOn); i > 0 {
				c.fields = slices.Concat(c.fields[i:i+1], c.fields[:i], c.fields[i+1:])
			}
		}
	}
}

// nativeToken matches what is not plain text in a native template, and the escapes of what is.
var nativeToken = regexp.MustCompile(`(?s)\\(?:\{\{|</?context>|<context files-only>)|\$?\{\{.*?\}\}|<context(?: files-only)?>.*?</context>`)

// readPrompt is a native template as one line of arcturn's.
func (e *exporter) readPrompt(path, template string, in *stage) string {
	spelling := map[string]string{"{{input}}": "{{input}}", "{{prev}}": "{{prev}}", "{{journal}}": "{{journal}}"}
	if in.number > 1 {
		previous := e.stages[in.number-2]
		spelling["{{"+e.workflow.Spec.Steps[in.number-2].Name+"}}"] = "{{prev}}"
		for _, name := range e.contractPlaceholders(previous) {
			spelling[contractValue(name, previous)] = "{{" + name + "}}"
		}
	}
	prompt := nativeToken.ReplaceAllStringFunc(template, func(token string) string {
		if token[0] == '\\' {
			return token[1:]
		}
		if raw, found := strings.CutPrefix(token, "${{ r'"); found && strings.Count(raw, "'") == 1 {
			return strings.TrimSuffix(raw, "' }}")
		}
		written, known := spelling[token]
		if !known {
			written, known = spelling[strings.ReplaceAll(token, " ", "")]
		}
		if !known {
			e.problems = source.Add(e.problems, diag.Problem{
				Field: path, Near: token, Message: "arcturn cannot say " + source.Quote(token),
				Hint: "a prompt can use only {{input}}, {{journal}} and the output of the stage before",
			})
		}
		return written
	})
	if strings.Contains(strings.TrimSpace(prompt), "\n") {
		e.warn(path, "a step of arcturn is one line, so the lines of this prompt are joined")
	}
	return OneLine(prompt)
}

func (e *exporter) contractPlaceholders(s *stage) []string {
	if len(s.steps) == 0 {
		return nil
	}
	names := []string{contractWord}
	if c := e.contracts[s.steps[0].contract]; c != nil && !s.parallel {
		for _, field := range c.names() {
			names = append(names, contractWord+"."+field)
		}
	}
	return names
}
