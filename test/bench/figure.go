package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// figure is one row of the table.
type figure struct {
	title string
	value quantity
	// baseline is what the value is compared with, and against names it. Both may be empty.
	baseline quantity
	against  string
	// goal bounds the ratio or, without a baseline, the value.
	goal goal
	// panel and bar place the figure in the chart, if they are set.
	panel, bar string
}

func (f figure) drawn(panel, bar string) figure {
	f.panel, f.bar = panel, bar
	return f
}

type quantity struct {
	amount float64
	unit   string
}

func millis(d time.Duration) quantity  { return quantity{d.Seconds() * 1000, "ms"} }
func seconds(d time.Duration) quantity { return quantity{d.Seconds(), "s"} }
func mebibytes(bytes uint64) quantity  { return quantity{float64(bytes) / (1 << 20), "MiB"} }
func number(n float64) quantity        { return quantity{amount: n} }

func rate(count int, d time.Duration) quantity { return quantity{float64(count) / d.Seconds(), "/s"} }

func (q quantity) String() string {
	decimals := 0
	if q.amount > 0 {
		decimals = max(0, 2-int(math.Floor(math.Log10(q.amount))))
	}
	return strings.TrimSpace(fmt.Sprintf("%.*f %s", decimals, q.amount, q.unit))
}

type goal struct {
	relation string
	bound    float64
}

func atMost(bound float64) goal  { return goal{"≤", bound} }
func atLeast(bound float64) goal { return goal{"≥", bound} }

func (g goal) met(by float64) bool {
	if g.relation == "≥" {
		return by >= g.bound
	}
	return by <= g.bound
}

func (f figure) cells() []string {
	var baseline, ratio, wanted, verdict string
	judged, unit := f.value.amount, " "+f.value.unit
	if f.against != "" {
		judged, unit = judged/f.baseline.amount, "×"
		baseline, ratio = f.baseline.String()+", "+f.against, number(judged).String()+unit
	}
	if f.goal != (goal{}) {
		wanted, verdict = strings.TrimSpace(fmt.Sprintf("%s %g%s", f.goal.relation, f.goal.bound, unit)), "met"
		if !f.goal.met(judged) {
			verdict = "**missed**"
		}
	}
	return []string{f.title, f.value.String(), baseline, ratio, wanted, verdict}
}

// table is Markdown, lined up for a terminal.
func table(figures []figure) string {
	rows := [][]string{{"Work", "Measured", "Baseline", "Ratio", "Goal", ""}, slices.Repeat([]string{"---"}, 6)}
	for _, f := range figures {
		rows = append(rows, f.cells())
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	for _, row := range rows {
		fmt.Fprintf(columns, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	_ = columns.Flush() // A Builder takes everything.
	return text.String()
}

type samples []time.Duration

// percentile is by nearest rank, so the 95th of fewer than 20 samples is the largest.
func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

func (s samples) median() time.Duration { return s.percentile(50) }

func (s samples) mean() (sum time.Duration) {
	for _, sample := range s {
		sum += sample
	}
	return sum / time.Duration(len(s))
}
