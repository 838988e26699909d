package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/cluster/forges/subject"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/forgetest"
	"baton.dev/baton/test/kubelet"
)

// thread is a pull request on a forge of its own.
type thread struct {
	*hookedForge
	team  *team
	event v1.Event
}

func (t *team) thread() *thread {
	GinkgoHelper()
	f := t.hookedForge()
	mock := f.Host.(*forgetest.GitHubMock)
	mock.UseRealTime()
	mock.SetRole("acme", "colleague", forgetest.Writer)
	t.create(f.secret)
	t.create(f.object)
	sha := f.Push(forgetest.Maintainer, f.repository, "fix", map[string]string{"a.go": "one\n"})
	pull := f.OpenPullRequest(forgetest.Maintainer, f.repository, "fix", "Fix", "")
	return &thread{f, t, v1.Event{
		Type: v1.EventComment, Forge: f.object.Name, Repository: f.repository, Number: pull.Number, PullRequest: true, Branch: "fix", SHA: sha,
	}}
}

// newRun is one on the pull request, as a trigger would make it.
func (p *thread) newRun(spec string) run {
	GinkgoHelper()
	r := p.team.newRun(spec)
	r.Spec.Event, r.Labels = p.event.DeepCopy(), map[string]string{v1.LabelSubject: subject.Label(&p.event)}
	return r
}

func (p *thread) start(spec string) run {
	GinkgoHelper()
	r := p.newRun(spec)
	p.team.create(r.WorkflowRun)
	return r
}

// posted lists Baton's comments that have a text.
func (p *thread) posted(part string) (bodies []string) {
	for _, comment := range p.Comments(p.event.Subject()) {
		if comment.Author == forgetest.Bot && strings.Contains(comment.Body, part) {
			bodies = append(bodies, comment.Body)
		}
	}
	return bodies
}

// shows waits until a run has one status comment, which has some texts.
func (p *thread) shows(r run, parts ...string) (body string) {
	GinkgoHelper()
	var all []types.GomegaMatcher
	for _, part := range parts {
		all = append(all, ContainSubstring(part))
	}
	heading := fmt.Sprintf("Run `%s/%s`", r.Namespace, r.Name)
	Eventually(p.posted).WithArguments(heading).Should(HaveExactElements(And(all...)))
	// A forge dates comments to the second, so a command from a wait's first second would be refused.
	var shown v1.WorkflowRun
	if k8s.Get(ctx, client.ObjectKeyFromObject(r.WorkflowRun), &shown) == nil {
		for _, wait := range shown.Status.Waits {
			time.Sleep(time.Until(wait.Since.Truncate(time.Second).Add(time.Second)))
		}
	}
	return p.posted(heading)[0]
}

// write comments, and returns the delivery, which is not passed on.
func (p *thread) write(as, text string) forgetest.Delivery {
	GinkgoHelper()
	byAuthor := func() []forgetest.Delivery {
		return slices.DeleteFunc(p.relay.With(`"action":"created"`), func(d forgetest.Delivery) bool {
			return !strings.Contains(string(d.Body), `"body":"/baton`)
		})
	}
	before := len(byAuthor())
	p.Comment(as, p.event.Subject(), text)
	Eventually(byAuthor).Should(HaveLen(before + 1))
	return byAuthor()[before]
}

// deliver returns the replies that have been added.
func (p *thread) deliver(delivery forgetest.Delivery) []string {
	GinkgoHelper()
	before := len(p.posted("had no effect"))
	Expect(p.post(op, delivery)).To(haveOutcome("command"))
	return p.posted("had no effect")[before:]
}

func (p *thread) command(as, text string) []string {
	GinkgoHelper()
	return p.deliver(p.write(as, text))
}

func repliedThat(part string) types.GomegaMatcher { return HaveExactElements(ContainSubstring(part)) }

func (r run) isReported() {
	GinkgoHelper()
	Eventually(latest(r.WorkflowRun)).ShouldNot(Satisfy(subject.Unreported))
}

func (t *team) decisions() []v1.Decision {
	GinkgoHelper()
	var list v1.DecisionList
	Expect(k8s.List(ctx, &list, client.InNamespace(t.name))).To(Succeed())
	return list.Items
}

const heldRun = `workflow: {steps: [{name: work, run: hold}]}`

