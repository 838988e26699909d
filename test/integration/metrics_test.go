package integration

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	v1 "baton.dev/baton/api/v1alpha1"
)

// scrape returns each series of the team's namespace, or of none, without that label.
func scrape() map[string]float64 {
	GinkgoHelper()
	var text strings.Builder
	for _, family := range must(op.registry.Gather()) {
		must(expfmt.MetricFamilyToText(&text, family))
	}
	label := `namespace="` + t.name + `"`
	series := map[string]float64{}
	for line := range strings.Lines(strings.NewReplacer("{"+label+"}", "", label+",", "").Replace(text.String())) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			series[name] = must(strconv.ParseFloat(value, 64))
		}
	}
	return series
}

var _ = Describe("The metrics", func() {
	It("follow a run, and count no wait for a person as a gap", func() {
		t.create(t.provider())
		r := t.start(`workflow: {steps: [{name: a, prompt: a}, {name: b, prompt: b}, {name: c, approval: {}, run: fail}]}`)
		approval := r.approval("ann")
		Eventually(scrape).Should(HaveKeyWithValue(`baton_runs{phase="Waiting",reason="Approval"}`, 1.0))
		t.create(approval)
		r.awaits(inPhase(v1.PhaseFailed))

		for series, value := range map[string]float64{
			`baton_runs_finished_total{phase="Failed"}`:    1,
			`baton_runs_finished_total{phase="Succeeded"}`: 0,
			`baton_run_queue_seconds_count`:                1,
			`baton_step_duration_seconds_count`:            3,
			`baton_step_gap_seconds_count`:                 1,
			`baton_model_calls_total`:                      2,
			`baton_tokens_total`:                           2200,
			`baton_spend_usd_total`:                        0.0024,
			`baton_record_bytes`:                           float64(r.Status.Records.Bytes),
		} {
			Eventually(scrape).Should(HaveKeyWithValue(series, BeNumerically("~", value)))
		}
		Expect(testutil.GatherAndLint(op.registry)).To(BeEmpty())
	})

	It("do not count again what a resumed run inherits", func() {
		t.create(t.provider())
		const failing = `workflow: {steps: [{name: a, prompt: a}, {name: b, run: fail}]}`
		first := t.start(failing)
		first.awaits(inPhase(v1.PhaseFailed))
		t.start(failing + "\nresumeFrom: {run: " + first.Name + "}")

		Eventually(scrape).Should(HaveKeyWithValue(`baton_runs_finished_total{phase="Failed"}`, 2.0))
		Expect(scrape()).To(HaveKeyWithValue("baton_tokens_total", float64(callCost.Tokens)))
	})

	DescribeTable("include all that are named",
		func(file string) {
			name := regexp.MustCompile(`\bbaton_[a-z_]+`)
			registered := func() (names []string) {
				descriptions := make(chan *prometheus.Desc, 100)
				op.registry.Describe(descriptions)
				close(descriptions)
				for description := range descriptions {
					found := name.FindString(description.String())
					names = append(names, found, found+"_bucket")
				}
				return names
			}
			used := name.FindAllString(string(must(os.ReadFile(file))), -1)
			Eventually(registered).Should(ContainElement("baton_runs"))
			Expect(used).To(HaveEach(BeElementOf(registered())))
		},
		Entry("by the alerts", "../../charts/baton/files/alerts.yaml"),
		Entry("by the dashboard", "../../charts/baton/files/dashboard.json"),
		Entry("by the manual", "../../docs/monitoring.md"),
	)
})
