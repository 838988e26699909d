package compile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/utils/ptr"

	"baton.dev/baton/internal/protocol/outputschema"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/shell"
	"baton.dev/baton/internal/workflow/template"

	v1 "baton.dev/baton/api/v1alpha1"
)

func (c *compiler) compileLeaf(step *node) {
	at, spec, names := step.at, &step.spec, c.namesAt(step, duringWork)
	duration(at.In("timeout"), spec.Timeout)
	duration(at.In("totalTimeout"), spec.TotalTimeout)
	c.includeRole(at.In("role"), spec.Role)
	fillDefaults(step, c.defaults())

	// Each duration has been checked where it is written.
	step.AttemptTimeout, _ = spec.Timeout.Parse()
	step.VisitTimeout, _ = spec.TotalTimeout.Parse()
	step.Retries, step.RetryOn = ptr.Deref(spec.Retries, 0), spec.RetryOn
	step.RoleName, step.Pod, step.Session = spec.Role, ptr.Deref(spec.Pod, v1.StepPod{}), spec.Session
	step.Isolation, step.Workdir = spec.Isolation, spec.Workdir
	c.compileWorkdir(step, names)
	step.Env = compileEnv(at.In("env"), spec.Env, names)
	step.Secrets, step.Services, step.Artifacts = spec.Secrets, spec.Services, spec.Artifacts
	switch step.Kind {
	case program.KindPrompt:
		step.role = c.spec.Roles[spec.Role]
		c.compilePrompt(step, names)
		c.nameModels(step)
		limitIdleTurns(at.In("maxIdleTurns"), step, c.defaults().MaxIdleTurns)
	case program.KindRun:
		required(at.In("run"), spec.Run)
		step.Script = shell.Compile(at.In("run"), spec.Run, names)
	case program.KindPush:
		c.checkPushTarget(at.In("push"))
		step.Push = compilePush(at.In("push"), *spec.Push, names)
		c.warnOfUnknownForge(at.In("push.pullRequest"), step.Push.PullRequest)
	case program.KindComment:
		step.Comment = compileComment(at.In("comment"), *spec.Comment, names)
	}
}

func (c *compiler) compileWorkdir(step *node, names expr.Compiler) {
	if !c.isTemplate(step.Workdir) {
		return
	}
	at := step.at.In("workdir")
	workdir := template.ParsePlain(at, step.Workdir, names)
	if !workdir.HasPlaceholder() {
		text, _ := workdir.Render(nil) // It asks nothing of a scope.
		step.Workdir = text.String()
		return
	}
	step.WorkdirOf = workdir
	if !filepath.IsLocal(workdir[0].Literal + "_") {
		at.Errorf("has a placeholder, and so must be a relative path inside the workspace")
	}
}

func fillDefaults(step *node, defaults v1.Defaults) {
	spec := &step.spec
	spec.Timeout = cmp.Or(spec.Timeout, defaults.Timeout)
	spec.TotalTimeout = cmp.Or(spec.TotalTimeout, defaults.TotalTimeout)
	spec.Retries = cmp.Or(spec.Retries, defaults.Retries)
	spec.RetryOn = cmp.Or(spec.RetryOn, defaults.RetryOn)
	if step.Kind == program.KindPrompt {
		spec.Role = cmp.Or(spec.Role, defaults.Role)
		spec.Session = cmp.Or(spec.Session, defaults.Session)
		spec.Signals = cmp.Or(spec.Signals, defaults.Signals)
		spec.RetryEmpty = spec.RetryEmpty || defaults.RetryEmpty
		spec.AllowEmpty = spec.AllowEmpty || defaults.AllowEmpty
	}
}

