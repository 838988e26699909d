//go:build browser

package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"gocloud.dev/blob/memblob"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	k8sclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/cmd/manager/app"
	"baton.dev/baton/internal/cluster/archiveapi"
	"baton.dev/baton/internal/cluster/cached"
	"baton.dev/baton/internal/cluster/pods"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/aggregation"
	"baton.dev/baton/test/kubelet"
)

const operatorNamespace = "baton-system"

// testCluster is a real API server with the operator, an archive, the users' roles, the admission policies and
// simulated Pods. The tests share one, and each makes its own namespaces.
type testCluster struct {
	plane *envtest.Environment
	// admin may do anything.
	admin k8sclient.Client
	// archiveAPI is the APIService that leads to the operator.
	archiveAPI   k8sclient.Object
	stopOperator func()
}

// stopCluster does nothing unless a test has asked for the cluster.
var stopCluster = func() {}

var sharedCluster = sync.OnceValues(func() (*testCluster, error) {
	ctrl.SetLogger(logr.Discard())
	c := &testCluster{plane: &envtest.Environment{
		CRDDirectoryPaths: []string{"../../config/crd/bases"}, ErrorIfCRDPathMissing: true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		ControlPlaneStartTimeout: 2 * patience, ControlPlaneStopTimeout: patience,
	}}
	c.plane.ControlPlane.GetAPIServer().Configure().Set("disable-admission-plugins", "StorageObjectInUseProtection")
	dir, err := os.MkdirTemp("", "baton-browser-")
	if err == nil {
		err = aggregation.Enable(c.plane, dir)
	}
	if err != nil {
		return nil, err
	}
	config, err := c.plane.Start()
	if err != nil {
		_ = c.plane.Stop() // It may be running without the CRDs.
		return nil, fmt.Errorf("starting an API server, which needs KUBEBUILDER_ASSETS: %w", err)
	}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(context.Background())
	c.stopOperator = func() {
		stop()
		running.Wait()
	}
	stopCluster = func() {
		c.stopOperator()
		_ = c.plane.Stop()
		_ = os.RemoveAll(dir)
	}
	if err := v1.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	if c.admin, err = k8sclient.New(config, k8sclient.Options{}); err != nil {
		return nil, err
	}
	if err := c.install(ctx); err != nil {
		return nil, err
	}
	operator, err := c.operator(ctx)
	if err != nil {
		return nil, err
	}
	running.Go(func() { _ = operator.Start(ctx) })
	api := kubernetes.NewForConfigOrDie(config)
	running.Go(func() { _ = kubelet.Kubelet{Client: api, Main: simulatePod}.Run(ctx) })
	return c, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		return api.RESTClient().Get().AbsPath(archiveapi.Path).Do(ctx).Error() == nil, nil
	})
})

func (c *testCluster) install(ctx context.Context) error {
	if err := c.admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: operatorNamespace}}); err != nil {
		return err
	}
	rendered, _ := filepath.Glob("testdata/chart/*.yaml") // The pattern is valid.
	for _, name := range append(rendered, "../../config/rbac/user-roles.yaml") {
		text, err := os.ReadFile(name)
		if err == nil {
			err = c.create(ctx, "", string(text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *testCluster) operator(ctx context.Context) (ctrl.Manager, error) {
	mgr, err := ctrl.NewManager(c.plane.Config, ctrl.Options{Cache: cached.Options(operatorNamespace), Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return nil, err
	}
	broker, brokerErr := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	hooks, hooksErr := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	archive, archiveErr := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err := errors.Join(brokerErr, hooksErr, archiveErr); err != nil {
		return nil, err
	}
	registered, err := aggregation.Register(ctx, c.admin, operatorNamespace, archive.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return nil, err
	}
	c.archiveAPI = registered[0]
	_, err = app.Setup(ctx, mgr, app.Options{
		Namespace: operatorNamespace, Listener: broker, HookListener: hooks, Metrics: prometheus.NewRegistry(), Clock: clock.RealClock{},
		DefaultBudget: v1.Amount{USD: 20 * v1.Dollar, Tokens: 1_000_000},
		Archive:       app.ArchiveOptions{Bucket: memblob.OpenBucket(nil), Listener: archive},
		Pods:          pods.Builder{AgentImage: "agent", BrokerURL: "https://" + broker.Addr().String(), WorkspaceSize: resource.MustParse("1Gi")},
	})
	return mgr, err
}

// simulatePod prints a command's own text, unless that is "fail", or "hold", which never ends.
func simulatePod(ctx context.Context, agent *kubelet.Agent) error {
	return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
		switch {
		case work.Review != nil:
			return protocol.Result{Review: &protocol.Reviewed{}}
		case work.Command == nil:
			return protocol.Result{}
		case work.Command.Script == "fail":
			return protocol.Result{Failure: &v1.Cause{Reason: v1.ReasonCommandFailed, Message: "exit status 1"}}
		case work.Command.Script == "hold":
			<-ctx.Done()
		}
		return protocol.Result{Output: work.Command.Script}
	})
}

// create makes the objects of a YAML text. Those that name no namespace get the given one.
func (c *testCluster) create(ctx context.Context, namespace, text string) error {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if object.Object == nil {
			continue
		}
		if object.GetNamespace() == "" {
			object.SetNamespace(namespace)
		}
		if err := c.admin.Create(ctx, &object); err != nil {
			return err
		}
	}
}

// cluster starts the shared cluster, if no test has yet.
func (f *fixture) cluster() *testCluster {
	f.Helper()
	c, err := sharedCluster()
	f.must(err)
	return c
}

// namespace makes one in which runs can start, and returns its name.
func (f *fixture) namespace(prefix string) string {
	f.Helper()
	name, admin := prefix+"-"+rand.String(4), f.cluster().admin
	f.must(admin.Create(f.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	f.must(admin.Create(f.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "default"}}))
	return name
}

// apply creates an object of one of Baton's kinds, with this spec.
func (f *fixture) apply(namespace, kind, name, spec string) {
	f.Helper()
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: %s", v1.GroupVersion, kind, name, strings.ReplaceAll(spec, "\n", "\n  "))
	f.must(f.cluster().create(f.Context(), namespace, text))
}

// awaitRun returns a run once it is as wanted.
func (f *fixture) awaitRun(namespace, name string, wanted func(*v1.WorkflowRun) bool) (run *v1.WorkflowRun) {
	f.Helper()
	f.eventually("the run "+name+" is as wanted", func() bool {
		run = &v1.WorkflowRun{}
		f.must(f.cluster().admin.Get(f.Context(), k8sclient.ObjectKey{Namespace: namespace, Name: name}, run))
		return wanted(run)
	})
	return run
}

// grant gives a user roles such as baton-view in a namespace.
func (f *fixture) grant(namespace, user string, roles ...string) {
	f.Helper()
	for _, role := range roles {
		f.must(f.cluster().admin.Create(f.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: role + "-"},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}},
		}))
	}
}

// kubeconfig writes one for a user, and returns its path.
func (f *fixture) kubeconfig(user string, groups ...string) string {
	f.Helper()
	account, err := f.cluster().plane.AddUser(envtest.User{Name: user, Groups: groups}, nil)
	f.must(err)
	text, err := account.KubeConfig()
	f.must(err)
	return f.write("kubeconfig-"+rand.String(4), string(text))
}
