package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/internal/run/records"
)

// distantRun takes a second of a test's clock for each request.
type distantRun struct {
	*storedRun
	requests atomic.Int32
}

func (r *distantRun) Records() records.Store { return r }

func (r *distantRun) Get(ctx context.Context, ref v1.Ref) ([]byte, error) {
	r.requests.Add(1)
	time.Sleep(time.Second)
	return r.storedRun.Get(ctx, ref)
}

func TestOnlyASeriesOfSmallAttemptsIsReadInBlocks(t *testing.T) {
	const lost, large = 20, 60
	var attempts []records.Attempt
	var upwards []int32
	for id := int32(1); id <= 70; id++ {
		result := protocol.Result{Output: fmt.Sprint(id)}
		if id >= large {
			result.Prompt = strings.Repeat("x", maxReadAhead)
		}
		attempts = append(attempts, records.Attempt{Path: "try", Result: result})
		upwards = append(upwards, id)
	}
	stored := recorded(t, attempts...)
	delete(stored.stored, records.AttemptRef(lost))
	downwards := slices.Clone(upwards[:48])
	slices.Reverse(downwards)

	for name, c := range map[string]struct {
		ids                  []int32
		roundTrips, requests int32
	}{
		"upwards":      {upwards[:48], 5, 50},
		"downwards":    {downwards, 5, 50},
		"out of order": {[]int32{14, 15, 17, 16, 18, 13}, 3, 33},
		"far apart":    {[]int32{1, 11, 21, 31}, 4, 4},
		"large":        {upwards[large:], 10, 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run, began := &distantRun{storedRun: stored}, time.Now()
				read := ReaderOf(t.Context(), run)
				for _, id := range c.ids {
					output, err := read.Output(records.AttemptRef(id))
					if errors.Is(err, records.ErrNotFound) != (id == lost) || id != lost && output != fmt.Sprint(id) {
						t.Errorf("attempt %d: got %q, %v", id, output, err)
					}
				}
				if trips, requests := int32(time.Since(began)/time.Second), run.requests.Load(); trips != c.roundTrips || requests != c.requests {
					t.Errorf("got %d round trips and %d requests, want %d and %d", trips, requests, c.roundTrips, c.requests)
				}
			})
		})
	}
}
