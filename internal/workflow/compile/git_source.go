package compile

import (
	"regexp"
	"slices"
	"strings"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/source/diag"
	"baton.dev/baton/internal/workflow/expr"
	"baton.dev/baton/internal/workflow/program"
	"baton.dev/baton/internal/workflow/template"
)

var (
	// gitOrigin is an address up to where its path starts.
	gitOrigin = regexp.MustCompile(`^([^/]*://[^/]*/|[^/:]+:)`)
	// plainPath has nothing with which git would find another host in a path, as it does in @[HOST].
	plainPath = regexp.MustCompile(`^[\pL\pN_./~+-]*$`)
)

// fillGit puts the run's inputs into the address and the ref of its repository, and checks both.
// One that needs an input without a value stays as it is.
func fillGit(at diag.Site, p *program.Program) {
	git := p.Git()
	if url, address, known := fillFromInputs(at.In("url"), git.URL, p); known {
		checkCredentialStays(at.In("url"), url, address, git)
		git.URL = address
		if required(at.In("url"), address) {
			checkGitURL(at.In("url"), address)
		}
	} else if url != nil {
		checkCredentialStays(at.In("url"), url, url[0].Literal, git)
	}
	if _, ref, known := fillFromInputs(at.In("ref"), git.Ref, p); known {
		git.Ref = ref
		checkGitRef(at.In("ref"), ref)
	}
}

// fillFromInputs gives no template for a source that is faulty.
func fillFromInputs(at diag.Site, source string, p *program.Program) (_ template.Template, text string, known bool) {
	if !strings.Contains(source, "{{") {
		return nil, source, true
	}
	types, scope := map[string]v1.InputType{}, expr.Ahead{Allowance: &expr.Allowance{}, Inputs: map[string]any{}}
	for name, input := range p.Inputs {
		types[name] = input.Type
		scope.Inputs[name], _ = input.Decode()
	}
	errorsBefore := at.Errors()
	t := template.ParsePlain(at, source, expr.Compiler{Env: expr.NewEnv(nil, types), Visibility: anyVariable{}})
	known = true
	for _, variable := range t.Variables() {
		name, isInput := strings.CutPrefix(variable, expr.VarInputs+".")
		if !isInput {
			at.Errorf("reads %s, and can read only declared inputs, by their names", variable).Hint("the clone is made before the first step")
		}
		fix(p, name)
		known = known && scope.Inputs[name] != nil
	}
	if at.Errors() > errorsBefore {
		return nil, "", false
	} else if !known {
		return t, "", false
	}
	rendered, err := t.RenderWithin(scope, maxTextAhead)
	switch text = strings.TrimSpace(rendered.String()); {
	case err != nil:
		at.Errorf("cannot be filled in: %v", err)
	case strings.Contains(text, "{{"): // A successor would take it for a template.
		at.Errorf("cannot hold {{ as text")
	default:
		return t, text, true
	}
	return nil, "", false
}

// checkCredentialStays keeps an input from choosing who gets the repository's Secret.
func checkCredentialStays(at diag.Site, url template.Template, address string, git *v1.GitSource) {
	if git.SecretRef == nil || !url.HasPlaceholder() {
		return
	}
	origin := gitOrigin.FindString(url[0].Literal)
	path := strings.TrimPrefix(address, origin)
	switch {
	case origin == "" || origin != gitOrigin.FindString(address):
		at.Errorf("lets an input choose the host that gets the Secret").Hint("write the host out, as in https://git.example/acme/{{inputs.repo}}.git")
	case !plainPath.MatchString(path) || strings.HasPrefix(path, "//") || slices.Contains(strings.Split(path, "/"), ".."):
		at.Errorf("has a path with \"..\", or with more than letters, digits and _ . / ~ + -")
	}
}

// anyVariable leaves it to the caller to check what is read, in a text that knows no step.
type anyVariable struct{}

func (anyVariable) ReadsStep(diag.Site, string, string) {}
func (anyVariable) ReadsVariable(diag.Site, string)     {}
