package program

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/shell"
	"baton.dev/baton/internal/workflow/template"
)

// maxEnvEntry is what Linux takes for NAME=VALUE and its terminator.
const maxEnvEntry = 128 << 10

// ReadingTools are the tools that change nothing.
var ReadingTools = []v1.Tool{v1.ToolRead, v1.ToolGrep, v1.ToolGlob}

// Assignment renders one attempt of a leaf, all but what only the engine knows, such as its time
// limit, its conversation and its Files.
// With followUp, a step that has one sends it in place of its prompt, unless it comes out blank, which
// providers refuse. An error from the scope keeps its identity.
func (p *Program) Assignment(step *Step, scope expr.Scope, followUp bool) (protocol.Assignment, error) {
	r := &renderer{scope: scope}
	assignment := protocol.Assignment{
		Isolation: step.Isolation, Workdir: r.workdir(step), Artifacts: step.Artifacts,
		Env: r.env(step.Env), AskToMerge: step.IsTestedBeforeMerge() || step.Isolation == v1.IsolationMerge && step.CanBeStoppedEarly(),
		Secrets: slices.Sorted(maps.Keys(step.Shape.Secrets)), Fork: p.Fork, LeftOut: step.Shape.LeftOut,
	}
	assignment.Caches = r.caches(step, p)
	if step.Shape.Git {
		assignment.Repository = p.Repository
	}
	switch step.Kind {
	case KindPrompt:
		assignment.Prompt = p.prompt(step)
		assignment.Prompt.System = r.system(step.Role.System)
		assignment.Prompt.MCPServers = r.servers(step.Servers(), p.own(step).hasInput)
		if followUp {
			assignment.Prompt.Text, assignment.Prompt.Shared = r.prompt("followUp", step.FollowUp, p.watch(step, scope))
		}
		if assignment.Prompt.Text.IsBlank() {
			assignment.Prompt.Text, assignment.Prompt.Shared = r.prompt("prompt", step.Prompt, p.watch(step, scope))
		}
	case KindRun:
		assignment.Command = r.command(step.Script)
		assignment.Command.KeepConversation = step.Session != ""
	case KindPush:
		assignment.Push = r.push(step.Push, p)
	case KindComment:
		assignment.Comment = r.comment(step.Comment, p)
	case KindClone:
		assignment.Clone, assignment.LeftOut = p.clone(), p.LeftOut
	case KindReview:
		assignment.Review = &protocol.Review{}
	case KindRestore:
		assignment.Restore = &protocol.Restore{OwnClone: p.Has(KindClone)}
	case KindCaches:
		assignment.SaveCaches = &protocol.SaveCaches{}
	case KindGroup, KindApproval:
		r.err = fmt.Errorf("step '%s' is not a leaf, and has no assignment", step.Name)
	}
	if r.err != nil {
		return protocol.Assignment{}, r.err
	}
	return assignment, nil
}

func (u *Use) hasInput(name string) bool {
	_, declared := u.Inputs[name]
	return declared
}

// prompt is the part of a prompt step's assignment that is the same for every attempt.
func (p *Program) prompt(step *Step) *protocol.Prompt {
	role := step.Role
	prompt := &protocol.Prompt{
		Role:             step.RoleName,
		KeepConversation: step.Session != "",
		Model:            step.Model,
		Settings:         role.Settings,
		MaxTurns:         role.MaxTurns,
		MaxIdleTurns:     step.MaxIdleTurns,
		Harness:          role.Harness,
		OutputSchema:     step.OutputSchema,
		Signals:          step.Signals,

		ProjectInstructions: role.ProjectInstructions,
	}
	for _, tool := range role.Tools {
		if step.Isolation != v1.IsolationReadOnly || slices.Contains(ReadingTools, tool) {
			prompt.Tools = append(prompt.Tools, tool)
		}
	}
	for _, name := range slices.Concat(role.Skills, step.Skills) {
		if skill, found := p.own(step).Skills[name]; found {
			if prompt.Skills == nil {
				prompt.Skills = map[string]v1.Skill{}
			}
			prompt.Skills[name] = skill
		}
	}
	return prompt
}

// renderer renders the templates of one assignment, until the first error.
type renderer struct {
	scope expr.Scope
	size  int
	err   error
}

func (r *renderer) text(field string, t template.Template) protocol.Text {
	if r.err != nil {
		return nil
	}
	text, err := t.Render(r.scope)
	r.take(field, text, err)
	return text
}