func (c *compiler) compilePrompt(step *node, names expr.Compiler) {
	at, spec := step.at, step.spec
	step.Skills, step.Signals = spec.Skills, ptr.Deref(spec.Signals, v1.Signals{})
	step.RetryEmpty, step.AllowEmpty = spec.RetryEmpty, spec.AllowEmpty
	if spec.Prompt != "" { // Otherwise the step has been reported as having nothing to do.
		step.Prompt = requiredTemplate(at.In("prompt"), spec.Prompt, names)
	}
	if spec.FollowUp != "" {
		step.Observed = true
		step.FollowUp = requiredTemplate(at.In("followUp"), spec.FollowUp, names)
		if spec.Session == "" {
			at.In("followUp").Errorf("needs a session").Hint("add session: " + diag.Brief(step.Name) + ", so that there is a conversation to follow up")
		}
	}
	c.checkSkillNames(at, spec.Skills)
	if spec.OutputSchema != nil {
		// With its keys sorted, a model is shown the same text wherever the workflow came from.
		step.OutputSchema, _ = json.Marshal(checkSchema(at.In("outputSchema"), spec.OutputSchema.Raw)) // It has just been parsed.
	}
}

func requiredTemplate(at diag.Site, source string, names expr.Compiler) template.Template {
	required(at, source)
	return template.Parse(at, source, names)
}

// limitIdleTurns fills in the default where the limit can be kept: a harness takes its turns unseen.
func limitIdleTurns(at diag.Site, step *node, fallback int32) {
	spec := step.spec
	atLeast(at, unlessZero(spec.MaxIdleTurns), 1)
	if spec.Isolation == v1.IsolationMerge && step.role.Harness == "" {
		step.MaxIdleTurns = cmp.Or(spec.MaxIdleTurns, fallback)
	} else if spec.MaxIdleTurns != 0 {
		at.Errorf("is only for steps with isolation Merge and no harness").Hint("the role's maxTurns bounds any step")
	}
}

func compilePush(at diag.Site, push v1.Push, names expr.Compiler) *program.Push {
	compiled := &program.Push{
		Branch:  requiredTemplate(at.In("branch"), push.Branch, names),
		Message: requiredTemplate(at.In("message"), push.Message, names),
	}
	if request := push.PullRequest; request != nil {
		compiled.PullRequest = &program.PullRequest{
			Title: requiredTemplate(at.In("pullRequest.title"), request.Title, names),
			Body:  template.Parse(at.In("pullRequest.body"), request.Body, names),
			Forge: request.Forge,
		}
		oneOf(at.In("pullRequest.forge"), request.Forge, "GitHub", "GitLab", "Gitea")
	}
	return compiled
}

func compileEnv(at diag.Site, env map[string]string, names expr.Compiler) map[string]template.Template {
	if len(env) == 0 {
		return nil
	}
	templates := make(map[string]template.Template, len(env))
	for _, name := range sortedKeys(env) {
		checkVariableName(at.In(name), name)
		templates[name] = template.Parse(at.In(name), env[name], names)
		if shell.Evaluates(name) && templates[name].HasPlaceholder() {
			at.In(name).Errorf("cannot hold a placeholder, since the shell evaluates this variable").Hint("use a variable of another name")
		}
	}
	return templates
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func checkVariableName(at diag.Site, name string) {
	switch {
	case !variableName.MatchString(name):
		at.Errorf("is not a valid name for a variable").Hint(`use letters, digits and "_", and do not start with a digit`)
	case strings.HasPrefix(name, shell.ValuePrefix):
		at.Errorf("starts with %s, which is kept for the values of placeholders", shell.ValuePrefix).Hint("use another name")
	}
}

func checkSchema(at diag.Site, raw []byte) any {
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if _, isObject := schema.(map[string]any); err != nil || !isObject {
		at.Errorf("must be a JSON Schema object").Hint("for example {type: object, required: [verdict]}")
		return schema
	}
	_, err = outputschema.Compile(schema)
	if remote, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		at.Errorf("refers to %q, which is outside the schema", diag.Brief(remote.URL)).Hint("copy what it needs into $defs")
	} else if err != nil {
		// The last line is the most specific one.
		lines := strings.Split(err.Error(), "\n")
		at.Errorf("is not a valid JSON Schema: %s", strings.TrimLeft(lines[len(lines)-1], " -"))
	}
	return schema
}
