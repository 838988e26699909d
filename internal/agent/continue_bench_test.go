package agent_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
)

// hundredTurns is a script in which the model reads 4 kB twice for each time that it writes a file,
// with a tool or with a shell command.
func hundredTurns() string {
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
	return "default: {turns: [" + script.String() + "{text: Done.}]}"
}

// BenchmarkCheckpoints compares an agent's CPU time with and without a checkpoint.
func BenchmarkCheckpoints(b *testing.B) {
	for _, tc := range []struct {
		isolation v1.Isolation
		files     int
		place     string
	}{{v1.IsolationShared, 100, "laptop"}, {v1.IsolationShared, 100, "Pod"}, {v1.IsolationScratch, 100, "Pod"}, {v1.IsolationScratch, 10_000, "Pod"}} {
		b.Run(fmt.Sprintf("%s/%d files/%s", tc.isolation, tc.files, tc.place), func(b *testing.B) {
			var fixtures [2]*fixture
			for i := range fixtures {
				r := newFixture(b)
				r.local = tc.place == "laptop"
				r.besideWorkspace()
				for i := range tc.files {
					r.write(fmt.Sprintf("%d/%d", i/100, i%100), strings.Repeat(fmt.Sprintf("%39d\n", i), 100))
				}
				r.sh("true" + commitAll)
				fixtures[i] = r
			}
			a := prompt(v1.ProtocolAnthropic, "Work.")
			a.Isolation, a.Prompt.MaxTurns = tc.isolation, 200
			var without, with []float64
			for b.Loop() {
				// They take turns in who starts first, and in which workspace.
				kept := len(with) % 2
				took := timePair(fixtures, a, kept)
				without, with = append(without, took[1-kept]), append(with, took[kept])
			}
			reportPairs(b, without, with)
		})
	}
}

// timePair returns the CPU milliseconds of two agents, of which one keeps a checkpoint. They run side
// by side, since a machine's speed drifts.
func timePair(fixtures [2]*fixture, a protocol.Assignment, kept int) (took [2]float64) {
	var keys [2]string
	keys[kept] = "key"
	var workers [2]*worker
	for i, r := range fixtures {
		r.answer(hundredTurns())
		a.Checkpoint.Key = keys[i]
		workers[i] = r.start(a)
	}
	for i, w := range workers {
		w.fixture.Expect(w.wait().Failure).To(BeNil())
		took[i] = (w.cmd.ProcessState.UserTime() + w.cmd.ProcessState.SystemTime()).Seconds() * 1000
	}
	return took
}

// reportPairs reports the mean of the pairs' ratios, and how far from it the true one is likely to be.
func reportPairs(b *testing.B, without, with []float64) {
	pairs := float64(len(with))
	var baseline, ratio, variance float64
	for i := range with {
		baseline, ratio = baseline+without[i]/pairs, ratio+with[i]/without[i]/pairs
	}
	for i := range with {
		deviation := with[i]/without[i] - ratio
		variance += deviation * deviation / max(pairs-1, 1)
	}
	b.ReportMetric(baseline, "cpu-ms-without")
	b.ReportMetric(ratio, "ratio")
	b.ReportMetric(2*math.Sqrt(variance/pairs), "two-standard-errors")
	b.ReportMetric(0, "ns/op")
}
