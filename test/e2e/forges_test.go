//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/test/forgetest"
)

const issueToPR = "../../examples/issue-to-pr/issue-to-pr.yaml"

// developer adds a line to a file for each request.
const developer = `
replies:
- {match: Resolve the issue, turns: [{tools: [{name: bash, args: {command: echo Hello >greeting.txt}}]}, {text: Added a greeting.}]}
- {match: "greeting.txt:1: Whom", turns: [{tools: [{name: bash, args: {command: echo world >>greeting.txt}}]}, {text: Named the world.}]}
- {match: Add salt, turns: [{tools: [{name: bash, args: {command: echo salt >>greeting.txt}}]}, {text: Salted.}]}
- {match: Add pepper, turns: [{tools: [{name: bash, args: {command: echo pepper >>greeting.txt}}]}, {text: Peppered.}]}
`

// inspect shows all that a step can read, and then tries to push.
const inspect = `
steps:
- name: look
  run: |
    cat patch.txt; env; cat .git/config; grep -rs '' /var/run/baton/git "$HOME" || true
    echo changed >patch.txt
- {name: publish, push: {branch: taken, message: Taken}}
`

// hosted is a team with a repository on a forge, whose hooks reach the operator through the API server.
type hosted struct {
	*team
	forgetest.Host
	repository string
	secret     *corev1.Secret
	relay      *forgetest.Relay
	deliver    func(forgetest.Delivery) forgetest.Answer

	issue, pull v1.Subject
	// current is the run that the next spec goes on with.
	current *run
}

func newHosted(kind forgetest.Kind) *hosted {
	GinkgoHelper()
	h := &hosted{team: newTeam(), Host: kind.Start(GinkgoT(), callbackHost)}
	h.repository = h.NewRepository(map[string]string{"README.md": "An app.\n"})
	cluster := must(config.GetConfig())
	api, url := must(rest.HTTPClientFor(cluster)), cluster.Host+forgetest.HookPath(operatorNamespace, h.name)
	// The API server may still pick a Pod that is gone.
	h.deliver = func(delivery forgetest.Delivery) (answer forgetest.Answer) {
		_ = wait.PollUntilContextTimeout(h.ctx, 250*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			answer = delivery.Post(ctx, api, url)
			return answer.Status != 0, nil
		})
		return answer
	}
	h.relay = forgetest.NewRelay(GinkgoT(), h.deliver)

	var forge *v1.Forge
	forge, h.secret = forgetest.Objects(h, h.repository, h.relay, metav1.ObjectMeta{Namespace: operatorNamespace, Name: h.name}, h.name)
	h.create(h.secret.DeepCopy())
	h.create(forge)
	h.script(developer)
	example := strings.ReplaceAll(string(must(os.ReadFile(issueToPR))), "forge: git\n", "forge: "+h.name+"\n")
	must(h.kubectl(example, "apply", "-f", "-"))
	inspector := &v1.Workflow{ObjectMeta: h.meta("inspect")}
	Expect(yaml.UnmarshalStrict([]byte(inspect), &inspector.Spec)).To(Succeed())
	inspector.Spec.Triggers = []v1.Trigger{
		{Forge: h.name, Repository: h.repository, Event: v1.EventPullRequest},
		{Forge: h.name, Repository: h.repository, Event: v1.EventComment, Command: "/inspect"},
	}
	h.create(inspector)
	must(h.kubectl("", "wait", "--for=condition=Ready", "--timeout=2m", "forge/"+h.name, "workflow/issue-to-pr", "workflow/inspect"))
	return h
}

// answered waits for a delivery that has a text and an outcome.
func (h *hosted) answered(text, outcome string) (found forgetest.Delivery) {
	GinkgoHelper()
	Eventually(func() (answers []forgetest.Answer) {
		for _, delivery := range h.relay.With(text) {
			if answers = append(answers, delivery.Answer); delivery.Answer.Outcome == outcome {
				found = delivery
			}
		}
		return answers
	}).Should(ContainElement(HaveField("Outcome", outcome)))
	return found
}

// startedBy is the run of the delivery that has a text.
func (h *hosted) startedBy(text string) *run {
	GinkgoHelper()
	runs := h.answered(text, "started").Answer.Runs
	Expect(runs).To(HaveExactElements(HavePrefix(h.name + "/")))
	return h.named(strings.TrimPrefix(runs[0], h.name+"/"))
}

