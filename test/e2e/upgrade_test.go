//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/spend/scripted"
)

const (
	// tokensOfACall is what each turn of upgradeScript uses.
	tokensOfACall = 110
	upgradeScript = `
replies:
- match: task-slow-edit
  turns:
  - tools: [{name: bash, args: {command: "echo edited >>log; until [ -e go ]; do sleep 0.1; done"}}]
    usage: {input: 100, output: 10}
  - {text: Edited., usage: {input: 100, output: 10}}
- match: task-.*copy
  turns:
  - tools: [{name: bash, args: {command: "echo copied >$(mktemp copy.XXXXXX)"}}]
    usage: {input: 100, output: 10}
  - {text: Copied., usage: {input: 100, output: 10}}
default: {text: Done., usage: {input: 100, output: 10}}`
)

var taskName = regexp.MustCompile(`task-[a-z0-9-]+`)

// countingModel counts the calls of each turn of each task, which is a word in the prompt. It
// answers a task that has "slow" in its name only after release.
type countingModel struct {
	release func()

	mu    sync.Mutex
	turns map[string]int
}

func (t *team) countingModel() *countingModel {
	GinkgoHelper()
	script, problems := scripted.Parse([]byte(upgradeScript))
	Expect(problems).To(BeEmpty())
	released := make(chan struct{})
	m := &countingModel{release: sync.OnceFunc(func() { close(released) }), turns: map[string]int{}}
	t.serveModel(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		task := string(taskName.Find(body))
		m.mu.Lock()
		m.turns[fmt.Sprintf("%s/%d", task, 1+len(gjson.GetBytes(body, `messages.#(role=="assistant")#`).Array()))]++
		m.mu.Unlock()
		if strings.Contains(task, "slow") {
			<-released
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		script.ServeHTTP(w, r)
	})
	DeferCleanup(m.release)
	return m
}

// calls has the count of each TASK/TURN.
func (m *countingModel) calls() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.turns)
}

// upgradeCommands returns the first commands of the changelog that upgrade the Helm release.
func upgradeCommands() string {
	GinkgoHelper()
	block := regexp.MustCompile("(?s)```sh\n(helm upgrade .*?)```").FindSubmatch(must(os.ReadFile("../../CHANGELOG.md")))
	Expect(block).NotTo(BeNil(), "the changelog has no commands for the upgrade")
	return strings.ReplaceAll(string(block[1]), "baton-system", operatorNamespace)
}

// The cluster must have the images of both versions, and no Baton. It is left with this version installed.
var _ = Describe("The previous release", Serial, Label("upgrade", "callback"), func() {
	It("is upgraded as the changelog says, and its runs finish with nothing paid twice", func(ctx SpecContext) {
		helm := func(args ...string) (string, error) {
			return command{program: "helm"}.run(ctx, append(args, "-n", operatorNamespace)...)
		}
		By("installing it")
		Expect(command{program: "kubectl"}.run(ctx, "get", "crds", "-o", "name")).NotTo(ContainSubstring("baton.dev"), "Baton is installed already")
		must(helm("install", "baton", filepath.Join(previous, "charts/baton"), "--create-namespace", "--wait", "--set", "steps.startGrace=60s"))
		t := newTeam()
		model := t.countingModel()
		quota := &v1.SpendQuota{ObjectMeta: metav1.ObjectMeta{Name: t.name}, Spec: v1.SpendQuotaSpec{
			Limit: v1.Limit{USD: new(100 * v1.Dollar)}, Period: v1.PeriodMonth, NamespaceSelector: t.selector(),
		}}
		t.create(quota)

		By("starting runs")
		calling := t.start(`
steps:
- {name: plan, prompt: task-plan}
- {name: edit, prompt: task-slow-edit}
- {name: show, run: cat log}`)
		running := t.start(`
steps:
- {name: build, run: "echo built >>log; until [ -e go ]; do sleep 0.1; done"}
- {name: show, run: cat log}`)
		waiting := t.start(`
steps:
- {name: draft, prompt: task-draft}
- {name: write, run: echo written >>log}
- {name: publish, approval: {}, run: cat log, output: "${{ steps.draft.output + steps.publish.output }}"}`)
		fanning := t.start(`
steps:
- name: copies
  forEach: {items: "['copy-0', 'slow-copy-1', 'slow-copy-2', 'copy-3']", concurrency: 2}
  isolation: Merge
  prompt: task-{{item}}
- {name: show, run: cat copy.*}`)
		Eventually(model.calls).Should(And(HaveKey("task-slow-edit/1"), HaveKey("task-slow-copy-1/1"), HaveKey("task-slow-copy-2/1")))
		waiting.question(0)
		builder := running.podThatMade("log")
		old := must(t.operators())
		Expect(old).To(HaveLen(1))

		By("refusing values that lack the new defaults")
		Expect(helm("upgrade", "baton", chart, "--reuse-values")).Error().To(MatchError(ContainSubstring("upgrade with --reset-then-reuse-values")))

		By("upgrading while three calls are open")
		must(command{program: "bash", dir: "../.."}.run(ctx, "-ec", upgradeCommands()))
		Expect(t.operators()).To(ContainElement(And(HaveField("UID", old[0].UID), HaveField("DeletionTimestamp", Not(BeNil())))))
		model.release()
		Eventually(t.operators).Should(HaveExactElements(HaveField("UID", Not(Equal(old[0].UID)))))
		upgraded := must(t.operators())[0].Spec.Containers[0]
		Expect(upgraded.Image).NotTo(Equal(old[0].Spec.Containers[0].Image), "nodes would keep the image that they have")
		Expect(upgraded.Args).To(ContainElement("--pod-start-grace=60s"))

		By("letting the earlier agents go on under the new operator")
		must(t.kubectl("", "exec", calling.podThatMade("log").Name, "--", "touch", "go"))
		must(t.kubectl("", "exec", builder.Name, "--", "touch", "go"))
		must(t.baton("approve", waiting.Name))

		for _, want := range []struct {
			*run
			result string
			calls  int64
		}{
			{calling, "edited\n", 3},
			{running, "built\n", 0},
			{waiting, "Done.written\n", 1},
			{fanning, strings.Repeat("copied\n", 4), 8},
		} {
			want.succeeds()
			Expect(want.output()).To(Equal(want.result))
			Expect(want.attempts()).To(HaveEach(haveSucceeded()))
			Expect(want.Status.Spend).To(And(HaveField("Tokens", want.calls*tokensOfACall), HaveField("Unconfirmed", v1.Amount{})))
		}
		Expect(model.calls()).To(And(HaveLen(12), HaveEach(1)))
		Eventually(latest(t, quota)).Should(HaveField("Status", And(
			HaveField("Reserved", BeZero()), HaveField("Spent.Tokens", int64(12*tokensOfACall)))))
		Eventually(t.livePods).Should(BeEmpty())
	})
})
