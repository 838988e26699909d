// Command bench times Baton beside bare Pods on the cluster in KUBECONFIG.
//
// Each step calls this process when it starts and when it ends, so one clock outside the Pods
// times them all. A bare Pod is created the moment that the step before it ends, which is the
// floor for any engine that creates Pods on demand.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"text/tabwriter"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
)

const (
	chainLength = 10
	stepTime    = 2 * time.Second
	fanWidth    = 50
	timeLimit   = 20 * time.Minute
)

// engine is a way to run steps. Its methods may return before the steps have ended.
type engine interface {
	chain(ctx context.Context, steps []string) error
	fanOut(ctx context.Context, steps []string) error
}

type result struct {
	firstStep, medianGap, maxGap, fanOut time.Duration
}

func main() {
	log.SetFlags(0)
	host := os.Getenv("CALLBACK_HOST")
	if host == "" {
		log.Fatalln("bench: set CALLBACK_HOST to this machine's address as Pods see it")
	}
	if err := run(host, cmp.Or(os.Getenv("OPERATOR_NAMESPACE"), "baton-system")); err != nil {
		log.Fatalln("bench:", err)
	}
}

func run(host, operator string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()

	r := &rig{}
	defer func() { err = errors.Join(err, r.close(context.WithoutCancel(ctx))) }()
	if err := r.open(ctx, host, operator); err != nil {
		return err
	}
	var results []result
	for i, e := range []engine{barePods{r}, baton{r, v1.WorkspaceVolume}, baton{r, v1.WorkspaceNone}} {
		log.Println("timing", e)
		measured, err := measure(ctx, r, e, fmt.Sprint("e", i))
		if err != nil {
			return fmt.Errorf("%s: %w", e, err)
		}
		results = append(results, measured)
	}
	if err := r.bindQuota(ctx); err != nil {
		return err
	}
	log.Println("timing Baton under a SpendQuota")
	bound, err := measure(ctx, r, baton{r, v1.WorkspaceVolume}, "quota")
	if err != nil {
		return fmt.Errorf("under a SpendQuota: %w", err)
	}
	return report(os.Stdout, results[0], results[1], results[2], bound)
}

func measure(ctx context.Context, r *rig, e engine, prefix string) (result, error) {
	chain, fan := names(prefix+"-chain", chainLength), names(prefix+"-fan", fanWidth)
	chainBegan, err := r.trial(ctx, chain, e.chain)
	if err != nil {
		return result{}, err
	}
	fanBegan, err := r.trial(ctx, fan, e.fanOut)
	if err != nil {
		return result{}, err
	}
	var gaps, ends []time.Duration
	for i, step := range chain[1:] {
		gaps = append(gaps, r.clock.at(step, start).Sub(r.clock.at(chain[i], end)))
	}
	for _, step := range fan {
		ends = append(ends, r.clock.at(step, end).Sub(fanBegan))
	}
	slices.Sort(gaps)
	return result{
		firstStep: r.clock.at(chain[0], start).Sub(chainBegan),
		medianGap: gaps[len(gaps)/2],
		maxGap:    slices.Max(gaps),
		fanOut:    slices.Max(ends),
	}, nil
}

func names(prefix string, count int) []string {
	steps := make([]string, count)
	for i := range steps {
		steps[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return steps
}

func report(to io.Writer, bare result, others ...result) error {
	table := tabwriter.NewWriter(to, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\tbare Pods\tBaton\tratio\tBaton, no volume\tratio\tBaton, under a quota\tratio")
	row := func(title string, of func(result) time.Duration) {
		fmt.Fprintf(table, "%s\t%.3f s", title, of(bare).Seconds())
		for _, other := range others {
			fmt.Fprintf(table, "\t%.3f s\t%.2f", of(other).Seconds(), of(other).Seconds()/of(bare).Seconds())
		}
		fmt.Fprintln(table)
	}
	row(fmt.Sprintf("median gap, %d steps of %s", chainLength, stepTime), func(r result) time.Duration { return r.medianGap })
	row("longest gap", func(r result) time.Duration { return r.maxGap })
	row("first step starts", func(r result) time.Duration { return r.firstStep })
	row(fmt.Sprintf("%d empty steps at once", fanWidth), func(r result) time.Duration { return r.fanOut })
	return table.Flush()
}
