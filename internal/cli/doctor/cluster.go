package doctor

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/version"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
)

var oldestKubernetes = version.MajorMinor(1, 30)

const (
	versionLabel      = "app.kubernetes.io/version"
	defaultClassMark  = "storageclass.kubernetes.io/is-default-class"
	storageClassFlag  = "--workspace-storage-class="
	upgradeTheRelease = "Run `helm upgrade` with this version's chart. If you manage the CRDs yourself, run `kubectl apply -k config/crd`."
)

// Cluster checks the install, for a command of the given version. Unless an option chooses it, a
// cluster that is down or lacks Baton is no problem: the current context may be for other work.
func Cluster(ctx context.Context, options cluster.Options, ownVersion string) []Finding {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var install *cluster.Install
	connection, err := cluster.Connect(options)
	if err == nil {
		install, err = connection.Inspect(ctx)
	}
	const whole subject = "cluster"
	switch {
	case err == nil:
		return judgeInstall(install, ownVersion)
	case options != cluster.Options{}:
		return []Finding{whole.failure(Problem, err)}
	case errors.Is(err, cluster.ErrNoCluster):
		return []Finding{whole.finding(Skipped, "none is configured, and local runs need none")}
	}
	return []Finding{whole.failure(Warning, err).remedy("Local runs need no cluster, and --local leaves it out.")}
}

func judgeInstall(install *cluster.Install, ownVersion string) []Finding {
	findings := []Finding{checkKubernetes(install), checkCRDs(install), checkOperator(install)}
	if install.Operator.Err == nil {
		findings = append(findings, checkVersions(install, ownVersion), checkService(install))
	}
	return slices.Concat(findings, checkProviders(install), []Finding{checkStorage(install), checkNamespace(install)}, checkRights(install))
}

// unread is for what a check needs and could not read. Most users may read little of an install.
func (s subject) unread(what string, err error) Finding {
	if apierrors.IsForbidden(err) {
		return s.finding(Skipped, "not checked, since you may not read %s", what)
	}
	return s.finding(Warning, "not checked, since %s could not be read: %v", what, err).remedy("Try again.")
}

func checkKubernetes(install *cluster.Install) Finding {
	const kubernetes subject = "Kubernetes"
	if err := install.Kubernetes.Err; err != nil {
		return kubernetes.unread("its version", err)
	}
	name := install.Kubernetes.Value.GitVersion
	if found, err := version.ParseGeneric(name); err == nil && found.LessThan(oldestKubernetes) {
		return kubernetes.finding(Problem, "%s at %s is too old", name, install.Host).remedy("Upgrade the cluster to %s or later.", oldestKubernetes)
	}
	return kubernetes.finding(OK, "%s at %s", name, install.Host)
}

func checkCRDs(install *cluster.Install) Finding {
	const crds subject = "CRDs"
	all := kinds()
	missing := slices.DeleteFunc(slices.Clone(all), func(kind string) bool {
		return slices.ContainsFunc(install.Resources, func(r metav1.APIResource) bool { return r.Kind == kind })
	})
	if len(missing) > 0 {
		return crds.finding(Problem, "the cluster lacks %s", strings.Join(missing, ", ")).remedy(upgradeTheRelease)
	}
	return crds.finding(OK, "all %d are there", len(all))
}