var _ = Describe("A run on a forge", func() {
	var p *thread
	BeforeEach(func() {
		p, op.RunLink = t.thread(), "https://baton.example/{namespace}/{name}"
	})

	It("has one comment, and each command answers only the wait that its author saw", func() {
		t.installPolicy("decision-policy.yaml")
		t.main = func(ctx context.Context, agent *kubelet.Agent) error {
			return agent.Serve(ctx, func(work *protocol.Assignment) (result protocol.Result) {
				switch {
				case work.Review != nil:
					result.Review = &protocol.Reviewed{Files: []protocol.ReviewedFile{{Path: "a.go", Added: 1, Diff: protocol.Diff{Text: "+two\n"}}}}
				case work.Command != nil:
					t.hold(ctx)
					result.Change = &protocol.Change{Seq: 1, Snapshot: "tree", Changed: true}
				}
				return result
			})
		}
		r := p.start(fmt.Sprintf(`workflow: {steps: [{name: work, run: x},
			{name: first, approval: {message: "Merge?", approvers: [ops, "forge:%s:Maintainer"]}}, {name: second, approval: {message: "Really?"}}]}`, t.name))
		p.shows(r, "is running", "https://baton.example/"+t.name+"/"+r.Name, "/baton cancel run="+subject.RunID(r.WorkflowRun))
		Eventually(p.Statuses).WithArguments(p.repository, p.event.SHA).Should(ConsistOf("pending"))

		By("refusing a command from before the wait, however often it is delivered")
		early := p.write(forgetest.Maintainer, "/baton approve")
		Expect(p.deliver(early)).To(repliedThat("nothing is waiting"))
		close(t.gate)
		Expect(p.shows(r, "is waiting", "Merge?", "a.go +1 -0", "+two", "Approvers: `Maintainer`")).NotTo(ContainSubstring("ops"))
		Expect(p.deliver(early)).To(BeEmpty())
		Expect(p.command("colleague", "/baton approve")).To(repliedThat("not among the approvers"))
		Expect(p.command(forgetest.Maintainer, "/baton answer yes")).To(repliedThat("this wait takes `/baton approve run="))
		Expect(p.command(forgetest.Maintainer, "/baton merge")).To(repliedThat("the commands are"))
		Expect(t.decisions()).To(BeEmpty())

		By("taking one of two approvals, and neither for the next wait")
		one, other := p.write(forgetest.Maintainer, "/baton approve\r\nFine.\r\nShip it."), p.write("colleague", "/baton approve")
		Expect(p.deliver(one)).To(BeEmpty())
		r.awaits(saying("Really?"))
		Expect(p.deliver(other)).To(HaveLen(1))
		op.restartAfter(0)
		p.shows(r, "Really?")
		Eventually(latest(r.WorkflowRun)).Should(WithTransform(subject.ShownOf, HaveField("Waits", ConsistOf(r.Status.Waits[0].ID))))
		Expect(p.deliver(one)).To(BeEmpty())
		Expect(p.deliver(other)).To(BeEmpty())
		Expect(t.decisions()).To(HaveExactElements(HaveField("Spec", And(
			HaveField("User", "forge:"+t.name+":maintainer"), HaveField("Message", "Fine.\nShip it.")))))

		Expect(p.command("colleague", "/baton approve")).To(BeEmpty())
		r.succeeds()
		r.isReported()
		Expect(p.shows(r, "succeeded", "steps 4/4")).NotTo(ContainSubstring("/baton "))
		Expect(p.Statuses(p.repository, p.event.SHA)).To(ConsistOf("success"))

		By("leaving the comment alone after a restart")
		p.calls.clear()
		op.restartAfter(0)
		old := fmt.Sprintf("/issues/%d/", p.event.Number)
		p.event.Number, p.event.PullRequest = p.OpenIssue(forgetest.Stranger, p.repository, "Another", "").Number, false
		next := p.start(oneStep)
		next.succeeds()
		next.isReported()
		p.shows(next, "succeeded")
		Expect(p.calls.all()).NotTo(ContainElement(ContainSubstring(old)))
	})

	It("ends its comment after an outage, which holds up no other forge and no run", func() {
		elsewhere := newTeam().thread()
		first, cancelled, deleted := p.start(heldRun), p.start(oneStep), p.start(oneStep)
		p.shows(deleted, "has not started yet", "waiting for run "+cancelled.Name)
		p.shows(cancelled, "waiting for run "+first.Name)
		Expect(p.command(forgetest.Maintainer, "/baton cancel")).To(repliedThat("which run"))
		cancel := p.write(forgetest.Maintainer, "/baton cancel run="+subject.RunID(cancelled.WorkflowRun))
		Expect(p.deliver(cancel)).To(BeEmpty())
		Expect(p.deliver(cancel)).To(BeEmpty())
		p.shows(cancelled, "was cancelled", "Cancelled by `forge:"+t.name+":maintainer`")

		p.held.Lock()
		release := sync.OnceFunc(p.held.Unlock)
		defer release()
		Expect(k8s.Delete(ctx, deleted.WorkflowRun)).To(Succeed())
		close(t.gate)
		first.succeeds()
		other := elsewhere.start(oneStep)
		elsewhere.shows(other, "succeeded")
		op.stop()
		Expect(exists(deleted.WorkflowRun)()).To(BeTrue())

		release()
		op.start()
		p.shows(first, "succeeded")
		p.shows(deleted, "was cancelled", "The run was deleted.")
		Eventually(exists(deleted.WorkflowRun)).Should(BeFalse())
	})

	It("keeps a failure's message to the cluster, and is followed by its successor", func() {
		failed := p.start(`workflow: {steps: [{name: test, run: fail}]}`)
		Expect(p.shows(failed, "failed", "`test`: failed", "`CommandFailed`")).NotTo(ContainSubstring("exit status"))
		Eventually(p.Statuses).WithArguments(p.repository, p.event.SHA).Should(ConsistOf("failure"))

		successor := t.start(fmt.Sprintf(`{resumeFrom: {run: %s}, workflow: {steps: [{name: test, run: x}, {name: gate, approval: {}}]}}`, failed.Name))
		p.shows(successor, "needs approval")
		Expect(p.command(forgetest.Maintainer, "/baton reject Too risky.")).To(BeEmpty())
		p.shows(successor, "failed", "rejected by forge:"+t.name+":maintainer: Too risky.")

		By("leaving a second successor aside, with no further write")
		second := t.start(fmt.Sprintf(`resumeFrom: {run: %s}`, failed.Name))
		p.shows(second, "`CannotResume`")
		op.stop()
		Expect(op.network.count(http.MethodPatch, "/workflowruns/"+second.Name)).To(BeNumerically("<", 12))
	})

	It("is neither reported nor steered once its namespace has no grant", func() {
		r := p.start(`workflow: {steps: [{name: gate, approval: {}}]}`)
		p.shows(r, "needs approval")
		Expect(patch(p.object, `spec: {grants: [{repositories: ["acme/*"], namespaceSelector: {matchLabels: {team: other}}}]}`)).To(Succeed())
		op.restartAfter(0)
		Expect(p.command(forgetest.Maintainer, "/baton approve")).To(repliedThat("nothing is waiting"))
		Expect(p.command(forgetest.Maintainer, "/baton cancel")).To(repliedThat("no run"))
		r.change(`{cancel: true}`)
		r.isReported()
		p.shows(r, "needs approval")
	})

	It("shows the wait that began while it had no grant, once it has one again", func() {
		r := p.start(`workflow: {steps: [{name: work, run: hold}, {name: gate, approval: {}}]}`)
		p.shows(r, "is running")
		Expect(patch(p.object, `spec: {grants: [{repositories: ["other/*"], namespaceSelector: {}}]}`)).To(Succeed())
		op.restartAfter(0)
		close(t.gate)
		r.awaits(forReason(v1.ReasonApproval))
		Eventually(t.events).Should(ContainElement("CommentFailed"))
		Expect(patch(p.object, `spec: {grants: [{repositories: ["acme/*"], namespaceSelector: {}}]}`)).To(Succeed())
		p.shows(r, "needs approval")
	})

	It("can be deleted after an hour, if its forge stays down", func() {
		r := p.start(heldRun)
		p.shows(r, "is running")
		p.limited.Store(true)
		Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
		op.restartAfter(2 * time.Hour)
		Eventually(exists(r.WorkflowRun)).Should(BeFalse())
		Eventually(t.events).Should(ContainElement("CommentAbandoned"))
	})
})

