package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/client/cluster"
)

// healthy has the Deployment that the chart makes.
func healthy(t *testing.T) *cluster.Install {
	install := &cluster.Install{User: "alice", NamespaceName: "team", Rights: []cluster.Right{
		{Action: "create runs", Role: "baton-run", Allowed: true}, {Action: "decide on runs", Role: "baton-approve", Allowed: true},
	}}
	manifest, err := os.ReadFile("../../../config/manager/deployment.yaml")
	if err == nil {
		err = yaml.Unmarshal(manifest, &install.Operator.Value)
	}
	if err != nil {
		t.Fatal(err)
	}
	install.Operator.Value.Labels[versionLabel] = "1.2.0"
	install.Operator.Value.Status.ReadyReplicas = 1
	install.Kubernetes.Value.GitVersion = "v1.30.2-eks-1552ad0"
	for _, kind := range kinds() {
		install.Resources = append(install.Resources, metav1.APIResource{Kind: kind})
	}
	install.Endpoints.Value.Items = []discoveryv1.EndpointSlice{{Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"10.0.0.1"}}}}}
	install.Providers.Value.Items = []v1.ModelProvider{{
		ObjectMeta: metav1.ObjectMeta{Name: "anthropic"},
		Status:     v1.ModelProviderStatus{Conditions: []metav1.Condition{{Type: v1.ConditionReady, Status: metav1.ConditionTrue}}},
	}}
	install.StorageClasses.Value.Items = []storagev1.StorageClass{{
		ObjectMeta: metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{defaultClassMark: "true"}},
	}}
	return install
}

func TestJudgeInstall(t *testing.T) {
	type install = *cluster.Install
	notFound, forbidden := apierrors.NewNotFound(schema.GroupResource{}, "x"), apierrors.NewForbidden(schema.GroupResource{}, "x", nil)
	provider := func(i install) *v1.ModelProvider { return &i.Providers.Value.Items[0] }
	nameClass := func(i install, class string) {
		i.Operator.Value.Spec.Template.Spec.Containers = []corev1.Container{{Args: []string{storageClassFlag + class}}}
	}
	for name, c := range map[string]struct {
		change func(install)
		// level is that of the only warning or problem, or OK if there is none.
		level Level
		want  string
	}{
		"all is well":       {func(install) {}, OK, "workspaces use the StorageClass standard"},
		"an old cluster":    {func(i install) { i.Kubernetes.Value.GitVersion = "v1.29.9+k3s1" }, Problem, "to 1.30 or later"},
		"a missing CRD":     {func(i install) { i.Resources = i.Resources[1:] }, Problem, "lacks AgentRole"},
		"older CRDs":        {func(i install) { i.CRD.Value.Labels = map[string]string{versionLabel: "1.1.0"} }, Problem, "the CRDs are 1.1.0"},
		"an older operator": {func(i install) { i.Operator.Value.Labels[versionLabel] = "1.1.0" }, Warning, "this command is v1.2.0"},
		"no operator":       {func(i install) { i.Operator.Err = cluster.ErrNotFound }, Problem, "helm install"},
		"no replicas":       {func(i install) { *i.Operator.Value.Spec.Replicas = 0 }, Problem, "kubectl scale -n baton-system"},
		"none is ready":     {func(i install) { i.Operator.Value.Status.ReadyReplicas = 0 }, Problem, "kubectl describe pods"},
		"one is not ready":  {func(i install) { i.Operator.Value.Status.UnavailableReplicas = 1 }, Warning, "replicas are ready"},
		"no Service":        {func(i install) { i.Service.Err = notFound }, Problem, "has no Service"},
		"no leader":         {func(i install) { i.Endpoints.Value.Items[0].Endpoints = nil }, Problem, "no endpoint"},
		"no provider":       {func(i install) { i.Providers.Value.Items = nil }, Warning, "no ModelProvider"},
		"a new provider":    {func(i install) { provider(i).Generation = 2 }, Warning, "not checked this ModelProvider"},
		"a broken provider": {func(i install) { provider(i).Status.Conditions[0].Status = metav1.ConditionFalse }, Problem, "edit modelprovider anthropic"},
		"another team's provider": {func(i install) {
			provider(i).Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "b"}}
		}, Warning, "the namespace team may use"},
		"no default class": {func(i install) { i.StorageClasses.Value.Items[0].Annotations = nil }, Problem, "no default StorageClass"},
		"a named class": {func(i install) {
			i.StorageClasses.Value.Items[0].Annotations = nil
			nameClass(i, "standard")
		}, OK, "StorageClass standard"},
		"a missing class":          {func(i install) { nameClass(i, "fast") }, Problem, "fast, which does not exist"},
		"no namespace":             {func(i install) { i.Namespace.Err = notFound }, Problem, "kubectl create namespace team"},
		"the operator's namespace": {func(i install) { i.NamespaceName = "baton-system" }, Warning, "no run may start"},
		"no approver":              {func(i install) { i.Rights[1].Allowed = false }, Warning, "the role baton-approve"},
		"no rights":                {func(i install) { i.Rights = nil }, Problem, "the role baton-run"},
		"a member of a team": {func(i install) {
			i.Operator.Err, i.Providers.Err, i.StorageClasses.Err, i.Namespace.Err = forbidden, forbidden, forbidden, forbidden
		}, OK, "you may not read ModelProviders"},
	} {
		t.Run(name, func(t *testing.T) {
			install := healthy(t)
			c.change(install)
			findings := judgeInstall(install, "v1.2.0")
			faults := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Level < Warning })
			if c.level != OK {
				findings = faults
				if len(faults) != 1 || faults[0].Level != c.level || faults[0].Remedy == "" {
					t.Errorf("got %v, want one of level %d with a remedy", faults, c.level)
				}
			} else if len(faults) > 0 {
				t.Errorf("got %v, want none", faults)
			}
			if !strings.Contains(fmt.Sprint(findings), c.want) {
				t.Errorf("%q is not in %v", c.want, findings)
			}
		})
	}
}

func TestABuildFromSourceFitsAnyOperator(t *testing.T) {
	for _, own := range []string{"(devel)", "v0.0.0-20260101000000-0123456789ab", "v1.3.0+dirty"} {
		if finding := checkVersions(healthy(t), own); finding.Level != OK {
			t.Errorf("%s: %v", own, finding)
		}
	}
}
