package compile_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/workflow/compile"
	"baton.dev/baton/internal/workflow/program"
)

var (
	gitea   = protocol.ForgeSite{Type: v1.ForgeGitea, URL: "https://git.example"}
	headSHA = strings.Repeat("a", 40)
)

// acmeGrant is a Forge that grants the repositories of acme.
type acmeGrant struct{}

func (acmeGrant) Named(forge, path string) (protocol.Repository, error) {
	if !strings.HasPrefix(path, "acme/") {
		return protocol.Repository{}, errors.New("no grant allows it")
	}
	return protocol.Repository{Forge: forge, Site: gitea, Path: path}, nil
}

func (g acmeGrant) At(address string) (*protocol.Repository, error) {
	if gitea.PathOf(address) == "" {
		return nil, nil
	}
	repository, err := g.Named("git", gitea.PathOf(address))
	if err != nil {
		return nil, err
	}
	return &repository, nil
}

func onForge(event *v1.Event) compile.Options {
	return compile.Options{Cluster: true, Forges: acmeGrant{}, Run: &compile.RunRequest{Event: event}}
}

func pullRequestEvent(fork bool) *v1.Event {
	return &v1.Event{Forge: "git", Repository: "acme/app", Number: 7, PullRequest: true, Branch: "fix", Base: "main", SHA: headSHA, Fork: fork}
}

func TestWhatARunClones(t *testing.T) {
	const app = "https://git.example/acme/app.git"
	issue, pull, fork := &v1.Event{Forge: "git", Repository: "acme/app", Number: 7}, pullRequestEvent(false), pullRequestEvent(true)
	atHead := &protocol.Clone{URL: app, Ref: "fix", Checkout: protocol.Checkout{Commit: headSHA, From: "refs/pull/7/head"}}
	pinned := &protocol.Clone{URL: app, Checkout: protocol.Checkout{Commit: headSHA, From: "refs/pull/7/head", Base: "main"}}
	for name, c := range map[string]struct {
		event     *v1.Event
		workspace string
		want      *protocol.Clone
		through   string
	}{
		"an issue":                 {issue, "{}", &protocol.Clone{URL: app}, "acme/app"},
		"an issue, with a ref":     {issue, "{git: {url: '" + app + "', ref: dev}}", &protocol.Clone{URL: app, Ref: "dev"}, "acme/app"},
		"a pull request":           {pull, "{git: {url: '" + app + "', ref: dev}}", atHead, "acme/app"},
		"with a Secret":            {pull, "{git: {url: '" + app + "', secretRef: {name: git}}}", atHead, ""},
		"another repository":       {pull, "{git: {url: 'https://GIT.example:443/acme/lib/'}}", &protocol.Clone{URL: "https://GIT.example:443/acme/lib/"}, "acme/lib"},
		"a claim":                  {pull, "{claimName: mine}", nil, ""},
		"no files":                 {fork, "{type: None}", nil, ""},
		"a fork":                   {fork, "{git: {url: '" + app + "', secretRef: {name: git}}}", pinned, "acme/app"},
		"a fork, named otherwise":  {fork, "{claimName: mine, git: {url: 'https://git.example/acme/lib'}}", pinned, "acme/app"},
		"no event":                 {nil, "{git: {url: '" + app + "'}}", &protocol.Clone{URL: app}, "acme/app"},
		"no grant":                 {nil, "{git: {url: 'https://git.example/other/app'}}", &protocol.Clone{URL: "https://git.example/other/app"}, ""},
		"a host that starts alike": {nil, "{git: {url: 'https://git.example.org/acme/app'}}", &protocol.Clone{URL: "https://git.example.org/acme/app"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			first := compileYAML(t, "{workspace: "+c.workspace+", steps: [{name: a, run: a}]}", onForge(c.event))
			successor, problems := compile.Unchanged(first, onForge(nil))
			wantProblem(t, problems, "")
			for _, p := range []*program.Program{first, successor} {
				got := protocol.Assignment{}
				if step := p.Step(program.CloneStep); step != nil {
					got, _ = p.Assignment(step, &scope{}, false)
				}
				wantEqual(t, got.Clone, c.want)
				if wantEqual(t, got.Repository != nil, c.through != ""); got.Repository != nil {
					wantEqual(t, got.Repository.Path, c.through)
				}
			}
		})
	}
}

