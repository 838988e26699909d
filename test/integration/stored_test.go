package integration

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
	"baton.dev/baton/test/stored"
)

// restore creates a version's objects, with their statuses, as if an upgrade had found them. It
// fails on a field that the schema no longer has.
func (t *team) restore(version stored.Version) {
	GinkgoHelper()
	files := must(version.Files("cluster", time.Now()))
	strict := client.WithFieldValidation(k8s, metav1.FieldValidationStrict)
	// The API server gives each run a new UID, the start of which is in its records' names.
	renamed := []string{"stored-runs", t.name}
	for _, file := range []string{"workflows.json", "workflowruns.json", "runrecords.json", "spendquotas.json"} {
		text := strings.NewReplacer(renamed...).Replace(files[file])
		parsed, _, err := unstructured.UnstructuredJSONScheme.Decode([]byte(text), nil, nil)
		Expect(err).NotTo(HaveOccurred())
		list, isList := parsed.(*unstructured.UnstructuredList)
		if !isList {
			list = &unstructured.UnstructuredList{Items: []unstructured.Unstructured{*parsed.(*unstructured.Unstructured)}}
		}
		for _, object := range list.Items {
			old, status := string(object.GetUID()), object.Object["status"]
			object.SetResourceVersion("")
			Expect(strict.Create(ctx, &object)).To(Succeed())
			DeferCleanup(k8s.Delete, ctx, &object)
			renamed = append(renamed, old, string(object.GetUID()), old[:8], string(object.GetUID())[:8])
			if status != nil {
				object.Object["status"] = status
				Expect(strict.Status().Update(ctx, &object)).To(Succeed())
			}
		}
	}
}

var _ = Describe("An operator that finds the objects of", func() {
	for _, version := range stored.Versions() {
		It("version "+string(version)+" goes on from them, and pays for nothing again", func() {
			op.stop()
			t.restore(version)
			provider := t.provider()
			provider.Name, provider.Spec.BaseURL, provider.Spec.Script = "stored", "", stored.Script
			t.create(provider)
			histories := &list[string]{}
			t.main = func(ctx context.Context, agent *kubelet.Agent) error {
				return agent.Serve(ctx, func(work *protocol.Assignment) protocol.Result {
					history, _ := json.Marshal(work.Prompt.History)
					histories.add(string(history))
					answer, _ := agent.Ask(ctx, work.Prompt.Model.ID, work.Prompt.Text.String())
					return protocol.Result{Output: answer}
				})
			}
			op.start()
			waiting, finished := run{&v1.WorkflowRun{ObjectMeta: t.meta("waiting")}}, run{&v1.WorkflowRun{ObjectMeta: t.meta("finished")}}

			By("finishing the run that waited")
			t.create(waiting.approval("ann"))
			waiting.succeeds()
			Expect(waiting.output()).To(Equal(stored.Output))
			Expect(waiting.Status.Spend.Tokens).To(BeEquivalentTo(stored.Tokens))

			By("reading the finished run, and running its last step again")
			finished.succeeds()
			Expect(finished.output()).To(Equal(stored.Output))
			heir := run{&v1.WorkflowRun{ObjectMeta: t.meta("heir"), Spec: v1.WorkflowRunSpec{
				WorkflowRef: &corev1.LocalObjectReference{Name: "stored"}, ResumeFrom: &v1.ResumeFrom{Run: finished.Name, Step: "summary"},
			}}}
			t.create(heir.WorkflowRun)
			t.create(heir.approval("ann"))
			heir.succeeds()
			Expect(heir.output()).To(Equal(stored.Output))
			Expect(histories.all()).To(HaveExactElements(Equal("null"), ContainSubstring(stored.Opening), ContainSubstring(stored.Opening)))

			By("adding to the quota's books")
			Eventually(latest(&v1.SpendQuota{ObjectMeta: metav1.ObjectMeta{Name: "stored"}})).Should(HaveField("Status", And(
				HaveField("Spent.Tokens", int64(stored.QuotaTokens)), HaveField("Running", BeEmpty()))))
		})
	}
})