func (h *hosted) allRuns() []v1.WorkflowRun {
	GinkgoHelper()
	var runs v1.WorkflowRunList
	Expect(k8s.List(h.ctx, &runs, client.InNamespace(h.name))).To(Succeed())
	return runs.Items
}

// said lists Baton's comments on a subject.
func (h *hosted) said(subject v1.Subject) (bodies []string) {
	for _, comment := range h.Comments(subject) {
		if comment.Author == forgetest.Bot {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

func (h *hosted) greeting() string {
	return h.File(h.repository, fmt.Sprint("baton/issue-", h.issue.Number), "greeting.txt")
}

func (h *hosted) awaitIgnored(workflow string, event ...types.GomegaMatcher) {
	GinkgoHelper()
	Eventually(latest(h.team, &v1.Workflow{ObjectMeta: h.meta(workflow)})).Should(HaveField("Status.IgnoredEvents", ContainElement(And(event...))))
}

// The forges go through one story side by side, so that the operator is killed only once.
var _ = Describe("The loop from an issue to a pull request", Label("callback"), Serial, Ordered, func() {
	var all []*hosted
	// onEach takes each stage on all forges before the next, so that their Pods overlap.
	onEach := func(stages ...func(*hosted)) {
		for _, stage := range stages {
			for _, h := range all {
				By("on "+string(h.Type()), func() { stage(h) })
			}
		}
	}

	BeforeAll(func() {
		for _, kind := range forgetest.Kinds {
			all = append(all, newHosted(kind))
		}
	})

	It("starts one run for a label, however often that is delivered, and asks for approval in a comment", func() {
		onEach(func(h *hosted) {
			h.issue = h.OpenIssue(forgetest.Stranger, h.repository, "Greet people", "There is no greeting.")
			h.AddLabel(forgetest.Maintainer, h.issue, "baton")
		}, func(h *hosted) {
			h.current = h.startedBy("There is no greeting.")
			Expect(h.deliver(h.answered("There is no greeting.", "started"))).To(HaveField("Outcome", "repeated"))
			h.current.awaits(HaveField("Reason", v1.ReasonApproval))
			Eventually(h.said).WithArguments(h.issue).Should(HaveExactElements(And(ContainSubstring("Added a greeting."), ContainSubstring("baton approve"))))
			Expect(h.allRuns()).To(HaveExactElements(HaveField("Spec.StartedBy", v1.ForgeUser(h.name, forgetest.Maintainer))))
		})
	})

	It("neither obeys nor answers a stranger", func() {
		onEach(func(h *hosted) {
			h.Comment(forgetest.Stranger, h.issue, "/baton approve as a favour")
			h.Comment(forgetest.Stranger, h.issue, "/fix it my way")
		}, func(h *hosted) {
			Expect(h.answered("as a favour", "ignored").Answer.Status).To(Equal(http.StatusOK))
			h.awaitIgnored("issue-to-pr", HaveField("Reason", "NotAllowed"), HaveField("Event", HaveSuffix("by stranger")))
			Expect(h.kubectl("", "get", "decisions", "-o", "name")).To(BeEmpty())
			Expect(h.allRuns()).To(HaveExactElements(HaveField("Status.Reason", v1.ReasonApproval)))
			Expect(h.said(h.issue)).To(HaveLen(1))
		})
	})

	It("takes an approval by comment after the operator was killed, and opens the pull request", func() {
		if release != "" {
			Expect(k8s.DeleteAllOf(all[0].ctx, &corev1.Pod{}, client.InNamespace(operatorNamespace), client.GracePeriodSeconds(0),
				client.MatchingLabels{"app.kubernetes.io/name": "baton", "app.kubernetes.io/component": "operator"})).To(Succeed())
			must(command{program: "kubectl"}.run(all[0].ctx, "rollout", "status", "deployment/baton", "-n", operatorNamespace))
		}
		onEach(func(h *hosted) {
			h.Comment(forgetest.Maintainer, h.issue, "/baton approve with thanks")
		}, func(h *hosted) {
			Expect(h.deliver(h.answered("with thanks", "command"))).To(HaveField("Outcome", "command"))
			h.current.succeeds()
			Expect(h.kubectl("", "get", "decisions", "-o", "jsonpath={.items[*].spec.user}")).To(Equal(v1.ForgeUser(h.name, forgetest.Maintainer)))
			pulls := h.PullRequests(h.repository)
			Expect(pulls).To(HaveExactElements(And(HaveField("Author", forgetest.Bot), HaveField("Title", "Greet people"))))
			h.pull = pulls[0].Subject
			Expect(h.greeting()).To(Equal("Hello\n"))
			Eventually(h.said).WithArguments(h.issue).Should(HaveExactElements(ContainSubstring("`issue-to-pr` succeeded"), ContainSubstring("Opened")))
			h.awaitIgnored("inspect", HaveField("Reason", "OwnEvent"))
		})
	})

	It("follows a reviewer's line comment with a commit", func() {
		onEach(func(h *hosted) {
			h.Review(forgetest.Maintainer, h.pull, "", []v1.LineComment{{Path: "greeting.txt", Line: 1, Body: "Whom?"}})
		}, func(h *hosted) {
			isReview := func(r v1.WorkflowRun) bool { return r.Spec.Event.Type == v1.EventReview }
			Eventually(h.allRuns).Should(ContainElement(Satisfy(isReview)))
			runs := h.allRuns()
			r := &run{h.team, &runs[slices.IndexFunc(runs, isReview)]}
			r.succeeds()
			Expect(h.greeting()).To(Equal("Hello\nworld\n"))
			Expect(h.said(h.pull)).To(ContainElement(ContainSubstring("The branch has a new commit. Named the world.")))
			Eventually(h.Statuses).WithArguments(h.repository, r.Spec.Event.SHA).Should(ConsistOf("success"))
		})
	})

	It("gives two comments at once a turn each, and loses neither commit", func() {
		onEach(func(h *hosted) {
			h.Comment(forgetest.Maintainer, h.pull, "/fix Add salt")
			h.Comment(forgetest.Maintainer, h.pull, "/fix Add pepper")
		}, func(h *hosted) {
			runs := []*run{h.startedBy("Add salt"), h.startedBy("Add pepper")}
			for _, r := range runs {
				r.succeeds()
			}
			slices.SortFunc(runs, func(a, b *run) int { return a.Status.StartedAt.Compare(b.Status.StartedAt.Time) })
			Expect(runs[1].Status.StartedAt.Time).To(BeTemporally(">=", runs[0].Status.FinishedAt.Time))
			Expect(strings.Fields(h.greeting())).To(ConsistOf("Hello", "world", "salt", "pepper"))
			Expect(h.PullRequests(h.repository)).To(HaveLen(1))
			Expect(h.allRuns()).To(HaveLen(4))
		})
	})

	It("runs on a fork's pull request only when a maintainer asks, and then cannot push", func() {
		onEach(func(h *hosted) {
			h.pull = h.OpenPullRequestFromFork(forgetest.Stranger, h.repository, "A patch", map[string]string{"patch.txt": "from the fork\n"})
		}, func(h *hosted) {
			h.awaitIgnored("inspect", HaveField("Reason", "NotAllowed"), HaveField("Event", HavePrefix("PullRequest")))
			h.Comment(forgetest.Maintainer, h.pull, "/inspect this patch")
		}, func(h *hosted) {
			r := h.startedBy("this patch")
			r.awaits(And(HaveField("Phase", v1.PhaseFailed), haveMessage("fork")))
			Expect(r.Spec.Event.Fork).To(BeTrue())
			Expect(r.attempts()).To(ContainElement(HaveField("Output", HavePrefix("from the fork\n"))))
			Expect(h.File(h.repository, "taken", "patch.txt")).To(BeEmpty())
		})
	})

	It("has given no Pod a credential", func() {
		onEach(func(h *hosted) {
			visible := []any{h.pods.all(), h.runs.all()}
			for _, object := range h.allRuns() {
				visible = append(visible, (&run{h.team, &object}).attempts())
			}
			text := string(must(json.Marshal(visible)))
			Expect(strings.Contains(text, "[remote")).To(BeTrue(), "no step has shown its git settings")
			for key, credential := range h.secret.StringData {
				Expect(strings.Contains(text, credential)).To(BeFalse(), "the entry %s of the Forge's Secret can be seen", key)
			}
			Expect(h.stepsWithASecret()).To(BeEmpty())
		})
	})
})
