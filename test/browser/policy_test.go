//go:build browser

package browser

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	k8sclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "baton.dev/baton/api/v1alpha1"
)

func (f *fixture) clientOf(user string) k8sclient.Client {
	f.Helper()
	config := rest.CopyConfig(f.cluster().plane.Config)
	config.Impersonate.UserName = user
	c, err := k8sclient.New(config, k8sclient.Options{Mapper: f.cluster().admin.RESTMapper()})
	f.must(err)
	return k8sclient.NewDryRunClient(c)
}

// expectRefusal repeats a write, since a policy takes a moment to come into force. No refusal means success.
func (f *fixture) expectRefusal(what, refusal string, write func() error) {
	f.Helper()
	var last string
	f.eventually(fmt.Sprintf("%s gets %q", what, refusal), func() bool {
		err := write()
		holds := (err == nil) == (refusal == "") && strings.Contains(fmt.Sprint(err), refusal)
		if got := fmt.Sprint(err); !holds && got != last {
			last = got
			f.Log(what, "got", got)
		}
		return holds
	})
}

func TestTheServerDecidesOnlyUnderItsPrefix(t *testing.T) {
	f := newFixture(t)
	shop := f.namespace("shop")
	f.grant(shop, "ann", "baton-approve")
	for _, c := range []struct {
		writer, user string
		groups       []string
		refusal      string
	}{
		{pagesAccount, "ann", nil, `start with "oidc:"`},
		{pagesAccount, pagesAccount, nil, `start with "oidc:"`},
		{pagesAccount, "oidc:ann", []string{"oidc:leads", "system:masters"}, `start with "oidc:"`},
		{pagesAccount, "forge:hub:ann", nil, "only the operator"},
		{"ann", "oidc:ann", nil, "your own name"},
		{pagesAccount, "oidc:ann", []string{"oidc:leads"}, ""},
	} {
		writer := f.clientOf(c.writer)
		f.expectRefusal(fmt.Sprint(c), c.refusal, func() error {
			return writer.Create(t.Context(), &v1.Decision{
				ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "tried"},
				Spec:       v1.DecisionSpec{Run: "release", RunUID: "1", Wait: 1, Action: v1.ActionApprove, User: c.user, Groups: c.groups},
			})
		})
	}
}

func TestTheServerStartsOnlyWhatThePagesCan(t *testing.T) {
	f := newFixture(t)
	shop := f.namespace("shop")
	f.grant(shop, "ann", "baton-run")
	const (
		stored, inline = "workflowRef: {name: release}", "workflow: {steps: [{name: a, run: a}]}"
		restored       = "baton.dev/origin: tried/00000000-0000-0000-0000-000000000000"
		resumed        = "startedBy: 'oidc:ann', resumeFrom: {run: a}, "
		prefix, shape  = `start with "oidc:"`, "only start a stored Workflow"
	)
	for _, c := range []struct{ writer, annotations, spec, refusal string }{
		{pagesAccount, "", stored, prefix},
		{pagesAccount, "", "startedBy: ann, " + stored, prefix},
		{pagesAccount, "", "startedBy: 'forge:hub:ann', " + stored, prefix},
		{pagesAccount, restored, "startedBy: ann, " + stored, prefix},
		{pagesAccount, restored, "startedBy: 'oidc:ann', " + stored, shape},
		{pagesAccount, "", "startedBy: 'oidc:ann', " + inline, shape},
		{pagesAccount, "", "startedBy: 'oidc:ann', resumeFrom: {run: a}, " + inline, shape},
		{pagesAccount, "", "startedBy: 'oidc:ann', pod: {image: other}, " + stored, shape},
		{"ann", "", "startedBy: 'oidc:ann', " + stored, "your own name"},
		{"ann", "", inline, ""},
		{pagesAccount, "", "startedBy: 'oidc:ann', input: a, inputs: {b: 1}, " + stored, ""},
		{pagesAccount, "baton.dev/workflow: a", "startedBy: 'oidc:ann', resumeFrom: {run: a}, budget: {usd: 1}, ttlAfterFinished: 1h", ""},
		{pagesAccount, "", resumed + "pod: {image: other}", shape},
		{pagesAccount, "", resumed + "workspace: {claimName: other}", shape},
		{pagesAccount, "", resumed + "event: {type: IssueOpened, forge: hub, repository: acme/shop, number: 1}", shape},
		{"ann", "", "resumeFrom: {run: a}, pod: {image: other}, workspace: {claimName: other}", ""},
	} {
		var run unstructured.Unstructured
		f.must(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: WorkflowRun, metadata: {namespace: %s, name: tried, annotations: {%s}}, spec: {%s}}",
			v1.GroupVersion, shop, c.annotations, c.spec), &run))
		writer := f.clientOf(c.writer)
		f.expectRefusal(fmt.Sprint(c), c.refusal, func() error { return writer.Create(t.Context(), run.DeepCopy()) })
	}
}

func TestTheServerOnlySuspendsAndCancels(t *testing.T) {
	f := newFixture(t)
	shop, pages := f.namespace("shop"), f.clientOf(pagesAccount)
	const refusal = "the pages change a run only"
	f.apply(shop, "WorkflowRun", "live", "{suspend: true, ttlAfterFinished: 1h, workflow: {steps: [{name: a, approval: {}}]}}")
	for _, c := range []struct{ patch, refusal string }{
		{`{"spec":{"ttlAfterFinished":null}}`, refusal},
		{`{"spec":{"cancel":true,"ttlAfterFinished":"1s"}}`, refusal},
		{`{"metadata":{"labels":{"a":"b"}}}`, refusal},
		{`{"metadata":{"annotations":{"a":"b"}}}`, refusal},
		{`{"metadata":{"finalizers":["example.com/hold"]}}`, refusal},
		{`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"gone","uid":"1"}]}}`, refusal},
		{`{"spec":{"suspend":false}}`, ""},
		{`{"spec":{"cancel":true}}`, ""},
	} {
		f.expectRefusal(fmt.Sprint(c), c.refusal, func() error {
			run := &v1.WorkflowRun{ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "live"}}
			return pages.Patch(t.Context(), run, k8sclient.RawPatch(types.MergePatchType, []byte(c.patch)))
		})
	}
}
