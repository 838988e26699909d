package cluster_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
	"baton.dev/baton/internal/cluster/objectsize"
	"baton.dev/baton/internal/run/engine"
	"baton.dev/baton/internal/run/records"
)

func TestCluster(t *testing.T) {
	if os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("needs an API server: use make test, or set KUBEBUILDER_ASSETS")
	}
	RegisterFailHandler(Fail)
	RunSpecs(t, "The cluster client")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// network is a client's way to the API server, which a spec can cut.
type network struct {
	next http.RoundTripper
	// refused receives when a request has failed for the outage.
	refused chan struct{}

	mu   sync.Mutex
	down bool
	open []context.CancelFunc
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	n.mu.Lock()
	down := n.down
	n.open = append(n.open, cancel)
	n.mu.Unlock()
	if !down {
		return n.next.RoundTrip(request.WithContext(ctx))
	}
	select {
	case n.refused <- struct{}{}:
	default:
	}
	return nil, errors.New("the network is down")
}

func (n *network) setDown(down bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.down = down
	for _, cancel := range n.open {
		cancel()
	}
}

// The API server is real, and the specs play the operator.
var _ = Describe("A cluster", Ordered, func() {
	var (
		env      envtest.Environment
		operator client.Client
		alice    *cluster.Cluster
	)
	connect := func(user string, groups ...string) *cluster.Cluster {
		return must(cluster.New(must(env.AddUser(envtest.User{Name: user, Groups: groups}, nil)).Config(), "default"))
	}
	submit := func(ctx context.Context) *cluster.Run {
		return must(alice.Submit(ctx, &v1.WorkflowRun{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "flow-"},
			Spec:       v1.WorkflowRunSpec{WorkflowRef: &corev1.LocalObjectReference{Name: "flow"}},
		}))
	}
	watch := func(ctx context.Context, run *cluster.Run) (phases chan v1.Phase, ended chan error) {
		phases, ended = make(chan v1.Phase, 8), make(chan error, 1)
		go func() { ended <- run.Watch(ctx, func(seen *v1.WorkflowRun) { phases <- seen.Status.Phase }, nil) }()
		Eventually(ctx, phases).Should(Receive(BeEmpty()))
		return phases, ended
	}

	BeforeAll(func() {
		scheme := runtime.NewScheme()
		Expect(errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme))).To(Succeed())
		operator = must(client.New(must(env.Start()), client.Options{Scheme: scheme}))
		DeferCleanup(env.Stop)
		alice = connect("alice", "system:masters", "release")
	})

	It("says how to install Baton while it lacks it", func(ctx SpecContext) {
		Expect(alice.List(ctx)).Error().To(MatchError(ContainSubstring("helm install")))
		Expect(alice.Open(ctx, "any")).Error().To(MatchError(ContainSubstring("helm install")))
		Expect(alice.Inspect(ctx)).Error().To(MatchError(ContainSubstring("helm install")))

		must(envtest.InstallCRDs(env.Config, envtest.CRDInstallOptions{Paths: []string{"../../../config/crd/bases"}, ErrorIfPathMissing: true}))
		Expect(alice.Open(ctx, "any")).Error().To(MatchError(cluster.ErrNotFound))
	})

	It("says what a user lacks", func(ctx SpecContext) {
		_, err := connect("nobody").List(ctx)
		Expect(err).To(MatchError(cluster.ErrForbidden))
		Expect(err).To(MatchError(HavePrefix("you may not list runs in namespace default: ask an administrator for the role baton-view")))
	})

	It("reads as much of the install as a user may", func(ctx SpecContext) {
		all := must(alice.In("nowhere").Inspect(ctx))
		Expect(all.Operator.Err).To(MatchError(cluster.ErrNotFound))
		Expect(all.Namespace.Err).To(Satisfy(apierrors.IsNotFound))
		Expect(errors.Join(all.CRD.Err, all.Providers.Err, all.StorageClasses.Err)).To(Succeed())
		Expect(all.Rights).To(HaveEach(HaveField("Allowed", true)))

		little := must(connect("guest").Inspect(ctx))
		Expect(little.User).To(Equal("guest"))
		Expect(little.Kubernetes.Value.GitVersion).To(HavePrefix("v1."))
		Expect(little.Resources).To(ContainElement(HaveField("Kind", "WorkflowRun")))
		Expect([]error{little.Operator.Err, little.Providers.Err, little.StorageClasses.Err}).To(HaveEach(Satisfy(apierrors.IsForbidden)))
		Expect(little.Rights).To(HaveEach(HaveField("Allowed", false)))
	})

	It("says when a namespace is missing", func(ctx SpecContext) {
		elsewhere := alice.In("nowhere")
		run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Name: "flow"}, Spec: submit(ctx).Object().Spec}
		Expect(elsewhere.Submit(ctx, run)).Error().To(MatchError(HavePrefix("there is no namespace nowhere: create it")))
	})

	It("says when it cannot be reached", func(ctx SpecContext) {
		gone := httptest.NewServer(http.NotFoundHandler())
		gone.Close()
		Expect(must(cluster.New(&rest.Config{Host: gone.URL}, "default")).List(ctx)).Error().To(MatchError(ContainSubstring("cannot be reached")))
	})

	It("is followed until the run ends", func(ctx SpecContext) {
		run := submit(ctx)
		phases, ended := watch(ctx, run)
		object := run.Object().DeepCopy()
		for _, phase := range []v1.Phase{v1.PhaseRunning, v1.PhaseSucceeded} {
			object.Status.Phase = phase
			Expect(operator.Status().Update(ctx, object)).To(Succeed())
			Eventually(ctx, phases).Should(Receive(Equal(phase)))
		}
		Eventually(ctx, ended).Should(Receive(Succeed()))
	})

	It("says when a followed run is deleted, and leaves a later one of its name alone", func(ctx SpecContext) {
		run := submit(ctx)
		_, ended := watch(ctx, run)
		Expect(run.Delete(ctx)).To(Succeed())
		Eventually(ctx, ended).Should(Receive(MatchError(ContainSubstring("was deleted"))))

		Expect(operator.Create(ctx, &v1.WorkflowRun{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: run.Object().Name}, Spec: run.Object().Spec,
		})).To(Succeed())
		Expect(run.Cancel(ctx)).NotTo(Succeed())
		Expect(run.Delete(ctx)).To(MatchError(cluster.ErrDeleted))
	})

	DescribeTable("notices what happened while a watch was cut off",
		func(ctx SpecContext, meanwhile func(context.Context, *v1.WorkflowRun) error, expected OmegaMatcher) {
			link, config := &network{refused: make(chan struct{}, 1)}, rest.CopyConfig(env.Config)
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				link.next = next
				return link
			})
			object := submit(ctx).Object()
			_, ended := watch(ctx, must(cluster.New(config, "default")).Run(object))

			link.setDown(true)
			Eventually(ctx, link.refused).Should(Receive())
			Expect(meanwhile(ctx, object.DeepCopy())).To(Succeed())
			link.setDown(false)
			Eventually(ctx, ended).Should(Receive(expected))
		},
		Entry("the run was deleted", SpecTimeout(time.Minute), func(ctx context.Context, run *v1.WorkflowRun) error {
			return operator.Delete(ctx, run)
		}, MatchError(MatchRegexp(`^the run flow-\w+ was deleted$`))),
		Entry("the run was replaced", SpecTimeout(time.Minute), func(ctx context.Context, run *v1.WorkflowRun) error {
			other := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name}, Spec: run.Spec}
			return errors.Join(operator.Delete(ctx, run), operator.Create(ctx, other))
		}, MatchError(ContainSubstring("was deleted"))),
		Entry("the run ended", SpecTimeout(time.Minute), func(ctx context.Context, run *v1.WorkflowRun) error {
			run.Status.Phase = v1.PhaseSucceeded
			return operator.Status().Update(ctx, run)
		}, Succeed()),
	)

	It("says when a run was deleted before it is followed or read", func(ctx SpecContext) {
		run := submit(ctx)
		Expect(run.Records().Get(ctx, "1")).Error().To(MatchError(records.ErrNotFound))
		Expect(run.Delete(ctx)).To(Succeed())
		Expect(run.Delete(ctx)).To(MatchError(cluster.ErrDeleted))
		Expect(run.Watch(ctx, func(*v1.WorkflowRun) {}, nil)).To(MatchError(ContainSubstring("was deleted")))
		Expect(run.Records().Get(ctx, "1")).Error().To(MatchError(ContainSubstring("was deleted")))
	}, SpecTimeout(time.Minute))

	It("reports all runs and their changes until it is stopped", func(ctx SpecContext) {
		watching, stop := context.WithCancel(ctx)
		defer stop()
		earlier, seen, ended := submit(ctx).Object().Name, make(chan string, 100), make(chan error, 1)
		go func() { ended <- alice.WatchAll(watching, func(run *v1.WorkflowRun) { seen <- run.Name }) }()
		Eventually(ctx, seen).Should(Receive(Equal(earlier)))
		Eventually(ctx, seen).Should(Receive(Equal(submit(ctx).Object().Name)))
		stop()
		Eventually(ctx, ended).Should(Receive(MatchError(context.Canceled)))
	}, SpecTimeout(time.Minute))

	It("does not go on trying a watch that is forbidden", func(ctx SpecContext) {
		run := connect("stranger").Run(submit(ctx).Object())
		Expect(run.Watch(ctx, func(*v1.WorkflowRun) {}, nil)).To(MatchError(cluster.ErrForbidden))
	}, SpecTimeout(time.Minute))

	It("passes on a refusal by admission in its own words", func(ctx SpecContext) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "closing"}}
		Expect(errors.Join(operator.Create(ctx, namespace), operator.Delete(ctx, namespace))).To(Succeed())
		run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{GenerateName: "flow-"}, Spec: submit(ctx).Object().Spec}
		Eventually(ctx, func() error {
			_, err := alice.In("closing").Submit(ctx, run)
			return err
		}).Should(And(MatchError(ContainSubstring("being terminated")), Not(MatchError(cluster.ErrForbidden))))
	}, SpecTimeout(time.Minute))

	It("says when a run's records have been removed", func(ctx SpecContext) {
		object := submit(ctx).Object()
		object.Status.Records.Removed = v1.ReasonRecordCap
		Expect(alice.Run(object).Records().Get(ctx, "1")).Error().To(MatchError(ContainSubstring("have been removed (RecordCap)")))
	})

	It("suspends, resumes and cancels", func(ctx SpecContext) {
		run := submit(ctx)
		spec := func() v1.WorkflowRunSpec { return must(alice.Open(ctx, run.Object().Name)).Object().Spec }
		Expect(run.Suspend(ctx, true)).To(Succeed())
		Expect(spec().Suspend).To(BeTrue())
		Expect(run.Suspend(ctx, false)).To(Succeed())
		Expect(run.Cancel(ctx)).To(Succeed())
		Expect(spec()).To(And(HaveField("Suspend", false), HaveField("Cancel", true)))
	})

	Describe("with a run over the size limit", func() {
		var object *v1.WorkflowRun
		tooLarge := MatchError(ContainSubstring("the limit is 1500000"))
		BeforeEach(func() {
			object = &v1.WorkflowRun{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "large-"},
				Spec:       v1.WorkflowRunSpec{WorkflowRef: &corev1.LocalObjectReference{Name: "flow"}, Input: strings.Repeat("x", objectsize.Limit)},
			}
		})

		It("does not submit it", func(ctx SpecContext) {
			Expect(alice.Submit(ctx, object)).Error().To(tooLarge)
		})

		It("does not say that it has cancelled or suspended one that has no status", func(ctx SpecContext) {
			Expect(operator.Create(ctx, object)).To(Succeed())
			Expect(alice.Run(object).Cancel(ctx)).To(tooLarge)
			Expect(alice.Run(object).Suspend(ctx, true)).To(tooLarge)
			Expect(alice.Run(object).Delete(ctx)).To(Succeed())
		})

		It("says that it has cancelled a started one only once that has ended", func(ctx SpecContext) {
			Expect(operator.Create(ctx, object)).To(Succeed())
			object.Status.Phase, object.Status.State.Version = v1.PhaseRunning, v1.StateVersion
			Expect(operator.Status().Update(ctx, object)).To(Succeed())
			run, cancelled := alice.Run(object.DeepCopy()), make(chan error, 1)
			go func() { cancelled <- run.Cancel(ctx) }()

			Eventually(ctx, func() (bool, error) {
				err := operator.Get(ctx, client.ObjectKeyFromObject(object), object)
				return object.Spec.Cancel, err
			}).Should(BeTrue())
			Expect(cancelled).NotTo(Receive())
			object.Status.Phase = v1.PhaseCancelled
			Expect(operator.Status().Update(ctx, object)).To(Succeed())
			Eventually(ctx, cancelled).Should(Receive(Succeed()))
		})
	})

	DescribeTable("decides in the user's name, and reports the outcome",
		func(ctx SpecContext, outcome v1.DecisionStatus, expected OmegaMatcher) {
			run, decided := submit(ctx), make(chan error, 1)
			go func() { decided <- run.Decide(ctx, v1.DecisionSpec{Wait: 1, Action: v1.ActionApprove}) }()

			var list v1.DecisionList
			Eventually(ctx, func() ([]v1.Decision, error) {
				err := operator.List(ctx, &list, client.MatchingLabels{v1.LabelRunUID: string(run.Object().UID)})
				return list.Items, err
			}).Should(HaveLen(1))
			decision := &list.Items[0]
			Expect(decision.Spec).To(And(HaveField("User", "alice"), HaveField("Groups", ContainElement("release")), HaveField("RunUID", run.Object().UID)))
			decision.Status = outcome
			Expect(operator.Status().Update(ctx, decision)).To(Succeed())
			Eventually(ctx, decided).Should(Receive(expected))
		},
		Entry("accepted", v1.DecisionStatus{Outcome: v1.DecisionAccepted}, Succeed()),
		Entry("ignored", v1.DecisionStatus{Outcome: v1.DecisionIgnored, Message: "wait 1 is over"}, Equal(&engine.Refusal{Why: "wait 1 is over"})),
	)
})
