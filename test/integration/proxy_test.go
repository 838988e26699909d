package integration

import (
	"context"
	"errors"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/agent/git"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/forge"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/forgetest"
	"baton.dev/baton/test/kubelet"
)

var _ = Describe("A run whose repository is on a Forge", func() {
	const publish = `{name: publish, push: {branch: "fix/${{ event.number }}", message: Fix}}`
	var (
		host       forgetest.Host
		hosted     *v1.Forge
		issue      v1.Subject
		files      string
		podsOfWork list[corev1.PodSpec]
	)
	// act makes the calls of each step with the real git. A command's is one that it may not make.
	act := func(ctx context.Context, agent *kubelet.Agent, work *protocol.Assignment) error {
		relay := must(agent.Link.NewGitRelay(ctx))
		defer relay.Close()
		remote := host.URL() + "/" + issue.Repository + ".git"
		program := git.New(files, os.Environ()).Through(relay, remote)
		switch {
		case work.Clone != nil:
			return errors.Join(os.RemoveAll(files+"/.git"), program.Run(ctx, "clone", "--no-checkout", remote, "."))
		case work.Push != nil:
			t.hold(ctx)
			if err := program.Run(ctx, "-c", "user.name=Baton", "-c", "user.email=baton@baton.dev", "commit", "--allow-empty", "-mFix"); err != nil {
				return err
			}
			if err := program.Run(ctx, "push", remote, "HEAD:refs/heads/"+work.PushBranch()); err != nil {
				return err
			}
			_, err := agent.Link.OpenPullRequest(ctx, forge.PullRequest{Branch: work.PushBranch(), Target: "main", Title: "Fix"})
			return err
		case work.Comment != nil:
			_, err := agent.Link.PutComment(ctx, forge.Comment{Subject: work.Comment.Subject, Key: work.Comment.Key, Body: work.Comment.Body})
			return err
		case work.Command != nil && work.Command.Script == "fetch":
			return program.Run(ctx, "ls-remote", remote)
		}
		return nil
	}
	grant := func(repositories string) {
		GinkgoHelper()
		Expect(patch(hosted, "spec: {grants: [{namespaceSelector: {}, repositories: "+repositories+"}]}")).To(Succeed())
	}
	start := func(workflow string, fork bool) run {
		GinkgoHelper()
		r := t.newRun("workflow: " + workflow)
		r.Spec.Event = &v1.Event{Type: v1.EventIssueOpened, Forge: hosted.Name, Repository: issue.Repository, Number: issue.Number}
		if fork {
			r.Spec.Event.Fork, r.Spec.Event.SHA = true, strings.Repeat("a", 40)
		}
		t.create(r.WorkflowRun)
		return r
	}

	BeforeEach(func() {
		host, files = forgetest.GitHub(GinkgoT(), "127.0.0.1"), GinkgoT().TempDir()
		issue = host.OpenIssue(forgetest.Maintainer, host.NewRepository(map[string]string{"version": "1"}), "Help", "")
		t.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: t.name}, StringData: map[string]string{"token": host.Token(forgetest.Bot)}})
		hosted = &v1.Forge{ObjectMeta: metav1.ObjectMeta{Name: t.name}, Spec: v1.ForgeSpec{
			Type: host.Type(), URL: host.URL(), Token: &v1.OperatorSecret{SecretRef: v1.SecretKeyRef{Name: t.name, Key: "token"}},
		}}
		t.create(hosted)
		podsOfWork.clear()
		t.main = func(ctx context.Context, agent *kubelet.Agent) error {
			return agent.Serve(ctx, func(work *protocol.Assignment) (result protocol.Result) {
				t.begun.add(string(work.Path))
				podsOfWork.add(agent.Pod.Spec)
				if err := act(ctx, agent, work); err != nil {
					result.Failure = &v1.Cause{Reason: v1.ReasonWorkspaceError, Message: err.Error()}
				}
				return result
			})
		}
	})

	It("waits for its grant, and pushes after a change of leader", func() {
		r := start(`{steps: [`+publish+`, {name: tell, comment: {body: Done}}]}`, false)
		r.awaits(inPhase(v1.PhasePending), saying("no grant allows it"))
		grant("[acme/*]")
		Eventually(t.begun.all).Should(ContainElement("publish"))
		op.restartAfter(0)
		close(t.gate)

		r.succeeds()
		opened := host.PullRequests(issue.Repository)
		Expect(opened).To(HaveLen(1))
		Expect(r.Labels).To(HaveKeyWithValue(v1.LabelOpened, opened[0].Label(hosted.Name)))
		Expect(host.Comments(issue)).To(ContainElement(HaveField("Body", HaveSuffix("Done"))))
		Expect(podsOfWork.all()).To(HaveEach(HaveField("Volumes", HaveEach(HaveField("Secret", BeNil())))))
	})

	It("cannot push once its grant is gone, and has a successor that can when it is back", func() {
		grant("[acme/*]")
		r := start(`{steps: [`+publish+`]}`, false)
		Eventually(t.begun.all).Should(ContainElement("publish"))
		grant("[other/*]")
		// The operator has seen the change by the time that it holds another run back.
		Eventually(func() (v1.WorkflowRunStatus, error) {
			probe := t.start(`{suspend: true, workflow: {workspace: {git: {url: "` + host.URL() + "/" + issue.Repository + `"}}, steps: [` + publish + `]}}`)
			probe.awaits(Not(forReason("")))
			return probe.status()
		}).Should(saying("no grant allows it"))
		close(t.gate)
		r.awaits(inPhase(v1.PhaseFailed), saying("no grant allows it"))

		successor := t.start(`resumeFrom: {run: ` + r.Name + `}`)
		successor.awaits(inPhase(v1.PhasePending), saying("no grant allows it"))
		grant("[acme/*]")
		successor.succeeds()
		Expect(host.PullRequests(issue.Repository)).To(HaveLen(1))
	})

	It("lets no command reach the repository", func() {
		grant("[acme/*]")
		start(`{steps: [{name: a, run: fetch}]}`, false).awaits(inPhase(v1.PhaseFailed), saying("a run step cannot do that on a Forge"))
	})

	Context("and that is for a fork", func() {
		BeforeEach(func() { op.Pods.Defaults.AutomountServiceAccountToken = new(true) })

		It("cannot push, and gets no credential, nor does its successor or its debug Pod", func() {
			const step = `{name: a, run: a, secrets: {TOKEN: {secretRef: {name: s, key: k}}}}`
			grant("[acme/*]")
			r := start(`{workspace: {claimName: shared}, steps: [`+step+`, `+publish+`]}`, true)
			r.awaits(inPhase(v1.PhaseFailed), saying(`cannot push: give the step when: "!event.fork"`))
			t.start(`{resumeFrom: {run: ` + r.Name + `}, workflow: {steps: [` + strings.ReplaceAll(step, ": a", ": b") + `]}}`).succeeds()
			debug := t.newRun(`workflow: {workspace: {type: None}, steps: [` + step + `]}`)
			debug.Annotations = map[string]string{child.AnnotationFork: "true"}
			t.create(debug.WorkflowRun)
			debug.succeeds()

			Expect(t.claims()).To(ConsistOf(HaveField("Name", child.Name(r.WorkflowRun, child.ClaimSuffix))))
			Expect(podsOfWork.all()).To(HaveEach(And(
				HaveField("AutomountServiceAccountToken", HaveValue(BeFalse())),
				HaveField("Containers", HaveEach(HaveField("Env", HaveEach(HaveField("ValueFrom", BeNil()))))))))
		})
	})
})