// prompt also finds how much of the text is the same each time that its step repeats.
func (r *renderer) prompt(field string, t template.Template, scope *watchedScope) (protocol.Text, protocol.Position) {
	if r.err != nil {
		return nil, protocol.Position{}
	}
	text, shared, err := t.RenderStart(scope, func() bool { return scope.differs })
	r.take(field, text, err)
	return text, shared
}

// take holds a rendered text to the limit of the whole assignment.
func (r *renderer) take(field string, text protocol.Text, err error) {
	for _, part := range text {
		r.size += len(part.Literal)
	}
	if err == nil && r.size > expr.MaxText {
		err = expr.TooLarge(expr.MaxText)
	}
	if err != nil {
		r.err = fmt.Errorf("%s: %w", field, err)
	}
}

// workdir keeps a value inside the workspace. The agent does the same for the links on its way.
func (r *renderer) workdir(step *Step) string {
	if step.WorkdirOf == nil {
		return step.Workdir
	}
	dir := strings.TrimSpace(r.variable("workdir", step.WorkdirOf).String())
	if r.err == nil && !filepath.IsLocal(dir) {
		r.err = fmt.Errorf("workdir: %q is not a relative path inside the workspace", diag.Brief(dir))
	}
	return filepath.Clean(dir)
}

// system renders a system prompt, which has a limit of its own.
func (r *renderer) system(t template.Template) protocol.Text {
	own := &renderer{scope: r.scope, err: r.err}
	text := own.text("system", t)
	r.err = own.err
	return text
}

// variable renders a value that a process will hold, where a NUL byte would end it.
func (r *renderer) variable(field string, t template.Template) protocol.Text {
	text := r.text(field, t)
	if r.err == nil && strings.ContainsRune(text.String(), 0) {
		r.err = fmt.Errorf("%s: the value holds a NUL byte, which no variable can", field)
	}
	return text
}

func (r *renderer) env(templates map[string]template.Template) map[string]protocol.Text {
	if len(templates) == 0 {
		return nil
	}
	env := make(map[string]protocol.Text, len(templates))
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		env[name] = r.variable("env."+name, templates[name])
		if r.err == nil && len(name)+len("=")+len(env[name].String()) >= maxEnvEntry {
			r.err = fmt.Errorf("env.%s: %w of %d KiB for an environment variable; a placeholder in run may be larger", name, expr.ErrTooLarge, maxEnvEntry>>10)
		}
	}
	return env
}

// servers fills in the inputs. The agent fills in variables afterwards, so an input's "$" is doubled.
func (r *renderer) servers(written map[string]v1.MCPServer, isInput func(name string) bool) map[string]v1.MCPServer {
	if len(written) == 0 {
		return nil
	}
	fill := func(setting string) string {
		var filled strings.Builder
		for _, part := range template.Setting(setting, isInput) {
			if part.IsPlaceholder() {
				filled.WriteString(strings.ReplaceAll(r.variable("mcpServers", template.Template{part}).String(), "$", "$$"))
			}
			filled.WriteString(part.Literal)
		}
		return filled.String()
	}
	servers := map[string]v1.MCPServer{}
	for name, server := range written {
		servers[name] = server.Filled(fill)
	}
	return servers
}

func (r *renderer) command(script *shell.Script) *protocol.Command {
	command := &protocol.Command{Script: script.Text}
	if len(script.Values) > 0 {
		command.Values = make(map[string]protocol.Text, len(script.Values))
	}
	for _, value := range script.Values {
		command.Values[value.Name] = r.variable("run", template.Template{value.Placeholder})
		if r.err == nil && !value.Accepts(command.Values[value.Name].String()) {
			r.err = fmt.Errorf("run: %s is not a number, and the script uses it in arithmetic, where the shell can run what a value holds", value.Placeholder.Source)
		}
	}
	return command
}

func (r *renderer) push(push *Push, p *Program) *protocol.Push {
	if p.Fork {
		r.err = ErrForkPush
	}
	rendered := p.NewPush()
	rendered.Branch, rendered.Message = r.text("push.branch", push.Branch), r.text("push.message", push.Message)
	if request := push.PullRequest; request != nil {
		rendered.PullRequest = &protocol.PullRequest{
			Title: r.text("push.pullRequest.title", request.Title), Body: r.text("push.pullRequest.body", request.Body),
			Forge: request.Forge,
		}
	}
	return rendered
}
