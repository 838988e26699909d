package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "baton.dev/baton/api/v1alpha1"
)

// BenchmarkCheckpoints compares an agent's CPU time with and without a checkpoint. In 100 turns, the
// model reads 4 kB twice for each time that it writes a file, with a tool or with a shell command.
func BenchmarkCheckpoints(b *testing.B) {
	var script strings.Builder
	for turn := range 99 {
		switch turn % 6 {
		case 2:
			fmt.Fprintf(&script, "{tools: [{name: write, args: {path: out%d, content: %s}}]}, ", turn, strings.Repeat("word ", 200))
		case 5:
			fmt.Fprintf(&script, "{tools: [{name: bash, args: {command: 'echo more >>0/%d'}}]}, ", turn)
		default:
			fmt.Fprintf(&script, "{tools: [{name: read, args: {path: 0/%d}}]}, ", turn)
		}
	}
	for _, tc := range []struct {
		isolation v1.Isolation
		files     int
		place     string
	}{{v1.IsolationShared, 100, "laptop"}, {v1.IsolationShared, 100, "Pod"}, {v1.IsolationScratch, 100, "Pod"}, {v1.IsolationScratch, 10_000, "Pod"}} {
		b.Run(fmt.Sprintf("%s/%d files/%s", tc.isolation, tc.files, tc.place), func(b *testing.B) {
			r := newFixture(b)
			r.local = tc.place == "laptop"
			r.besideWorkspace()
			for i := range tc.files {
				r.write(fmt.Sprintf("%d/%d", i/100, i%100), strings.Repeat(fmt.Sprintf("%39d\n", i), 100))
			}
			r.sh("true" + commitAll)
			a := prompt(v1.ProtocolAnthropic, "Work.")
			a.Isolation, a.Prompt.MaxTurns = tc.isolation, 200
			var without, with []float64
			for b.Loop() {
				for _, times := range []*[]float64{&without, &with} {
					r.answer("default: {turns: [" + script.String() + "{text: Done.}]}")
					if a.Checkpoint.Key = ""; times == &with {
						a.Checkpoint.Key = "key"
					}
					w := r.start(a)
					if result := w.wait(); result.Failure != nil {
						b.Fatal(result.Failure)
					}
					*times = append(*times, (w.cmd.ProcessState.UserTime()+w.cmd.ProcessState.SystemTime()).Seconds()*1000)
				}
			}
			median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
			b.ReportMetric(median(without), "cpu-ms-without")
			b.ReportMetric(median(with), "cpu-ms-with")
			b.ReportMetric(0, "ns/op")
		})
	}
}
