package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "baton.dev/baton/api/v1alpha1"
	"baton.dev/baton/internal/protocol"
	"baton.dev/baton/test/kubelet"
)

const (
	graphSize     = 500
	layerWidth    = 4
	graphStepTime = 150 * time.Millisecond
	// graphPoll is long, since reading so large a run takes the API server's time from the gaps.
	graphPoll = time.Second
)

// graphOf is commands in layers of the given widths, which repeat. Each needs the whole layer before its own.
func graphOf(size int, widths ...int) v1.WorkflowSpec {
	spec := withoutVolume()
	spec.Parallel = &v1.Concurrency{}
	var before []string
	for layer := 0; len(spec.Steps) < size; layer++ {
		var names []string
		for range widths[layer%len(widths)] {
			name := fmt.Sprint("s", len(spec.Steps)+1)
			spec.Steps, names = append(spec.Steps, v1.Step{Name: name, Needs: before, Run: "echo {{prev}}"}), append(names, name)
		}
		before = names
	}
	return spec
}

// listOf is the chain of graphOf, written without needs.
func listOf(size int) v1.WorkflowSpec {
	spec := graphOf(size, 1)
	spec.Parallel = nil
	for i := range spec.Steps {
		spec.Steps[i].Needs = nil
	}
	return spec
}

// stepTimes holds when each step of a run began and ended, as its Pod saw it.
type stepTimes struct {
	mu           sync.Mutex
	takes        time.Duration
	starts, ends map[string]time.Time
}

func (t *stepTimes) setStepTime(takes time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.takes = takes
}

func (t *stepTimes) work(assignment *protocol.Assignment) protocol.Result {
	began := time.Now()
	t.mu.Lock()
	takes := t.takes
	t.mu.Unlock()
	time.Sleep(takes)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.starts[assignment.Path.Step()], t.ends[assignment.Path.Step()] = began, time.Now()
	return protocol.Result{Output: kilobyte}
}

// gaps are the times from the end of the last step that another waits for to the start of that one.
func (t *stepTimes) gaps(spec v1.WorkflowSpec) (gaps samples) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, step := range spec.Steps {
		needs := step.Needs
		if spec.Parallel == nil && i > 0 {
			needs = []string{spec.Steps[i-1].Name}
		}
		if len(needs) > 0 {
			last := slices.MaxFunc(needs, func(a, b string) int { return t.ends[a].Compare(t.ends[b]) })
			gaps = append(gaps, t.starts[step.Name].Sub(t.ends[last]))
		}
	}
	return gaps
}

// graphRun is what was measured of one run.
type graphRun struct {
	gaps samples
	took time.Duration
	// largest is the size of the largest stored status that a poll saw before the end.
	largest int
}

func runGraph(ctx context.Context, sim *simulation, times *stepTimes, spec v1.WorkflowSpec) (measured graphRun, err error) {
	run, err := sim.submit(ctx, spec)
	if err == nil {
		err = wait.PollUntilContextCancel(ctx, graphPoll, false, func(ctx context.Context) (bool, error) {
			if err := sim.client.Get(ctx, client.ObjectKeyFromObject(run), run); err != nil {
				return false, err
			}
			if !run.Status.Phase.Final() {
				status, _ := json.Marshal(run.Status.Packed()) // It has just been decoded.
				measured.largest = max(measured.largest, len(status))
			}
			return run.Status.Phase.Final() || run.Status.Reason == v1.ReasonInvalid, nil
		})
	}
	if err == nil {
		measured.gaps = times.gaps(spec)
		measured.took, err = durationOf(&run.Status)
	}
	return measured, err
}

// measureGraphs runs the largest graphs through the operator and an API server, beside the same work without needs.
func measureGraphs(ctx context.Context, s settings) ([]figure, error) {
	times := &stepTimes{takes: graphStepTime, starts: map[string]time.Time{}, ends: map[string]time.Time{}}
	return simulate(ctx, s, scenario{
		modelURL: unusedModel,
		pod:      func(ctx context.Context, agent *kubelet.Agent) error { return agent.Serve(ctx, times.work) },
		measure: func(ctx context.Context, sim *simulation) (_ []figure, err error) {
			run := func(spec v1.WorkflowSpec) (measured graphRun) {
				if err == nil {
					measured, err = runGraph(ctx, sim, times, spec)
				}
				return measured
			}
			short, list, chain := run(listOf(graphSize/10)), run(listOf(graphSize)), run(graphOf(graphSize, 1))
			wide, flat := run(graphOf(graphSize, 1, graphSize-2)), run(graphOf(graphSize, graphSize))
			times.setStepTime(layerWidth * graphStepTime) // Each spare has as long to start as in the chain.
			layered := run(graphOf(graphSize, layerWidth))
			if err != nil {
				return nil, err
			}
			return graphFigures(short, list, chain, layered, wide, flat), nil
		},
	})
}

func graphFigures(short, list, chain, layered, wide, flat graphRun) []figure {
	const inList = "a list of 500"
	size := func(title string, graph, without graphRun, against string) figure {
		kibibytes := func(r graphRun) quantity { return quantity{float64(r.largest) / 1024, "KiB"} }
		return figure{title: "Largest live status, " + title, value: kibibytes(graph), baseline: kibibytes(without), against: against, goal: atMost(1.2)}
	}
	return []figure{
		{title: "Gap in a list of 500, median", value: millis(list.gaps.median()), baseline: millis(short.gaps.median()), against: "a list of 50"},
		{title: "Gap in a chain of 500 needs, median", value: millis(chain.gaps.median()), baseline: millis(list.gaps.median()), against: inList, goal: atMost(1.25)},
		{title: "The same, 95th percentile", value: millis(chain.gaps.percentile(95)), baseline: millis(list.gaps.percentile(95)), against: inList, goal: atMost(1.25)},
		{title: "Gap between 125 layers of 4, median", value: millis(layered.gaps.median()), baseline: millis(list.gaps.median()), against: inList},
		{title: "498 steps between a first and a last", value: seconds(wide.took), baseline: seconds(flat.took), against: "500 at once", goal: atMost(1.25)},
		size("the chain", chain, list, inList),
		size("the layers", layered, list, inList),
		size("the 498", wide, flat, "500 at once"),
	}
}
