//go:build e2e

package e2e

import (
	"context"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/spend/scripted"
	"baton.dev/baton/test/forgetest"
	"baton.dev/baton/test/manual"
)

// setting is what a page of the manual needs from its test.
type setting struct {
	// makes lists the objects that the page creates outside a team's namespace.
	makes []string
	// prepare supplies what the reader is taken to have.
	prepare func(*manual.Reader)
	labels  Labels
}

var settings = map[string]setting{
	"backup-and-upgrade": {makes: []string{"namespace/drill"}},
	"clean-up":           {prepare: forCleanUp},
	"issue-to-pr":        {makes: []string{"namespace/acme", "forge/git", "secret/git"}, prepare: forIssueToPR, labels: Label("callback")},
	"local-models":       {makes: []string{"namespace/research", "modelprovider/ollama"}, prepare: forLocalModels, labels: Label("callback")},
	"team-limits":        {makes: []string{"namespace/payments", "modelprovider/practice", "spendquota/payments"}},
	"tutorial-cluster":   {makes: []string{"namespace/tutorial", "modelprovider/tutorial"}},
}

var _ = Describe("The manual", func() {
	for _, page := range must(manual.Pages("../..")) {
		if len(page.Cluster) == 0 {
			continue
		}
		s := settings[page.Name]
		It("can be followed in "+page.Name, s.labels, func(ctx context.Context) {
			reader := &manual.Reader{
				Home: GinkgoT().TempDir(), Baton: batonPath, Log: GinkgoWriter,
				Env:     []string{"KUBECONFIG=" + strings.Join(clientcmd.NewDefaultClientConfigLoadingRules().Precedence, string(os.PathListSeparator))},
				Replace: map[string]string{"baton-system": operatorNamespace},
			}
			reserve(s.makes)
			if s.prepare != nil {
				s.prepare(reader)
			}
			Expect(reader.Follow(ctx, page.Cluster)).To(Succeed())
		})
	}
})

// reserve deletes the objects when the spec ends. Their names are the page's, so it first makes sure
// that they are not someone else's.
func reserve(objects []string) {
	GinkgoHelper()
	if len(objects) == 0 {
		return
	}
	kubectl := func(args ...string) (string, error) {
		args = append(args, "--ignore-not-found", "-n", operatorNamespace)
		return command{program: "kubectl"}.run(context.Background(), append(args, objects...)...)
	}
	Expect(kubectl("get", "-o", "name")).To(BeEmpty(), "the page would replace these")
	DeferCleanup(func() { must(kubectl("delete", "--wait=false")) })
}

func forCleanUp(r *manual.Reader) {
	t := newTeam()
	r.Replace["shop"] = t.name
	ended := &run{t, &v1.WorkflowRun{ObjectMeta: t.meta("fix-x7k2p"), Spec: v1.WorkflowRunSpec{
		Workflow: &v1.WorkflowSpec{Steps: []v1.Step{{Name: "nothing", Run: "true"}}},
	}}}
	t.create(ended.WorkflowRun)
	ended.succeeds()
}

func forLocalModels(r *manual.Reader) {
	model, _ := scripted.Parse([]byte("default: {text: Hello!, usage: {input: 1500, output: 3}}"))
	ollama := (&team{ctx: context.Background()}).newCallbackServer(model)
	ollama.Start()
	r.Replace["http://ollama.models.svc:11434"] = ollama.URL
}

const greeter = `
replies:
- {match: Resolve the issue, turns: [{tools: [{name: bash, args: {command: echo Hello >greeting.txt}}]}, {text: Added a greeting.}]}
- {match: whole world, turns: [{tools: [{name: bash, args: {command: echo world >>greeting.txt}}]}, {text: The greeting now names the world.}]}
`

func forIssueToPR(r *manual.Reader) {
	t := &team{ctx: context.Background(), name: "acme"}
	t.script(greeter)
	gitea := forgetest.Gitea(GinkgoT(), callbackHost)
	repository := gitea.NewRepository(map[string]string{"README.md": "An app.\n"})
	issue := gitea.OpenIssue(forgetest.Stranger, repository, "Greet people", "There is no greeting.")
	pull := func() v1.Subject { return gitea.PullRequests(repository)[0].Subject }
	compare := func(shown string, subject v1.Subject) error {
		return r.Compare(shown, strings.Join((&hosted{Host: gitea}).said(subject), "\n"))
	}

	r.Env = append(r.Env, "TOKEN="+gitea.Token(forgetest.Bot))
	r.Replace["https://git.example"], r.Replace["acme/app"] = gitea.URL(), repository
	r.Actions = map[string]func(string) error{
		"add-webhook": func(form string) error {
			cluster := must(config.GetConfig())
			api, forge := must(rest.HTTPClientFor(cluster)), regexp.MustCompile(`/hooks/(\S+)`).FindStringSubmatch(form)[1]
			ingress := forgetest.NewRelay(GinkgoT(), func(d forgetest.Delivery) forgetest.Answer {
				return d.Post(t.ctx, api, cluster.Host+forgetest.HookPath(operatorNamespace, forge))
			})
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: "git"}}
			gitea.AddHook(repository, ingress.URL, string(must(latest(t, secret)()).Data["hook"]))
			return nil
		},
		"label": func(label string) error {
			gitea.AddLabel(forgetest.Maintainer, issue, strings.TrimSpace(label))
			return nil
		},
		"comment-on-issue": func(text string) error { gitea.Comment(forgetest.Maintainer, issue, text); return nil },
		"comment-on-pull":  func(text string) error { gitea.Comment(forgetest.Maintainer, pull(), text); return nil },
		"read-issue":       func(shown string) error { return compare(shown, issue) },
		"read-pull":        func(shown string) error { return compare(shown, pull()) },
	}
}
