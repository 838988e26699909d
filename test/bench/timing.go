package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// medians takes turns among trials, so that a change in the machine's speed falls on all alike.
func medians(rounds int, trials ...func() (time.Duration, error)) ([]time.Duration, error) {
	all := make([]samples, len(trials))
	for range rounds {
		for i, trial := range trials {
			took, err := trial()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], took)
		}
	}
	result := make([]time.Duration, len(trials))
	for i := range all {
		result[i] = all[i].median()
	}
	return result, nil
}

func timed(work func() error) (time.Duration, error) {
	began := time.Now()
	err := work()
	return time.Since(began), err
}

// each does some work count times at once.
func each(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range count {
		group.Go(func() error { return work(ctx, i) })
	}
	return group.Wait()
}

// gate holds those who pass it until it is opened. Its channel full is closed when all have come.
type gate struct {
	missing    atomic.Int64
	full, open chan struct{}
}

func newGate(expected int) *gate {
	g := &gate{full: make(chan struct{}), open: make(chan struct{})}
	g.missing.Store(int64(expected))
	return g
}

func (g *gate) pass(ctx context.Context) error {
	if g.missing.Add(-1) == 0 {
		close(g.full)
	}
	return await(ctx, g.open)
}
