//go:build e2e

package e2e

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/local"
	"baton.dev/baton/internal/run/records"
	"baton.dev/baton/internal/workflow/formats/manifest"
)

// hostileInput means something to a template, to a shell and to Kubernetes.
const hostileInput = `fix {{input}} $(HOME) "the login" it's ; ñ`

// outcome is all that must be the same in both modes.
type outcome struct {
	Phase    v1.Phase
	Reason   v1.Reason
	Output   string
	Events   string
	Usage    v1.Usage
	ByPath   map[string][]exchange
	Progress string
}

type exchange struct{ Model, Prompt, Output string }

func (t *team) outcomeOf(status *v1.WorkflowRunStatus, store records.Store, events string) outcome {
	GinkgoHelper()
	o := outcome{
		Phase: status.Phase, Reason: status.Reason, Events: events, Usage: status.Spend.Usage, Progress: status.Progress,
		Output: must(records.ReaderOf(t.ctx, store).Output(status.Output)),
		ByPath: map[string][]exchange{},
	}
	for _, a := range attemptsOf(t.ctx, status, store) {
		o.ByPath[string(a.Path)] = append(o.ByPath[string(a.Path)], exchange{a.Model, a.Prompt, a.Output})
	}
	return o
}

// locally runs a file with baton run, in an empty folder and with no key in the environment.
func (t *team) locally(file string, providers []*v1.ModelProvider) outcome {
	GinkgoHelper()
	home := GinkgoT().TempDir()
	env := local.Env{"PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR"), "HOME=" + home}
	var config []byte
	for _, provider := range providers {
		provider.SetGroupVersionKind(v1.GroupVersion.WithKind("ModelProvider"))
		config = append(append(config, "---\n"...), must(manifest.Marshal(provider))...)
	}
	configFile := filepath.Join(home, "providers.yaml")
	Expect(os.WriteFile(configFile, config, 0o600)).To(Succeed())

	events, exit := command{program: batonPath, dir: GinkgoT().TempDir(), env: env}.
		run(t.ctx, "run", file, hostileInput, "--config", configFile, "--format", "jsonl")

	host := local.Host{Dir: must(local.DefaultDir(env))}
	names := must(host.Names())
	Expect(names).To(HaveLen(1), "baton run: %v", exit)
	r := must(host.Open(names[0]))
	status := &r.Object().Status
	Expect(exit == nil).To(Equal(status.Phase == v1.PhaseSucceeded), "baton run: %v", exit)
	return t.outcomeOf(status, r.Records(), events)
}

// asPods runs a file by way of baton convert, kubectl apply and baton submit.
func (t *team) asPods(file string, providers []*v1.ModelProvider) outcome {
	GinkgoHelper()
	for _, provider := range providers {
		t.install(provider)
	}
	converted := must(command{program: batonPath}.run(t.ctx, "convert", file))
	name := must(t.kubectl(converted, "apply", "-f", "-", "-o", "jsonpath={.metadata.name}"))

	events, exit := t.baton("submit", name, hostileInput, "--format", "jsonl")

	var runs v1.WorkflowRunList
	Expect(k8s.List(t.ctx, &runs, client.InNamespace(t.name))).To(Succeed())
	Expect(runs.Items).To(HaveLen(1), "baton submit: %v", exit)
	r := &run{t, &runs.Items[0]}
	Expect(r.Spec.WorkflowRef).To(HaveField("Name", name))
	Expect(exit == nil).To(Equal(r.Status.Phase == v1.PhaseSucceeded), "baton submit: %v", exit)
	return t.outcomeOf(&r.Status, r.store(), events)
}

// inBothModes runs a file locally and as Pods, and returns the outcome on which they must agree.
func (t *team) inBothModes(file string, providers ...*v1.ModelProvider) outcome {
	GinkgoHelper()
	file = must(filepath.Abs(file))
	here, there := t.locally(file, providers), t.asPods(file, providers)
	Expect(there).To(BeComparableTo(here))
	return there
}

var _ = DescribeTable("A workflow gives the same prompts, outputs and totals locally and as Pods",
	func(file string, reason v1.Reason, calls int, output string) {
		t := newTeam()
		got := t.inBothModes(filepath.Join("testdata", file), t.provider(string(must(os.ReadFile("testdata/script.yaml")))))

		Expect(got.Reason).To(Equal(reason))
		Expect(got.Output).To(Equal(output))
		Expect(got.Usage.Calls).To(BeEquivalentTo(calls))
		// The script gives each call 100 tokens in and 10 out.
		Expect(got.Usage.USD).To(Equal(v1.USD(calls) * v1.Dollars(0.00012)))
	},
	Entry("with text that must stay text", "text.yaml", v1.ReasonSucceeded, 1,
		hostileInput+"|"+hostileInput+"|"+hostileInput),
	Entry("with a loop, a session and a condition", "repair.yaml", v1.ReasonSucceeded, 3, "fixed in 2 passes"),
	Entry("with a loop inside a fan-out over a model's list", "fan-out.yaml", v1.ReasonSucceeded, 5, "red 2\n\ngreen 2"),
	Entry("with jumps", "jumps.yaml", v1.ReasonSucceeded, 4, "APPROVE"),
	Entry("with parallel members, of which one may fail", "parallel.yaml", v1.ReasonSucceeded, 1,
		"── left ──\nleft\n\n── right ──\nright"),
	Entry("with copies of the workspace", "isolation.yaml", v1.ReasonSucceeded, 0, "base.txt\nmerged.txt\n"),
	Entry("with the patch of a failed step", "rescue.yaml", v1.ReasonSucceeded, 2, "rescued.txt\n"),
	Entry("with a used file, its command and its workdir", "uses.yaml", v1.ReasonSucceeded, 0, "api has api.txt\n\nweb has web.txt"),
	Entry("with a step that fails for good", "failure.yaml", v1.ReasonEmptyAnswer, 2, ""),
)