var _ = Describe("A name on a forge", func() {
	const person, operator = "forge:git:ann", "system:serviceaccount:" + home + ":baton"
	as := func(user string, groups ...string) client.Client {
		config := rest.CopyConfig(adminConfig)
		config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: append(groups, "system:masters")}
		return must(client.New(config, client.Options{}))
	}

	It("is the only one in which the operator decides, and nobody else does", func() {
		t.installPolicy("decision-policy.yaml")
		decide := func(by client.Client, user string, groups ...string) error {
			spec := v1.DecisionSpec{Run: "a", RunUID: "a", Wait: 1, Action: v1.ActionApprove, User: user, Groups: groups}
			return by.Create(ctx, &v1.Decision{ObjectMeta: t.meta("decision"), Spec: spec}, client.DryRunAll)
		}
		onlyOperator, onlyForge := MatchError(ContainSubstring("only the operator decides")), MatchError(ContainSubstring("only as forge:NAME:LOGIN"))
		Eventually(decide).WithArguments(k8s, person).Should(onlyOperator)
		Expect(decide(as(person), person)).To(onlyOperator)
		Expect(decide(as("bob", person), "bob", person)).To(onlyOperator)
		Expect(decide(as(operator), person)).To(Succeed())
		Expect(decide(as(operator), person, "system:masters")).To(onlyForge)
		Expect(decide(as(operator), "ann")).To(onlyForge)
		Expect(decide(as(operator), operator)).To(onlyForge)
	})

	It("is the only one in which the operator starts a run, and nobody else does", func() {
		t.installPolicy("starter-policy.yaml")
		try := func(by client.Client, user string) error {
			return by.Create(ctx, t.newRun("startedBy: "+user+"\n"+oneStep).WorkflowRun, client.DryRunAll)
		}
		onlyOperator := MatchError(ContainSubstring("only the operator starts"))
		Eventually(try).WithArguments(k8s, person).Should(onlyOperator)
		Expect(try(as(person), person)).To(onlyOperator)
		Expect(try(as(operator), "ann")).To(MatchError(ContainSubstring("must be unset")))

		r := t.newRun("startedBy: " + person + "\n" + heldRun)
		Expect(as(operator).Create(ctx, r.WorkflowRun)).To(Succeed())
		r.awaits(inPhase(v1.PhaseRunning))
		r.change(`{cancel: true}`)
		r.awaits(inPhase(v1.PhaseCancelled))
		Expect(r.Starter()).To(Equal(v1.Starter{Name: person, Verified: true}))
	})
})
