package integration

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	baton "baton.dev/baton/internal/client"
	"baton.dev/baton/internal/cluster/archive"
	"baton.dev/baton/internal/cluster/archiveapi"
	"baton.dev/baton/internal/cluster/child"
	"baton.dev/baton/internal/cluster/uninstall"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/test/aggregation"
	"baton.dev/baton/test/kubelet"
	"baton.dev/baton/test/s3"
)

var (
	copied   = HaveField("Records.Archived", BeTrue())
	archived = HaveField("Records", v1.RecordsStatus{Archived: true, Removed: v1.ReasonArchived})
)

// outputFor reads a step's output as "baton output" does.
func outputFor(user *baton.Client, name, step string) (string, error) {
	found, err := user.Find(ctx, name)
	if err != nil {
		return "", err
	}
	ref, err := baton.FindOutput(ctx, found, step)
	if err != nil {
		return "", err
	}
	return records.ReaderOf(ctx, found.Records()).Output(ref)
}

func namesIn(list baton.List, err error) (names []string) {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	for _, run := range list.Runs {
		names = append(names, run.Object().Name)
	}
	return names
}

var _ = Describe("The archive", Ordered, ContinueOnFailure, func() {
	var (
		server *s3.Server
		store  *bucket
		member *baton.Client
	)
	BeforeAll(func() { server = registerArchive() })
	BeforeEach(func() {
		store = newBucket(server, t.name)
		// With the clock ahead, a run leaves etcd as soon as it has ended.
		op.Archive.Bucket, op.Archive.DeletionWait, op.ahead = store.Bucket, time.Hour, time.Hour
		t.create(t.provider())
	})
	JustBeforeEach(func() {
		awaitArchiveAPI()
		member = t.clientOf(t.member("baton-run"))
	})
	pathOf := func(parts ...string) string {
		return strings.Join(append([]string{archiveapi.Path, "namespaces", t.name, archiveapi.Resource}, parts...), "/")
	}
	fetch := func(user string, parts ...string) ([]byte, error) {
		return must(kubernetes.NewForConfig(impersonating(user))).RESTClient().Get().AbsPath(pathOf(parts...)).DoRaw(ctx)
	}
	remove := func(r run) {
		GinkgoHelper()
		Eventually(r.status).Should(archived)
		Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
		Eventually(exists(r.WorkflowRun)).Should(BeFalse())
	}
	underWay := func() run {
		GinkgoHelper()
		r := t.start(`workflow: {steps: [{name: a, prompt: a}, {name: b, run: hold}], finally: [{name: z, prompt: z}]}`)
		r.awaits(saying("running b"))
		return r
	}

	It("takes a run that is deleted under way without its finally steps, also while no operator runs", func() {
		watched, unwatched := underWay(), underWay()
		Expect(k8s.Delete(ctx, watched.WorkflowRun)).To(Succeed())
		Eventually(exists(watched.WorkflowRun)).Should(BeFalse())
		op.stop()
		Expect(k8s.Delete(ctx, unwatched.WorkflowRun)).To(Succeed())
		op.start()
		Eventually(exists(unwatched.WorkflowRun)).Should(BeFalse())

		for _, r := range []run{watched, unwatched} {
			Expect(must(member.Find(ctx, r.Name)).Object().Status).To(And(inPhase(v1.PhaseCancelled), saying("was deleted"),
				HaveField("Steps", Not(ContainElement(HaveField("Name", "z"))))))
			Expect(outputFor(member, r.Name, "a")).To(Equal("a"))
		}
		Expect(member.Costs(ctx, baton.CostQuery{By: []baton.Dimension{baton.ByModel}})).
			To(HaveField("Rows", ConsistOf(And(HaveField("Model", t.name+":small"), HaveField("Amount", costOfCalls(2))))))
	})

	It("leaves the garbage collector nothing that it has not copied, and keeps what a deleted run was printing", func() {
		op.restartAfter(-time.Hour)
		drafted := make(chan error, 1)
		t.main = func(ctx context.Context, agent *kubelet.Agent) error {
			return agent.Serve(ctx, func(*protocol.Assignment) protocol.Result {
				drafted <- agent.Link.DraftTranscript(ctx, 0, protocol.PackEntries([]protocol.Entry{{Type: protocol.EntryStderr, Text: "compiling"}}))
				<-ctx.Done()
				return protocol.Result{}
			})
		}
		r := t.start(`workflow: {steps: [{name: a, approval: {}, run: a}]}`)
		decision := r.approval("ann")
		decision.OwnerReferences = child.Meta(r.WorkflowRun, "").OwnerReferences
		t.create(decision)
		Eventually(drafted).Should(Receive(BeNil()))
		Expect(r.records()).To(HaveEach(HaveField("OwnerReferences", BeEmpty())))
		Expect(latest(decision)()).To(HaveField("OwnerReferences", BeEmpty()))

		Expect(k8s.Delete(ctx, r.WorkflowRun)).To(Succeed())
		Eventually(exists(r.WorkflowRun)).Should(BeFalse())
		Expect(r.records()).To(BeEmpty())
		Expect(latest(decision)()).To(HaveField("OwnerReferences", ConsistOf(HaveField("UID", r.UID))))
		var printed string
		Expect(baton.ReadTranscript(ctx, must(member.Find(ctx, r.Name)), "a", func(entry baton.TranscriptEntry) error {
			printed += entry.Text
			return nil
		})).To(Succeed())
		Expect(printed).To(ContainSubstring("compiling"))
	})

	It("gives a run the sessions of one that only it has", func() {
		p := t.thread()
		t.main = converse
		first := p.followUp(says("fix", "one"))
		remove(first)
		second := p.followUp(says("fix", "two"))
		Eventually(second.status).Should(archived)
		Expect(outputFor(member, p.followUp(says("fix", "three")).Name, "s0")).To(Equal("one two three"))

		Expect(store.keysOf(first)).To(ContainElement(ContainSubstring("/subjects/")))
		op.Archive.Retention = time.Minute
		op.restartAfter(time.Hour)
		Eventually(store.keysOf).WithArguments(first).Should(BeEmpty())
	})

	It("holds a deletion up while its bucket is down, but not for ever, nor once it is uninstalled", func() {
		store.down.Store(true)
		late, uninstalled := underWay(), underWay()
		Expect(k8s.Delete(ctx, late.WorkflowRun)).To(Succeed())
		Eventually(late.status).Should(HaveField("Records.ArchiveError", Not(BeEmpty())))
		op.Archive.DeletionWait = time.Millisecond
		op.restartAfter(0)
		Eventually(exists(late.WorkflowRun)).Should(BeFalse())
		Eventually(t.events).Should(ContainElement("NotArchived"))
		Expect(late.records()).To(BeEmpty())

		op.stop()
		Expect(latest(uninstalled.WorkflowRun)()).To(Satisfy(child.Held))
		Expect(archive.ReleaseAll(ctx, k8s)).To(Succeed())
		Expect(latest(uninstalled.WorkflowRun)()).NotTo(Satisfy(child.Held))
		owned := HaveEach(HaveField("OwnerReferences", ConsistOf(HaveField("UID", uninstalled.UID))))
		Expect(uninstalled.records()).To(owned)

		By("holding it again with an archive, and releasing it without one")
		op.start()
		Eventually(latest(uninstalled.WorkflowRun)).Should(Satisfy(child.Held))
		op.Archive.Bucket = nil
		op.restartAfter(0)
		Expect(patch(uninstalled.WorkflowRun, `spec: {cancel: true}`)).To(Succeed())
		Eventually(latest(uninstalled.WorkflowRun)).ShouldNot(Satisfy(child.Held))
		Expect(uninstalled.records()).To(owned)
	})

	It("lets go of every run in an uninstall, and can then hold no other", func() {
		for _, object := range manifests("testdata/release-runs-rbac.yaml") {
			t.create(object)
		}
		job := must(client.New(impersonating("system:serviceaccount:"+home+":baton-release-runs"), client.Options{}))
		operator := must(client.New(impersonating("system:serviceaccount:"+home+":baton"), client.Options{}))
		binding := must(latest(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "baton-operator"}})())
		DeferCleanup(func() {
			binding.ResourceVersion, binding.UID = "", ""
			Expect(client.IgnoreAlreadyExists(k8s.Create(ctx, binding))).To(Succeed())
			Eventually(operator.List).WithArguments(ctx, &v1.WorkflowList{}).Should(Succeed())
		})
		held := t.start(`workflow: {steps: [{name: a, run: one}, {name: b, approval: {}, run: two}]}`)
		held.awaits(inPhase(v1.PhaseWaiting))
		Expect(held.WorkflowRun).To(Satisfy(child.Held))

		Expect(uninstall.ReleaseRuns(ctx, job, home)).To(Succeed())
		Expect(latest(held.WorkflowRun)()).To(HaveField("Finalizers", BeEmpty()))
		Expect(held.records()).To(HaveEach(HaveField("OwnerReferences", ConsistOf(HaveField("UID", held.UID)))))

		late := t.start(oneStep)
		// The operator asks for a run before it writes to it, and tries again after a refusal.
		Eventually(op.network.count).WithArguments("GET", "/workflowruns/"+late.Name).Should(BeNumerically(">", 1))
		Expect(latest(late.WorkflowRun)()).To(HaveField("Finalizers", BeEmpty()))
	})

	It("lets no restored run pass for one that somebody else started", func() {
		forged := t.newRun(oneStep + "\ncancel: true\nstartedBy: ann")
		forged.Name, forged.Annotations = "forged", map[string]string{v1.AnnotationOrigin: "forged/" + string(uuid.NewUUID())}
		t.create(forged.WorkflowRun)
		Eventually(forged.status).Should(copied)
		Expect(k8s.Delete(ctx, forged.WorkflowRun)).To(Succeed())
		Eventually(func() []string { return namesIn(member.ListArchived(ctx, "")) }).Should(ConsistOf("forged"))
		Expect(must(member.ListArchived(ctx, "")).Runs[0].Object().Starter().Verified).To(BeFalse())
		Expect(must(member.Find(ctx, "forged")).Object().Starter()).To(Equal(v1.Starter{Name: "ann"}))
	})

	It("takes a run out of etcd, and serves it whole after its object is gone", func() {
		r := t.start(`workflow: {steps: [{name: a, prompt: a, forEach: {items: "[1, 2, 3]"}}, {name: b, approval: {}, run: noise}, {name: c, run: fail}]}`)
		decision := r.approval("ann")
		early := must(member.Find(ctx, r.Name))
		t.create(decision)
		Eventually(r.status).Should(archived)

		Expect(r.records()).To(BeEmpty())
		Expect(exists(decision)()).To(BeFalse())
		Eventually(latest(r.WorkflowRun)).Should(HaveField("Annotations", HaveKeyWithValue(v1.AnnotationEnded, "Failed/Archived")))
		left := len(must(json.Marshal(r.WorkflowRun))) - len(must(json.Marshal(r.Spec)))
		AddReportEntry("Bytes left in etcd beyond the spec", left, ReportEntryVisibilityFailureOrVerbose)
		Expect(left).To(BeNumerically("<", 4<<10))
		Expect(r.Status).To(And(inPhase(v1.PhaseFailed), saying("exit status 1"), HaveField("Spend.Amount", costOfCalls(3))))
		Expect(records.ReaderOf(ctx, early.Records()).Output("1")).NotTo(BeEmpty(), "for a client that found it before it moved")
		Expect(outputFor(member, r.Name, "b")).To(Equal(noise))
		Expect(namesIn(member.List(ctx))).To(ConsistOf(r.Name))

		remove(r)
		Eventually(func() []string { return namesIn(member.List(ctx)) }).Should(ConsistOf(r.Name))
		Expect(outputFor(member, r.Name, "b")).To(Equal(noise))
		found := must(member.Find(ctx, r.Name))
		Expect(found.Object().Spec).To(Equal(r.Spec))
		Expect(found.Watch(ctx, func(*v1.WorkflowRun) {}, nil)).To(Succeed())
		Expect(member.CostsOf(ctx, must(member.List(ctx)).Runs, baton.CostQuery{By: []baton.Dimension{baton.ByStep}})).
			To(HaveField("Rows", ConsistOf(And(HaveField("Step", "a"), HaveField("Amount", costOfCalls(3))))))
		var whole archiveapi.Run
		Expect(json.Unmarshal(must(fetch(t.member("baton-view"), r.Name)), &whole)).To(Succeed())
		Expect(whole.Decisions).To(ConsistOf(HaveField("Spec.User", "ann")))
	})

	It("is read with the rights to runs and records, and only through the API server", func() {
		r := t.start(oneStep)
		remove(r)
		viewer, stranger := t.member("baton-view"), newTeam().member("baton-run")
		Expect(t.clientOf(viewer).Find(ctx, r.Name)).Error().NotTo(HaveOccurred())
		Expect(outputFor(t.clientOf(viewer), r.Name, "a")).Error().To(MatchError(ContainSubstring("you may not read the records")))

		By("giving a stranger the archive's own resources everywhere, and none of Baton's")
		t.create(&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: t.name}, Rules: []rbacv1.PolicyRule{{APIGroups: []string{archiveapi.Group}, Resources: []string{"*"}, Verbs: []string{"*"}}}})
		t.create(&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: t.name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: t.name},
			Subjects: []rbacv1.Subject{{Kind: "User", Name: stranger}, {Kind: "User", Name: viewer}},
		})
		refused := func(user string, parts ...string) {
			GinkgoHelper()
			Eventually(func() string { body, _ := fetch(user, parts...); return string(body) }).Should(ContainSubstring("the archive needs the right"))
		}
		refused(stranger)
		refused(stranger, r.Name)
		refused(stranger, r.Name, archiveapi.Records, "1")
		refused(viewer, r.Name, archiveapi.Records, "1")
		_, err := fetch(t.name+"-baton-run", r.Name+"_..", archiveapi.Records, "1")
		Expect(err).To(Satisfy(apierrors.IsNotFound))

		By("naming a member to the operator itself")
		certPEM, keyPEM, err := aggregation.NewCertificate(aggregation.ProxyName)
		Expect(err).NotTo(HaveOccurred())
		for _, certificates := range [][]tls.Certificate{nil, {must(tls.X509KeyPair(certPEM, keyPEM))}} {
			direct := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: certificates}, DisableKeepAlives: true}
			request := must(http.NewRequestWithContext(ctx, http.MethodGet, "https://"+archivePort.Addr().String()+pathOf(r.Name), nil))
			request.Header.Set("X-Remote-User", viewer)
			response, err := direct.RoundTrip(request)
			Expect(err).NotTo(HaveOccurred())
			Expect(response).To(HaveHTTPStatus(http.StatusUnauthorized))
			Expect(response.Body.Close()).To(Succeed())
		}
	})

	It("lets runs go on while its bucket is down or loses writes, and removes nothing meanwhile", func() {
		earlier := t.start(oneStep)
		Eventually(earlier.status).Should(archived)
		store.down.Store(true)
		r := t.start(oneStep + "\nttlAfterFinished: 0s")
		Eventually(r.status).Should(And(inPhase(v1.PhaseSucceeded), HaveField("Records.ArchiveError", ContainSubstring("bucket is unavailable"))))
		Eventually(t.events).Should(ContainElement("ArchiveFailed"))
		Expect(outputFor(member, r.Name, "a")).To(Equal("one"))
		Expect(outputFor(member, earlier.Name, "a")).Error().To(MatchError(ContainSubstring("bucket is unavailable")))
		Expect(baton.Notices(must(member.FindEvenSummary(ctx, earlier.Name)))).To(ConsistOf(ContainSubstring("bucket is unavailable")))
		Expect(member.List(ctx)).To(And(HaveField("Runs", HaveLen(2)), HaveField("Warnings", HaveLen(1))))
		awaitArchiveAPI()

		store.forgetful.Store(true)
		store.down.Store(false)
		lost := t.start(oneStep)
		Eventually(lost.status).Should(HaveField("Records.ArchiveError", Not(BeEmpty())))
		Expect(lost.output()).To(Equal("one"))

		store.forgetful.Store(false)
		op.restartAfter(0)
		Eventually(r.status).Should(HaveField("Records", v1.RecordsStatus{Archived: true, Removed: v1.ReasonExpired}))
		Expect(outputFor(member, r.Name, "a")).To(Equal("one"))
	})

	It("mends a copy before the run leaves etcd, and takes no debug run", func() {
		op.restartAfter(-time.Hour)
		debug := t.newRun(oneStep)
		debug.Labels = map[string]string{v1.LabelGenerated: v1.GeneratedForDebug}
		t.create(debug.WorkflowRun)
		debug.awaits(ended)
		r := t.start(oneStep)
		Eventually(r.status).Should(copied)
		Expect(r.output()).To(Equal("one"))
		Expect(store.WriteAll(ctx, fmt.Sprintf("%s/runs/%s/%s/records/1", t.name, r.Name, r.UID), []byte("damaged"), nil)).To(Succeed())

		op.restartAfter(time.Hour)
		Eventually(r.status).Should(archived)
		Expect(outputFor(member, r.Name, "a")).To(Equal("one"))
		Expect(store.keysOf(debug)).To(BeEmpty())
		Expect(debug.records()).NotTo(BeEmpty())
	})

	It("keeps no trace of a dry run", func() {
		op.restartAfter(-time.Hour)
		first := t.start(`workflow: {steps: [{name: a, prompt: a}, {name: b, prompt: b}]}`)
		Eventually(first.status).Should(copied)
		preview, _, err := member.PreviewResume(ctx, must(member.Find(ctx, first.Name)), baton.ResumeOptions{From: "b"})
		Expect(preview, err).To(Equal("Would be used again: a.\nWould run again if it is reached: b."))
		_, _, err = member.PreviewResume(ctx, must(member.Find(ctx, first.Name)), baton.ResumeOptions{From: "c"})
		Expect(err).To(MatchError(ContainSubstring(`no step "c"`)))
		var runs v1.WorkflowRunList
		Expect(k8s.List(ctx, &runs, client.InNamespace(t.name))).To(Succeed())
		Expect(runs.Items).To(ConsistOf(HaveField("Name", first.Name)))

		dry := t.start(`resumeFrom: {dryRun: true, run: ` + first.Name + `}`)
		dry.awaits(forReason(v1.ReasonDryRun))
		Expect(latest(dry.WorkflowRun)()).NotTo(Satisfy(child.Held))
		Expect(t.events()).NotTo(ContainElement(BeElementOf("DryRun", "CannotResume")))
	})

	It("gives a run to one successor, also once it is deleted, while its volume is there", func() {
		first := t.start(`workflow: {steps: [{name: a, prompt: a}, {name: b, prompt: b}]}`)
		Eventually(first.status).Should(archived)
		resumeOf := func(r run) run { return t.start(`resumeFrom: {run: ` + r.Name + `, step: b}`) }
		second := resumeOf(first)
		second.succeeds()
		resumeOf(first).awaits(forReason(v1.ReasonCannotResume), saying("resumed already"))

		remove(second)
		t.collectOwner(second)
		resumed, _, err := member.Resume(ctx, must(member.Find(ctx, second.Name)), baton.ResumeOptions{From: "b"})
		Expect(err).NotTo(HaveOccurred())
		third := run{resumed.Object()}
		third.succeeds()
		Expect(t.calls.all()).To(HaveLen(4))
		Expect(t.claims()).To(ConsistOf(ownedBy(first, third)))

		remove(third)
		Expect(k8s.DeleteAllOf(ctx, &corev1.PersistentVolumeClaim{}, client.InNamespace(t.name))).To(Succeed())
		resumeOf(third).awaits(forReason(v1.ReasonCannotResume), saying("which is gone"))
		Expect(member.Costs(ctx, baton.CostQuery{})).To(HaveField("Total.Amount", costOfCalls(4)))
	})

	It("lets a run that has expired be resumed like one that was deleted, and opens no shell on files that are gone", func() {
		expired := func(workspace string) run {
			r := t.start(`{ttlAfterFinished: 0s, workflow: {workspace: ` + workspace + `, steps: [{name: a, prompt: a}, {name: b, prompt: b}]}}`)
			Eventually(r.status).Should(HaveField("Records", v1.RecordsStatus{Archived: true, Removed: v1.ReasonExpired}))
			return r
		}
		resumeOf := func(r run) run { return t.start(`resumeFrom: {run: ` + r.Name + `, step: b}`) }
		withoutFiles := expired("{type: None}")
		resumeOf(withoutFiles).succeeds()
		Expect(t.calls.all()).To(HaveLen(3))
		resumeOf(withoutFiles).awaits(forReason(v1.ReasonCannotResume), saying("resumed already"))

		withFiles := expired("{}")
		resumeOf(withFiles).awaits(forReason(v1.ReasonCannotResume), saying("which is gone"))
		admin := t.clientOf(t.member("cluster-admin"))
		target := must(admin.FindDebugTarget(ctx, must(admin.Find(ctx, withFiles.Name)), ""))
		_, err := must(admin.SubmitDebug(ctx, target)).AwaitPod(ctx, func(*v1.WorkflowRun) {})
		Expect(err).To(MatchError(ContainSubstring("the run has no files any more")))
	})

	It("takes artifacts past etcd, or into it while the bucket is down, and prunes those of a run that it never got", func() {
		small, large := t.keepFiles()
		both := map[string]any{"small": small, "large": large}
		live := t.start(`workflow: {steps: [{name: a, run: a, artifacts: [small, large]}, {name: b, approval: {}, run: b}]}`)
		live.awaits(inPhase(v1.PhaseWaiting))
		Expect(live.Status.Records.Bytes).To(BeNumerically("<", 16<<10))
		Expect(artifactsFor(member, live.Name)).To(Equal(both))
		Expect(k8s.Delete(ctx, live.WorkflowRun)).To(Succeed())

		first := t.start(keepsTwoFiles)
		remove(first)
		second := t.start(`resumeFrom: {run: ` + first.Name + `, step: b}`)
		Eventually(second.status).Should(archived)
		third := t.start(`resumeFrom: {run: ` + second.Name + `, step: b}`)
		Eventually(third.status).Should(archived)

		store.down.Store(true)
		unlucky := t.start(keepsTwoFiles)
		unlucky.succeeds()
		Expect(unlucky.Status.Steps[0].Message).To(ContainSubstring("only 8 MiB of files, since the archive's bucket is unavailable"))
		store.down.Store(false)

		Expect(store.keysOf(live)).NotTo(BeEmpty())
		op.Archive.Retention = time.Minute
		op.restartAfter(0)
		Eventually(store.keysOf).WithArguments(live).Should(BeEmpty())
		Eventually(store.keysOf).WithArguments(first).Should(BeEmpty())
		Expect(artifactsFor(member, second.Name)).To(Equal(both))
		Expect(artifactsFor(member, third.Name)).To(Equal(both))
		Eventually(unlucky.status).Should(archived)
		Expect(artifactsFor(member, unlucky.Name)).To(HaveKeyWithValue("small", small))
	})

	It("shares a cache only within a workflow and a repository, lets no step write it, and prunes it", func() {
		key := strings.Repeat("a", 64)
		t.main = func(ctx context.Context, agent *kubelet.Agent) error {
			return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
				found, err := agent.Link.ReadCache(ctx, key, protocol.CacheIndex)
				if err == nil {
					err = agent.Link.WriteCache(ctx, key, protocol.CacheIndex, []byte(work.Path))
				}
				return protocol.Result{Output: fmt.Sprintf("found %q; %v", found, err)}
			})
		}
		for _, name := range []string{"one", "two"} {
			t.workflow(name, `steps: [{name: a, run: a}]`)
		}
		finds := func(workflow, repository string) string {
			r := t.start(fmt.Sprintf(`{workflowRef: {name: %s}, workspace: {git: {url: "https://git.example/%s"}, caches: [{path: /cache, key: k}]}}`, workflow, repository))
			r.succeeds()
			return must(outputFor(member, r.Name, ""))
		}
		const nothing = `found ""; a step cannot save a cache`
		Expect(finds("one", "app")).To(Equal(nothing))
		Expect(finds("one", "app")).To(HavePrefix(`found "$caches"`))
		Expect(finds("two", "app")).To(Equal(nothing))
		Expect(finds("one", "other")).To(Equal(nothing))

		bucket, keep := archive.New(store.Bucket, GinkgoLogr), func(archive.ID) bool { return true }
		Expect(bucket.Prune(ctx, time.Now().Add(-time.Hour), keep)).To(Succeed())
		Expect(finds("two", "app")).NotTo(Equal(nothing))
		Expect(bucket.Prune(ctx, time.Now().Add(time.Hour), keep)).To(Succeed())
		Expect(finds("two", "app")).To(Equal(nothing))
	})

	It("takes transcripts past etcd, or into it while the bucket is down", func() {
		t.printWarnings()
		const steps = `workflow: {steps: [{name: a, run: "10"}, {name: b, run: "2500"}, {name: c, approval: {}, run: "1"}]}`
		live := t.start(steps)
		live.awaits(inPhase(v1.PhaseWaiting))
		Eventually(transcriptFor).WithArguments(member, live.Name, "b").Should(haveWarnings(2500))
		Expect(live.transcriptRecords()).To(BeEmpty())
		Expect(live.Status.Records.Bytes).To(BeNumerically("<", 10<<10))

		store.down.Store(true)
		unlucky := t.start(steps)
		Eventually(unlucky.transcriptRecords).Should(ContainElements("t1-rest", "t2-1", "t2-rest"))
		store.down.Store(false)
		for _, r := range []run{live, unlucky} {
			t.create(r.approval("ann"))
			remove(r)
			for step, size := range map[string]int{"a": 10, "b": 2500, "c": 1} {
				Eventually(transcriptFor).WithArguments(member, r.Name, step).Should(haveWarnings(size))
			}
		}
		Expect(transcriptFor(t.clientOf(t.member("baton-view")), live.Name, "")).Error().To(MatchError(ContainSubstring("you may not read the records")))
	})

	It("streams a large file in and out, and never replaces one", func() {
		const size = 40 << 20
		bucket, id := archive.New(store.Bucket, GinkgoLogr), archive.ID{Namespace: t.name, Name: "large", Origin: "uid"}
		content := func(w io.Writer) error {
			_, err := io.CopyN(w, rand.NewChaCha8([32]byte{}), size)
			return err
		}
		Expect(bucket.Create(ctx, id, archive.RecordFile("1"), content)).To(Succeed())
		Expect(bucket.Create(ctx, id, archive.RecordFile("1"), archive.Bytes([]byte("other")))).To(MatchError(archive.ErrExists))

		wanted := sha256.New()
		Expect(content(wanted)).To(Succeed())
		got := sha256.Sum256(must(fetch(t.name+"-baton-run", "large_uid", archiveapi.Records, "1")))
		Expect(got[:]).To(Equal(wanted.Sum(nil)))
	})

	It("tells runs of one name apart, and serves one that is restored from a backup", func() {
		named := func(command string) run {
			r := t.newRun(`workflow: {steps: [{name: a, run: ` + command + `}]}`)
			r.Name = "nightly"
			t.create(r.WorkflowRun)
			Eventually(latest(r.WorkflowRun)).Should(HaveField("Annotations", HaveKeyWithValue(v1.AnnotationEnded, "Succeeded/Archived")))
			remove(r)
			return r
		}
		older, _ := named("one"), named("two")
		Expect(outputFor(member, "nightly", "a")).To(Equal("two"))
		exact := archiveapi.ExactName(older.WorkflowRun)
		Expect(outputFor(member, exact, "a")).To(Equal("one"))
		_, _, err := member.Resume(ctx, must(member.Find(ctx, exact)), baton.ResumeOptions{From: "a"})
		Expect(err).To(MatchError(ContainSubstring("a later run is named nightly too")))

		older.UID, older.ResourceVersion = "", ""
		t.create(older.WorkflowRun)
		older.succeeds()
		Expect(outputFor(member, "nightly", "a")).To(Equal("one"))
		Expect(t.begun.all()).To(HaveLen(2))
	})

	It("lists the latest runs, or all of a month, and prunes those past its retention that are not in the cluster", func() {
		kept, gone := t.start(oneStep), t.start(oneStep)
		remove(gone)
		Eventually(kept.status).Should(archived)
		bucket, old := archive.New(store.Bucket, GinkgoLogr), gone.DeepCopy()
		const count = 55
		for i := range count {
			old.Name, old.UID = fmt.Sprint("old-", i), types.UID(fmt.Sprint("uid-", i))
			old.Status.FinishedAt = new(metav1.NewMicroTime(time.Date(2020, 3, 1, i, 0, 0, 0, time.UTC)))
			Expect(bucket.Put(ctx, old, nil)).To(Succeed())
		}
		Expect(namesIn(member.ListArchived(ctx, ""))).To(ConsistOf(gone.Name), "the others are older than the namespace")
		Expect(member.Find(ctx, "old-0")).Error().To(MatchError(ContainSubstring("was not found")))
		Expect(patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.name}}, `metadata: {annotations: {`+archive.AnnotationInherit+`: "true"}}`)).To(Succeed())
		Eventually(func() error { _, err := member.Find(ctx, "old-0"); return err }).Should(Succeed())

		latest := must(member.ListArchived(ctx, ""))
		Expect(namesIn(latest, nil)).To(And(HaveLen(50), ContainElements(gone.Name, "old-54", "old-6")))
		Expect(latest.MoreArchived).To(BeTrue())
		Expect(namesIn(member.ListArchived(ctx, "2020-03"))).To(HaveLen(count))
		Expect(namesIn(member.ListArchived(ctx, "2020-03-03"))).To(HaveLen(count - 48))
		Expect(member.ListArchived(ctx, "March")).Error().To(MatchError(ContainSubstring("such as 2027-01")))
		everywhere := archive.Query{Ended: "2020", Limit: 30, Skip: func(archive.ID) bool { return false }}
		everywhere.After = must(bucket.List(ctx, everywhere)).Continue
		Expect(bucket.List(ctx, everywhere)).To(And(HaveField("Items", HaveLen(count-30)), HaveField("Continue", BeEmpty())))

		op.Archive.Retention = 24 * time.Hour
		op.restartAfter(0)
		Eventually(func() []string { return namesIn(member.ListArchived(ctx, "")) }).Should(ConsistOf(gone.Name))
		op.restartAfter(24 * time.Hour)
		Eventually(store.keysOf).WithArguments(gone).Should(BeEmpty())
		Expect(member.Find(ctx, gone.Name)).Error().To(MatchError(ContainSubstring("was not found")))
		Expect(outputFor(member, kept.Name, "a")).To(Equal("one"))
	})
})