func TestARunThatLacksWhatItNeedsOfAForge(t *testing.T) {
	const pushing = "steps: [{name: a, push: {branch: b, message: m, pullRequest: {title: t}}}]"
	noCommit := pullRequestEvent(true)
	noCommit.SHA = "main"
	wantProblem(t, problemsOf(t, pushing, onForge(&v1.Event{Repository: "other/app"})), "cannot act on: no grant allows it")
	wantProblem(t, problemsOf(t, "workspace: {git: {url: 'https://git.example/other/app'}}\n"+pushing, onForge(nil)), "has no credentials: no grant allows it")
	wantProblem(t, problemsOf(t, pushing, onForge(noCommit)), "not the whole id of a commit")
	wantProblem(t, problemsOf(t, pushing, onForge(nil)), "needs workspace.git")
	wantProblem(t, problemsOf(t, "triggers: [{forge: git, repository: acme/app, event: IssueOpened}]\n"+pushing, compile.Options{Cluster: true}), "")

	p := compileYAML(t, pushing, onForge(pullRequestEvent(false)))
	clone, _ := p.Assignment(p.Step(program.CloneStep), &scope{}, false)
	push, _ := p.Assignment(p.Step("a"), &scope{}, false)
	wantEqual(t, clone.Clone.Checkout.Latest, true)
	wantEqual(t, push.Push.Base, "fix")
	wantEqual(t, push.Push.Open, &protocol.OpenPullRequest{Repository: "acme/app", Number: 7, Branch: "fix"})
}

func TestWhichRunsDoOneJob(t *testing.T) {
	job := func(kind v1.EventType, number int64, text string) string {
		event := &v1.Event{Type: kind, Repository: "acme/app", Number: number, Body: text}
		return compileYAML(t, "steps: [{name: a, run: a}]", onForge(event)).NewPush().Job
	}
	labelled := job(v1.EventIssueLabeled, 7, "It fails.")
	wantEqual(t, job(v1.EventIssueLabeled, 7, "It fails on Mondays."), labelled)
	wantEqual(t, job(v1.EventPush, 0, ""), "")
	jobs := []string{"", labelled, job(v1.EventIssueLabeled, 8, "It fails."), job(v1.EventComment, 7, "/fix this"), job(v1.EventComment, 7, "/fix that")}
	slices.Sort(jobs)
	wantEqual(t, slices.Compact(slices.Clone(jobs)), jobs)
}

func TestARunForACommentStartsFromTheLatestCommit(t *testing.T) {
	latest := func(steps string, fork bool) bool {
		event := pullRequestEvent(fork)
		event.Type = v1.EventComment
		p := compileYAML(t, "steps: "+steps, onForge(event))
		clone, _ := p.Assignment(p.Step(program.CloneStep), &scope{}, false)
		return clone.Clone.Checkout.Latest
	}
	wantEqual(t, latest("[{name: a, run: x}]", false), true)
	wantEqual(t, latest("[{name: a, run: x}]", true), false)
	wantEqual(t, latest("[{name: a, run: x}, {name: b, comment: {body: b, lines: steps.a.json}}]", false), false)
}

func TestWhatAForksRunDoesNotGet(t *testing.T) {
	const secret = "{secretRef: {name: s, key: k}}"
	opts := onForge(pullRequestEvent(true))
	opts.Run.Pod = &v1.PodSettings{ServiceAccountName: "deployer"}
	opts.Workflows = func(string) (v1.WorkflowSpec, error) {
		return decode[v1.WorkflowSpec](t, `
defaults: {pod: {envFrom: [{secretRef: {name: all}}, {configMapRef: {name: plain}}], automountServiceAccountToken: true}}
roles: {tester: {secrets: {OF_ROLE: `+secret+`}, pod: {volumes: [{name: data, emptyDir: {}}], volumeMounts: [{name: data, mountPath: /data}]}}}
steps: [{name: a, role: tester, run: a, secrets: {OWN: `+secret+`}, services: [{name: db, image: db, secrets: {PW: `+secret+`}}]}]`), nil
	}
	first := compileYAML(t, `
workspace: {claimName: mine, caches: [{path: ~/.npm, key: npm}]}
steps: [{name: used, uses: checks}, {name: ask, approval: {}}, {name: publish, push: {branch: b, message: m}}]`, opts)
	wantEqual(t, first.LeftOut, []string{"the claim mine", "the caches of other runs"})
	successor, problems := compile.Unchanged(first, onForge(nil))
	wantProblem(t, problems, "")

	for _, p := range []*program.Program{first, successor} {
		shape := p.Step("used.a").Shape
		wantEqual(t, shape.Pod, decode[v1.PodSettings](t, "envFrom: [{configMapRef: {name: plain}}]"))
		wantEqual(t, len(shape.Secrets)+len(shape.Services[0].Secrets)+len(p.Caches)+len(p.Workspace.ClaimName), 0)
		wantEqual(t, strings.Join(shape.LeftOut, ", "), "the secret OF_ROLE, the secret OWN, the secret PW of the service db, "+
			"the variables of the Secret all, the volume data, the service account deployer")
		wantEqual(t, p.Step("ask").Approval.Push, "")
		_, err := p.Assignment(p.Step("publish"), &scope{}, false)
		wantEqual(t, errors.Is(err, program.ErrForkPush), true)
	}
}