// kinds are those of Baton's API that have objects.
func kinds() (names []string) {
	scheme := runtime.NewScheme()
	_ = v1.AddToScheme(scheme) // It cannot fail.
	for name, kind := range scheme.KnownTypes(v1.GroupVersion) {
		if _, isObject := reflect.TypeAssert[metav1.Object](reflect.New(kind)); isObject {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func checkOperator(install *cluster.Install) Finding {
	const operator subject = "operator"
	deployment, err := install.Operator.Value, install.Operator.Err
	home, status := deployment.Namespace, deployment.Status
	look := "See why with `kubectl describe pods -n " + home + " -l app.kubernetes.io/component=operator` and `kubectl logs -n " + home + " deployment/baton`."
	switch {
	case errors.Is(err, cluster.ErrNotFound):
		return operator.failure(Problem, err).remedy("Add it with `helm install`, as docs/install.md shows.")
	case err != nil:
		return operator.unread("its Deployment", err)
	case *deployment.Spec.Replicas == 0:
		return operator.finding(Problem, "it is scaled to zero").remedy("Run `kubectl scale -n %s deployment/baton --replicas 1`.", home)
	case status.ReadyReplicas == 0:
		return operator.finding(Problem, "no replica is ready in %s", home).remedy("%s", look)
	case status.UnavailableReplicas > 0:
		return operator.finding(Warning, "%d of %d replicas are ready in %s", status.ReadyReplicas, status.Replicas, home).remedy("%s", look)
	}
	return operator.finding(OK, "ready in %s", home)
}

func checkVersions(install *cluster.Install, own string) Finding {
	const versions subject = "versions"
	operator, crds := install.Operator.Value.Labels[versionLabel], install.CRD.Value.Labels[versionLabel]
	// A build from source has no version that says which release it is like.
	release, err := version.ParseSemantic(own)
	isRelease := err == nil && release.PreRelease() == "" && release.BuildMetadata() == ""
	switch {
	case operator == "":
		return versions.finding(Skipped, "not checked, since the operator has no label %s", versionLabel)
	case crds != "" && crds != operator:
		return versions.finding(Problem, "the operator is %s, and the CRDs are %s", operator, crds).remedy(upgradeTheRelease)
	case isRelease && release.String() != strings.TrimPrefix(operator, "v"):
		return versions.finding(Warning, "the operator is %s, and this command is %s", operator, own).
			remedy("Upgrade the older one, since it does not know what the other has added.")
	}
	return versions.finding(OK, "the operator is %s, and this command is %s", operator, own)
}

func checkService(install *cluster.Install) Finding {
	const service subject = "Service"
	home := install.Operator.Value.Namespace
	switch err := install.Service.Err; {
	case apierrors.IsNotFound(err):
		return service.finding(Problem, "%s has no Service baton, so no step can reach the operator", home).remedy("Run `helm upgrade` to put it back.")
	case err != nil:
		return service.unread("it", err)
	case install.Endpoints.Err != nil:
		return service.unread("its EndpointSlices", install.Endpoints.Err)
	}
	for _, slice := range install.Endpoints.Value.Items {
		for _, endpoint := range slice.Endpoints {
			return service.finding(OK, "leads to %s", strings.Join(endpoint.Addresses, ", "))
		}
	}
	return service.finding(Problem, "it has no endpoint, so no replica has become the leader").
		remedy("See why with `kubectl logs -n %s deployment/baton`.", home)
}

func checkProviders(install *cluster.Install) (findings []Finding) {
	const providers subject = "providers"
	if err := install.Providers.Err; err != nil {
		return []Finding{providers.unread("ModelProviders", err)}
	}
	for _, provider := range install.Providers.Value.Items {
		if install.Namespace.Err != nil || selects(provider.Spec.NamespaceSelector, install.Namespace.Value.Labels) {
			findings = append(findings, checkProvider(&provider))
		}
	}
	if len(findings) == 0 {
		return []Finding{providers.finding(Warning, "there is no ModelProvider that the namespace %s may use", install.NamespaceName).
			remedy("Add one, as docs/providers.md shows. Until then, only steps that call no model can run.")}
	}
	return findings
}

// selects is true for an invalid selector too, so that the provider's own status can say so.
func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

func checkProvider(provider *v1.ModelProvider) Finding {
	name := subject(provider.Name)
	switch ready := meta.FindStatusCondition(provider.Status.Conditions, v1.ConditionReady); {
	case ready == nil || provider.Status.ObservedGeneration != provider.Generation:
		return name.finding(Warning, "the operator has not checked this ModelProvider yet").remedy("Try again once the operator is ready.")
	case ready.Status != metav1.ConditionTrue:
		return name.finding(Problem, "%s", ready.Message).remedy("Correct its Secret, or the provider with `kubectl edit modelprovider %s`.", name)
	}
	return name.finding(OK, "the ModelProvider is ready")
}

func checkStorage(install *cluster.Install) Finding {
	const storage subject = "storage"
	if err := install.StorageClasses.Err; err != nil {
		return storage.unread("StorageClasses", err)
	}
	chosen := chosenStorageClass(install)
	i := slices.IndexFunc(install.StorageClasses.Value.Items, func(class storagev1.StorageClass) bool {
		return class.Name == chosen || chosen == "" && class.Annotations[defaultClassMark] == "true"
	})
	switch {
	case i >= 0:
		return storage.finding(OK, "workspaces use the StorageClass %s", install.StorageClasses.Value.Items[i].Name)
	case chosen != "":
		return storage.finding(Problem, "the operator names the StorageClass %s, which does not exist", chosen).
			remedy("Create it, or correct the chart's value workspace.storageClassName.")
	}
	level := Problem
	if install.Operator.Err != nil {
		level = Warning // The operator may name one.
	}
	return storage.finding(level, "there is no default StorageClass for workspaces").
		remedy("Annotate one with %s=true, or set the chart's value workspace.storageClassName.", defaultClassMark)
}

func chosenStorageClass(install *cluster.Install) string {
	for _, container := range install.Operator.Value.Spec.Template.Spec.Containers {
		for _, arg := range container.Args {
			if class, found := strings.CutPrefix(arg, storageClassFlag); found {
				return class
			}
		}
	}
	return ""
}

func checkNamespace(install *cluster.Install) Finding {
	const namespace subject = "namespace"
	switch name := install.NamespaceName; {
	case apierrors.IsNotFound(install.Namespace.Err):
		return namespace.finding(Problem, "%s does not exist", name).remedy("Run `kubectl create namespace %s`, or choose another with -n.", name)
	case name == install.Operator.Value.Namespace:
		return namespace.finding(Warning, "%s is the operator's own, where no run may start", name).remedy("Choose another with -n.")
	}
	return namespace.finding(OK, "%s", install.NamespaceName)
}

// checkRights takes the lack of a role for intended, unless the user has none.
func checkRights(install *cluster.Install) (findings []Finding) {
	const rights subject = "rights"
	var allowed []string
	for _, right := range install.Rights {
		if right.Allowed {
			allowed = append(allowed, right.Action)
			continue
		}
		findings = append(findings, rights.finding(Warning, "%s may not %s", install.User, right.Action).
			remedy("If you need to, ask an administrator for the role %s in the namespace %s.", right.Role, install.NamespaceName))
	}
	if len(allowed) == 0 {
		return []Finding{rights.finding(Problem, "%s has none in the namespace %s", install.User, install.NamespaceName).
			remedy("Ask an administrator for the role baton-run there, or choose another namespace with -n.")}
	}
	return slices.Insert(findings, 0, rights.finding(OK, "%s may %s", install.User, strings.Join(allowed, ", ")))
}
